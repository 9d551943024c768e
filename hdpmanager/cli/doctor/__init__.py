"""``hdpmanager doctor``: whether a job can run on a cluster, and if not, what to do."""

from __future__ import annotations

import sys
from typing import Any

from hdpmanager.cli.common import add_command
from hdpmanager.cli.flags import PAIRS, add_engine_flags, manager_arguments


def register(commands: Any) -> None:
    parser = add_command(
        commands,
        "doctor",
        "Check a cluster, step by step. The exit status is 1 if a job could not run.",
        "doctor --hadoop-home /opt/hadoop -D mapreduce.job.queuename=small",
    )
    parser.add_argument("-D", dest="properties", help="a Hadoop property", **PAIRS)
    add_engine_flags(parser)
    parser.set_defaults(command=run)


def run(options: dict[str, Any]) -> None:
    from hdpmanager.cli.doctor.checks import FAILED, examine, without_secrets

    properties = dict(options.get("properties", ()))
    arguments = {"progress": False, "engine": "hadoop", **manager_arguments(options)}
    verdicts = set()
    for verdict, subject, text in examine({**arguments, "properties": properties}):
        verdicts.add(verdict)
        line = " ".join(without_secrets(text, properties).split())
        print(f"{verdict:<7} {subject + ':':<17} {line}", flush=True)
    if FAILED in verdicts:
        sys.exit(1)
