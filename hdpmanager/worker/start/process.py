"""The life of a task's process."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from hdpmanager import core
from hdpmanager.interpreter import integers_of_any_size
from hdpmanager.records.splits import Piece
from hdpmanager.worker.context import Context
from hdpmanager.worker.protocol.channel import Channel, Status
from hdpmanager.worker.protocol.outcome import Failure, Finished
from hdpmanager.worker.protocol.settings import Settings
from hdpmanager.worker.usercode.surroundings import Surroundings
from hdpmanager.worker.usercode.tracebacks import BreakpointInTask, describe_error

_SECONDS_TO_EXIT = 5


def run_task(
    settings: Settings, phase: str, channel: Channel, work: Callable[[Context], Any]
) -> None:
    """Do `work` as this process's one task, and send its outcome."""
    # Buffers hold many objects and no cycles, so frequent collections would only rescan them.
    gc.set_threshold(200_000, 20, 100)
    gc.freeze()  # nor need the modules so far be scanned, not even at exit
    gc.enable()
    last_status = None

    def status(text: str) -> None:
        nonlocal last_status
        context.note_progress()
        if text != last_status:
            last_status = text
            channel.send(Status(text[:500]))

    context = Context(settings._replace(task_folder=os.getcwd()), phase, status)
    if "PYTHONBREAKPOINT" not in os.environ:
        sys.breakpointhook = partial(_refuse_breakpoint, context)
    outcome: Finished | Failure
    process_id = os.getpid()
    try:
        link_files(settings)
        context.surroundings = Surroundings(os.getcwd())
        threading.excepthook = partial(_warn_of_thread, context, threading.excepthook)
        with integers_of_any_size():
            context.prepare_imports()
            result = work(context)
        context.raise_if_broken()
        context.tally.tasks_with_c, context.tally.tasks_without_c = (
            int(core.USES_C),
            int(not core.USES_C),
        )
        outcome = Finished(context.tally, result)
    except BaseException as error:
        if os.getpid() != process_id:  # a child that the user's code forked is on its way out
            raise
        outcome = context.failure(error)
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError, ValueError):
            stream.flush()
    channel.send(outcome)
    if isinstance(outcome, Failure):
        os._exit(1)  # without waiting for the user's threads
    signal.alarm(_SECONDS_TO_EXIT)  # the work is done, so a thread that never ends may be killed


def _warn_of_thread(context: Context, show: Callable[[Any], object], ending: Any) -> None:
    show(ending)
    if not isinstance(ending.exc_value, SystemExit):
        text = (
            f"a thread ended with {describe_error(ending.exc_value)}, so records may be missing. "
            "To fail the job in that case, use a ThreadPoolExecutor, and ask for each result()."
        )
        context.warn_of(Failure(text))


def _refuse_breakpoint(context: Context, *_: Any, **__: Any) -> None:
    with context.critical():
        raise BreakpointInTask("breakpoint() was called in a task")


def link_files(settings: Settings) -> None:
    for name, target in settings.links.items():
        with suppress(FileExistsError):  # the tasks of Hadoop's local runner share a folder
            os.symlink(target, name)


def input_variables(piece: Piece, uri: str | None = None) -> dict[str, str]:
    values = {
        "file": uri or (f"file:{piece.path}" if piece.path.startswith("/") else piece.path),
        "start": piece.start,
        "length": piece.end - piece.start,
    }
    return {
        f"{prefix}_input_{name}": str(value)
        for name, value in values.items()
        for prefix in ("mapreduce_map", "map")  # the second is the older name
    }
