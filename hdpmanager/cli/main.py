"""The entry point: it picks the command, and turns errors and signals into an exit status."""

from __future__ import annotations

import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from hdpmanager import HdpError, InvalidJobError, TaskError, __version__, core
from hdpmanager.cli import doctor, fs, mrjob, run, script, stream, task
from hdpmanager.cli.common import Parser
from hdpmanager.cli.flags import add_engine_flags, flag, with_directions


class _Terminated(BaseException):
    pass


def main(arguments: Sequence[str] | None = None) -> int:
    signal.signal(signal.SIGTERM, _terminate)
    options: dict[str, Any] = {}
    try:
        options = _parse(list(sys.argv[1:] if arguments is None else arguments))
        logging.basicConfig(format="hdpmanager: %(message)s")
        logging.getLogger("hdpmanager").setLevel(options.get("log_level", "WARNING"))
        options["command"](options)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (HdpError, OSError) as error:
        print(f"hdpmanager: {_with_flag(error, options)}", file=sys.stderr)
        return 2 if isinstance(error, InvalidJobError) else 1
    except (KeyboardInterrupt, _Terminated) as stop:
        print("hdpmanager: cancelled", file=sys.stderr)
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    return 0


def _with_flag(error: Exception, options: dict[str, Any]) -> str:
    """Return the error's text, with the flag for the argument that its advice names."""
    if not isinstance(error, HdpError) or not error.cure:
        return str(error)
    name, value = error.cure
    hint = options.get("cures", {}).get(name, f" ({f'{flag(name)} {value}'.strip()})")
    if isinstance(error, TaskError):  # Its text may end with a traceback.
        return f"{error}\nOn the command line, {name} is a flag{hint}"
    return f"{error}{hint}"


def _terminate(*_: object) -> None:
    raise _Terminated


def _parse(words: list[str]) -> dict[str, Any]:
    parser = Parser(
        prog="hdpmanager",
        description="Run MapReduce jobs on this machine, on Hadoop or on Spark.",
        epilog="example:\n  hdpmanager script wordcount.py books counts",
    )
    version = f"hdpmanager {__version__} ({'C' if core.USES_C else 'Python'} core)"
    parser.add_argument("--version", action="version", version=version)
    add_engine_flags(parser)
    commands = parser.add_subparsers(dest="command_name", required=True, metavar="COMMAND")
    for module in script, run, stream, mrjob, task, fs, doctor:
        module.register(commands)
    name = next((word for word in words if word in commands.choices), None)
    start = words.index(name) + 1 if name else 0
    streaming: list[list[str]] = []
    if name == "script":
        words[start:] = script.expand_files(words[start:])
    elif name == "stream":
        words[start:], streaming = stream.separate(words[start:])
    elif name == "mrjob":
        return {
            **vars(parser.parse_args(words[: start + 1])),
            "script_arguments": words[start + 1 :],
        }
    return {**vars(parser.parse_args(with_directions(words))), "streaming": streaming}
