"""The life of a task's process, and the messages that it sends to whoever started it.

Messages share a pipe with whatever the task prints. A random marker tells them apart.
"""

from __future__ import annotations

import gc
import os
import pickle
import sys
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from hdpmanager.worker import loading
from hdpmanager.worker.context import Context
from hdpmanager.worker.report import Failure, Tally
from hdpmanager.worker.settings import Settings

_SECONDS_TO_EXIT = 5
_OLD_PYTHON_STATUS = 93  # from the egg's __main__.py


class Finished(NamedTuple):
    """The last message of a task that did all its work. The other last message is a `Failure`."""

    tally: Tally
    result: Any


class Status(NamedTuple):
    text: str


class Channel:
    def __init__(self) -> None:
        self._marker = os.urandom(8).hex().encode()
        self._descriptor = -1

    def open(self, descriptor: int) -> None:
        """In the task: make `descriptor` the log. User code gets no other standard stream."""
        self._descriptor = os.dup(descriptor)
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        for stream in sys.stdout, sys.stderr:
            stream.reconfigure(  # type: ignore[union-attr]
                encoding="utf-8", errors="backslashreplace", line_buffering=True
            )

    def send(self, message: Any) -> None:
        data = b"\n" + self._marker + b2a_base64(pickle.dumps(message, loading.PICKLE_PROTOCOL))
        while data:
            data = data[os.write(self._descriptor, data) :]

    def receive(self, line: bytes) -> Any:
        """The message in a line from the task. Any other line is returned as text for the log."""
        if line.startswith(self._marker):
            with suppress(Exception):  # a message that a kill cut short is no message
                return pickle.loads(a2b_base64(line.removeprefix(self._marker)))
        return line.decode("utf-8", "replace").rstrip("\r\n")


def run_task(
    settings: Settings, phase: str, channel: Channel, work: Callable[[Context], Any]
) -> None:
    """Do `work` as this process's one task, and send its outcome."""
    # Buffers hold many objects and no cycles, so frequent collections would only rescan them.
    gc.set_threshold(200_000, 20, 100)
    gc.freeze()  # nor need the modules so far be scanned, not even at exit
    gc.enable()
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    last_status = None

    def status(text: str) -> None:
        nonlocal last_status
        context.step()
        if text != last_status:
            last_status = text
            channel.send(Status(text[:500]))

    context = Context(settings, phase, status)
    outcome: Finished | Failure
    process_id = os.getpid()
    try:
        link_files(settings)
        context.prepare_imports()
        result = work(context)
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
    if "threading" in sys.modules:
        import signal

        # The work is done, so a thread that never ends may be killed.
        signal.alarm(_SECONDS_TO_EXIT)


def serve() -> None:
    """Run the task that the driver has pickled to standard input."""
    channel, settings, phase, work = pickle.load(sys.stdin.buffer)
    channel.open(2)
    run_task(settings, phase, channel, work)


def link_files(settings: Settings) -> None:
    for name, target in settings.links.items():
        with suppress(FileExistsError):  # the tasks of Hadoop's local runner share a folder
            os.symlink(target, name)


def early_exit(phase: str, status: int) -> Failure:
    """What to say of a task that ended with no last message."""
    if status == _OLD_PYTHON_STATUS:
        return Failure("tasks need Python 3.9 or newer", phase, advice="Name one with python=.")
    if status >= 0:
        return Failure(
            f"the task exited with status {status} before it had finished",
            phase,
            advice="The job's log may say why. To stop a job, raise an exception, not os._exit.",
        )
    import signal

    return Failure(
        f"the task was killed by signal {-status} ({signal.strsignal(-status)})",
        phase,
        advice="The usual causes are a lack of memory and a crash in compiled code.",
    )
