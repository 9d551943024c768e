"""What the commands share: the parser, the flags that choose an engine, and running a job."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Iterable
from typing import Any, NoReturn

from hdpmanager import HadoopManager, InvalidJobError, JobResult
from hdpmanager.worker.globs import escape

_MANAGER_FLAGS: dict[str, dict[str, Any]] = {
    "hadoop_home": {"metavar": "DIR", "help": "run on the Hadoop that is installed there"},
    "hadoop_fs_default_name": {"metavar": "URL", "help": "file system for paths with no scheme"},
    "hadoop_job_tracker": {"metavar": "HOST:PORT", "help": "the ResourceManager, or local"},
    "streaming_jar": {"metavar": "JAR", "help": "overrides the search below Hadoop's home"},
    "python": {"metavar": "PROGRAM", "help": "the interpreter for tasks"},
    "workers": {"metavar": "N", "type": int, "help": "local processes (default: the cores)"},
    "memory_mb": {"metavar": "MB", "type": float, "help": "memory for each task (default: 256)"},
    "tmp_dir": {"metavar": "DIR", "help": "where scratch files go"},
    "keep_temp": {"action": "store_true", "help": "leave the scratch files"},
    "progress": {"action": argparse.BooleanOptionalAction, "help": "default: on a terminal"},
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # A flag that is not given stays unset, so that the library's own default applies.
        super().__init__(
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        raise InvalidJobError(f"{message} (see {self.prog} --help)")


def add_command(commands: Any, name: str, summary: str, example: str) -> Parser:
    parser: Parser = commands.add_parser(
        name, help=summary, description=summary, epilog=f"example:\n  hdpmanager {example}"
    )
    return parser


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_engine_flags(parser: Parser, runs_jobs: bool = True) -> None:
    group = parser.add_argument_group("where it runs (default: on this machine)")
    group.add_argument("--hadoop", action="store_true", help="find Hadoop by HADOOP_HOME or PATH")
    for name, options in list(_MANAGER_FLAGS.items())[: None if runs_jobs else 2]:
        group.add_argument(flag(name), **options)
    group.add_argument(
        "--log-level",
        type=str.upper,
        choices=["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL", "FATAL"],
        metavar="LEVEL",
        help="DEBUG also shows Hadoop's log and what local tasks print (default: WARNING)",
    )


def add_job_flags(parser: Parser) -> None:
    add = parser.add_argument
    add("--overwrite", action="store_true", help="replace an existing output")
    add("--sort-values", action="store_true", help="the reducer gets each key's values in order")
    add("--pretend", action="store_true", help="print the Hadoop command, and run nothing")
    add_engine_flags(parser)


def add_pairs(parser: Parser, *flags: str, dest: str, help: str) -> None:
    parser.add_argument(
        *flags, dest=dest, action="append", type=pair, metavar="NAME=VALUE", help=help
    )


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must have the form NAME=VALUE")
    return name, value


def given(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def make_manager(options: dict[str, Any]) -> HadoopManager:
    engine = "hadoop" if options.get("hadoop") else None
    return HadoopManager(engine=engine, **given(options, _MANAGER_FLAGS))


def run_job(options: dict[str, Any], **arguments: Any) -> None:
    with make_manager(options) as manager:
        job = manager.create_job(**{**given(options, ["overwrite", "sort_values"]), **arguments})
        if options.get("pretend"):
            print(shlex.join(job.command()))
            return
        result = job.run()
        is_printed = "output_path" not in arguments
        if is_printed:
            print_lines(manager, escape(result.output_path))
        print(_summary(result, is_printed), file=sys.stderr)


def print_lines(manager: HadoopManager, pattern: str) -> None:
    """Latin-1 takes every byte to a character and back, so the bytes go out as they are."""
    for line in manager.fs.cat(pattern, encoding="latin-1"):
        sys.stdout.buffer.write(line.encode("latin-1") + b"\n")
    sys.stdout.buffer.flush()


def _summary(result: JobResult, is_printed: bool) -> str:
    records = (
        f"{result.stats['input_records']:,} records in, {result.stats['output_records']:,} out"
    )
    lines = [f"{'Up to date' if result.resumed else f'Done in {result.elapsed:.1f} s'}: {records}"]
    lines += [
        f"  {_printable(group)} / {_printable(name)}: {count}"
        for group, names in sorted(result.counters.items())
        for name, count in sorted(names.items())
    ]
    return "\n".join(lines if is_printed else [*lines, f"Output: {result.output_path}"])


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)
