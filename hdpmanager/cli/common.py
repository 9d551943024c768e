"""What the commands share: the parser, and running a job."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import sys
from dataclasses import asdict
from typing import Any, NoReturn

from hdpmanager import HadoopManager, Input, InvalidJobError, JobResult, OutputExistsError
from hdpmanager.cli.flags import job_arguments, load, manager_arguments
from hdpmanager.cli.printing import print_output, print_preview
from hdpmanager.fs.listing import read_listing
from hdpmanager.fs.paths import LOCAL
from hdpmanager.globs import escape, split_origin
from hdpmanager.handover.saving import format_for
from hdpmanager.records.values import brief
from hdpmanager.worker.outcome import described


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


def make_manager(options: dict[str, Any]) -> HadoopManager:
    return HadoopManager(**manager_arguments(options))


def run_job(options: dict[str, Any], **arguments: Any) -> None:
    if "save" not in options and options.keys() & {
        "columns",
        "no_escape_formulas",
        "save_encoding",
    }:
        raise InvalidJobError(
            "--columns and --no-escape-formulas need --save, as does its encoding"
        )
    if "json" in options and options.keys() & {"preview", "pretend"}:
        raise InvalidJobError("--json cannot go with --preview or --pretend, which give no result")
    encoding = options.get("save_encoding", "utf-8")
    arguments = {**job_arguments(options), **arguments}
    is_kept = "output_path" in arguments
    if "json" in options and not (is_kept or options.keys() & {"save", "explain"}):
        raise InvalidJobError("--json takes standard output, so name a place with -o or --save")
    with make_manager(options) as manager:
        paths = _input_paths(manager, arguments["input_paths"], options)
        where = load("where", options["where"]) if "where" in options else None
        inputs = [Input(path, partitions=options.get("partitions"), where=where) for path in paths]
        job = manager.create_job(**{**arguments, "input_paths": inputs})
        if options.get("pretend"):
            print(shlex.join(job.command()))
            return
        if "explain" in options:
            steps = job.explain()
            print(json.dumps([each._asdict() for each in steps]) if "json" in options else steps)
            return
        if "preview" in options:
            print_preview(job, options["preview"])
            return
        if "save" in options:
            format_for(options["save"], None, encoding)  # A wrong one must fail before the run.
        result = job.run()
        if "save" in options:
            job.save(
                options["save"],
                options.get("columns"),
                escape_formulas="no_escape_formulas" not in options,
                encoding=encoding,
            )
        elif not is_kept:
            print_output(job)
        if "json" in options:
            details = {"warnings": result.warnings, "replaced": result.replaced}
            print(json.dumps({**asdict(result), **details}))
        print(_summary(result, is_kept), file=sys.stderr)
        if "report" in options:
            print(f"\n{result.report}", file=sys.stderr)
        if not is_kept and (others := read_listing(manager._store, result.output_path)):
            print(f"Not kept: {brief(others)}. Name an output folder with -o.", file=sys.stderr)


def _input_paths(
    manager: HadoopManager, given: str | list[str], options: dict[str, Any]
) -> list[str]:
    paths = []
    for path in [given] if isinstance(given, str) else given:
        if path == "-":  # Tasks read only files, so standard input is copied to one.
            _refuse_saving_over_standard_input(options.get("save", ""))
            local = manager._scratch.new_folder("input") / "standard input"
            with local.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            path = manager.upload(escape(str(local)))
        elif "upload" in options and split_origin(path)[0] in ("", LOCAL):
            path = manager.upload(path)
        paths.append(path)
    return paths


def _refuse_saving_over_standard_input(target: str) -> None:
    if os.path.isfile(target) and os.path.samestat(os.stat(target), os.fstat(0)):
        raise OutputExistsError(f"{target} is an input of the job. Save under another name.")


def _summary(result: JobResult, is_kept: bool) -> str:
    records = (
        f"{result.stats['input_records']:,} records in, {result.stats['output_records']:,} out"
    )
    lines = [f"{'Up to date' if result.resumed else f'Done in {result.elapsed:.1f} s'}: {records}"]
    lines += described(result.counters)
    lines += [f"Replaced: {partition}" for partition in result.replaced]
    return "\n".join([*lines, f"Output: {result.output_path}"] if is_kept else lines)
