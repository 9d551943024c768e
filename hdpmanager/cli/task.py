"""``hdpmanager task``: one class or function, from standard input to standard output."""

from __future__ import annotations

import os
import sys
from typing import Any

from hdpmanager import InvalidJobError
from hdpmanager.cli.common import add_command, add_pairs
from hdpmanager.cli.run import import_object, json_value, serializers
from hdpmanager.fs.disk import DiskStore
from hdpmanager.planning.arguments import Arguments
from hdpmanager.running.failures import task_error
from hdpmanager.worker.alone import make_context, run_alone
from hdpmanager.worker.checks import kind_of
from hdpmanager.worker.context import Position
from hdpmanager.worker.lines import read_blocks
from hdpmanager.worker.settings import COMMANDS, FUNCTIONS, Input, Settings

_ROLES = {"map": "mapper", "combine": "combiner", "reduce": "reducer"}


def register(commands: Any) -> None:
    parser = add_command(
        commands,
        "task",
        "Run one class or function from standard input to standard output.",
        "task map jobs.Words --serialization input=raw < book.txt \\\n"
        "    | LC_ALL=C sort | hdpmanager task reduce jobs.Total",
    )
    parser.add_argument("phase", choices=list(_ROLES))
    parser.add_argument("task", metavar="X", help="such as jobs.Words, or path/jobs.py:Words")
    add_pairs(parser, "--serialization", dest="serialization", help="input, inter or output")
    parser.add_argument("--conf", metavar="JSON", type=json_value, help="a class's self.conf")
    add_pairs(parser, "-D", dest="properties", help="a property, for a function's conf")
    parser.set_defaults(command=run)


def run(options: dict[str, Any]) -> None:
    with open(os.dup(1), "wb") as data:
        os.dup2(2, 1)  # what the user's code prints, at import too, must not be in the data
        settings = _settings(options)
        os.environ.update(settings.variables)
        context = make_context(settings, options["phase"])
        context.position = Position("standard input")
        with_offsets = settings.kind == FUNCTIONS and context.phase == "map"
        blocks = read_blocks(sys.stdin.buffer.read, 0, settings.max_line_bytes, with_offsets)
        try:
            run_alone(context, blocks, data.write)
        except BrokenPipeError:
            raise
        except (Exception, SystemExit) as error:
            raise task_error(context.failure(error), DiskStore()) from None


def _settings(options: dict[str, Any]) -> Settings:
    task = import_object(options["task"])
    kind = kind_of(_ROLES[options["phase"]], task)
    chosen = Arguments({"serialization": serializers(options)}).serializers()
    if kind == COMMANDS:
        raise InvalidJobError("a Command runs in a shell pipe as it is")
    if kind == FUNCTIONS and (chosen or "conf" in options):
        raise InvalidJobError("--serialization and --conf do not apply to functions. Use -D.")
    return Settings(
        inputs=(Input(mapper=task, serializer=chosen.get("input", "json")),),
        combiner=task,
        reducer=task,
        inter=chosen.get("inter", "json"),
        output=chosen.get("output", "json"),
        conf=options.get("conf"),
        properties=dict(options.get("properties", ())),
    ).for_kind(kind)
