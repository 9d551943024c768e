"""``hdpmanager run``: a job from classes, with `create_job`'s arguments as flags."""

from __future__ import annotations

import argparse
from typing import Any

from hdpmanager.cli.common import add_command, run_job
from hdpmanager.cli.flags import add_job_flags
from hdpmanager.records.text_values import TYPES


def register(commands: Any) -> None:
    parser = add_command(
        commands,
        "run",
        "Run a job from classes or plain functions. Without -o it prints the output.",
        "run --mapper jobs.Words --reducer jobs.Total --serialization input=raw books",
    )
    parser.add_argument(
        "input_paths",
        metavar="INPUT",
        nargs="+",
        help="a file, folder or glob, or - for standard input",
    )
    parser.add_argument("-o", "--output-path", metavar="OUTPUT", help="the output folder")
    add_job_flags(parser, "run")
    tables = parser.add_argument_group("partitioned tables")
    tables.add_argument(
        "--partitions",
        type=_partition_types,
        metavar="A=TYPE,B",
        help="Add the columns of the inputs' folders to their records, with these types, or as "
        f"text. The types are {', '.join(TYPES)}.",
    )
    tables.add_argument(
        "--where", metavar="X", help="A function that chooses the inputs' folders by their values."
    )
    tables.add_argument(
        "--overwrite-partitions",
        dest="overwrite",
        action="store_const",
        const="partitions",
        help="Replace only the partitions that the run writes.",
    )
    parser.set_defaults(command=run_job)


def _partition_types(text: str) -> dict[str, type]:
    pairs = [each.partition("=")[::2] for each in text.split(",")]
    if not all(name and (kind or "str") in TYPES for name, kind in pairs):
        raise argparse.ArgumentTypeError(
            f"{text!r} must be like day=date,origin. The types are {', '.join(TYPES)}."
        )
    return {name: TYPES[kind or "str"] for name, kind in pairs}
