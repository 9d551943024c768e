"""A process that imports the library once, and forks for each of the driver's requests.

The server never runs the user's code, so every task begins as it would in a new process.
"""

from __future__ import annotations

import os
import pickle
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from hdpmanager.worker.context import Context
from hdpmanager.worker.hosts.channel import Exited
from hdpmanager.worker.hosts.local.host import LocalHost

_FOR_MOST_TASKS = (
    "hdpmanager.manager",
    "hdpmanager.worker.kinds.classes",
    "hdpmanager.records.serializers.shuffled_json",
    "resource",
)


class Request(NamedTuple):
    host: LocalHost
    work: Callable[[Context], Any]
    #: The empty folder in which the task begins.
    folder: str


def serve() -> None:
    while True:
        try:
            request: Request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        for name in _FOR_MOST_TASKS:
            import_module(name)
        if not (child := os.fork()):
            os.chdir(request.folder)
            os.environ.update(request.host.variables)
            request.host.channel.open(2)
            request.host.run(request.work)
            return
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        _end_leftovers()
        request.host.channel.send(Exited(status))


def _end_leftovers() -> None:
    """Terminate the processes that a task left. Any that resist are killed when the job ends."""
    if os.getpgrp() == os.getpid():  # Otherwise the group also holds a script that python= names.
        before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        signal.signal(signal.SIGTERM, before)
