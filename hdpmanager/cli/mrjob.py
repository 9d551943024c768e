"""``hdpmanager mrjob``: a script that was written for mrjob, unchanged."""

from __future__ import annotations

import os
import runpy
import sys
from importlib import import_module
from typing import Any

from hdpmanager import InvalidJobError
from hdpmanager.cli.common import add_command

_CURES = {
    "conf": " In an mrjob job, set it in mapper_init and its kin, or use add_passthru_arg.",
    "files": " (--files, or --dirs for a folder)",
    "overwrite": "",
}


def register(commands: Any) -> None:
    parser = add_command(
        commands,
        "mrjob",
        "Run a job or a driver script that was written for mrjob, in place of python.",
        "mrjob most_used_word.py -r hadoop books/ -o hdfs:///out",
    )
    parser.usage = "%(prog)s SCRIPT [its arguments]"
    parser.add_argument("script", metavar="SCRIPT", help="SCRIPT --help lists its flags")
    parser.set_defaults(command=run, cures=_CURES)


def run(options: dict[str, Any]) -> None:
    script = options["script"]
    if not os.path.isfile(script):
        raise InvalidJobError(f"there is no file {script}")
    import_module("hdpmanager.compat.mrjob.stand_in")
    sys.argv = [script, *options["script_arguments"]]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    runpy.run_path(os.path.abspath(script), run_name="__main__")
