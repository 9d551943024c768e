"""``hdpmanager run``: a job from classes, with `create_job`'s arguments as flags."""

from __future__ import annotations

import argparse
import json
import os
import sys
from importlib import import_module
from typing import Any

from hdpmanager import InvalidJobError
from hdpmanager.cli.common import (
    Parser,
    add_command,
    add_job_flags,
    add_pairs,
    flag,
    given,
    run_job,
)


def json_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not JSON: {error}") from None


def _count_or_inf(text: str) -> float:
    if text != "inf" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number, or inf")
    return float(text) if text == "inf" else int(text)


#: The flags that ``script`` has too.
INPUT_FLAGS: dict[str, dict[str, Any]] = {
    "encoding": {"metavar": "NAME", "help": "of the input (default: utf-8)"},
    "encoding_errors": {"metavar": "NAME", "help": "such as replace (default: strict)"},
    "max_errors": {"metavar": "N", "type": _count_or_inf, "help": "bad records to skip, or inf"},
    "max_line_mb": {"metavar": "MB", "type": float, "help": "the longest line (default: 256)"},
    "compression": {"choices": ["gzip", "bzip2"], "help": "for the output"},
    "resume": {"action": "store_true", "help": "keep an output that is up to date"},
    "code_version": {"metavar": "TEXT", "help": "stands for the code, for --resume"},
}
_FLAGS: dict[str, dict[str, Any]] = {
    "mapper": {"metavar": "X", "help": "such as jobs.Words, or path/jobs.py:Words"},
    "combiner": {"metavar": "X"},
    "reducer": {"metavar": "X"},
    "num_reducers": {"metavar": "N", "type": int, "help": "default: 1 with a reducer, else 0"},
    "conf": {"metavar": "JSON", "type": json_value, "help": "what tasks see as self.conf"},
    "root_package": {"metavar": "NAME", "help": "the package where import paths start"},
    "skip_missing_input_paths": {"action": "store_true", "help": "leave out what matches no file"},
    "name": {"help": "the job's name"},
    "files": {"metavar": "FILE", "action": "append", "help": "a file for the tasks' folder"},
    "archives": {"metavar": "FILE", "action": "append", "help": "an archive to unpack there"},
    "streaming_args": {
        "metavar": "ARG",
        "action": "append",
        "help": "as --streaming-args=-verbose",
    },
    "output_separator": {"metavar": "TEXT", "help": "for functions (default: a tab)"},
    **INPUT_FLAGS,
}


def register(commands: Any) -> None:
    parser = add_command(
        commands,
        "run",
        "Run a job from classes. Without -o it prints the output.",
        "run --mapper jobs.Words --reducer jobs.Total --serialization input=raw books",
    )
    parser.add_argument("input_paths", metavar="INPUT", nargs="+", help="a file, folder or glob")
    parser.add_argument("-o", "--output-path", metavar="OUTPUT", help="the output folder")
    for name, options in _FLAGS.items():
        parser.add_argument(flag(name), **options)
    add_pairs(parser, "--serialization", dest="serialization", help="input, inter or output")
    add_pairs(parser, "-D", "--properties", dest="properties", help="a Hadoop property")
    add_pairs(parser, "--env", dest="env", help="an environment variable for tasks")
    add_job_env_flag(parser)
    add_job_flags(parser)
    parser.set_defaults(command=run)


def run(options: dict[str, Any]) -> None:
    run_job(
        options,
        serialization=serializers(options) or None,
        properties=dict(options.get("properties", ())),
        env=dict(options.get("env", ())),
        job_env=job_env_of(options),
        **given(options, ["input_paths", "output_path", *_FLAGS]),
    )


def serializers(options: dict[str, Any]) -> dict[str, Any]:
    chosen = dict(options.get("serialization", ()))
    return {key: import_object(name) if "." in name else name for key, name in chosen.items()}


def import_object(name: str) -> Any:
    """Import ``module.name`` or ``path/file.py:name`` into this process."""
    file, _, attribute = name.rpartition(":")
    folder = os.getcwd()
    if file.endswith(".py"):
        folder, module = os.path.split(os.path.abspath(file.removesuffix(".py")))
    else:
        module, _, attribute = name.replace(":", ".").rpartition(".")
    sys.path.insert(0, folder)
    try:
        return getattr(import_module(module), attribute)
    except Exception as error:
        raise InvalidJobError(f"cannot import {name}: {type(error).__name__}: {error}") from None


def add_job_env_flag(parser: Parser) -> None:
    forms = "requires=A,B, packages=A,B, modules=A,B or package_data=[PACKAGE:]GLOB"
    add_pairs(parser, "--job-env", dest="job_env", help=forms)


def job_env_of(options: dict[str, Any]) -> dict[str, Any]:
    job_env: dict[str, Any] = {}
    for key, value in options.get("job_env", ()):
        if key == "package_data":
            package, _, pattern = value.rpartition(":")
            job_env.setdefault(key, {}).setdefault(package, []).append(pattern)
        else:
            job_env.setdefault(key, []).extend(filter(None, value.split(",")))
    return job_env
