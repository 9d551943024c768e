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
from typing import Any, BinaryIO, NamedTuple

from hdpmanager.worker.context import Context
from hdpmanager.worker.hosts.channel import Exited, Waiting
from hdpmanager.worker.hosts.local.host import LocalHost
from hdpmanager.worker.hosts.process import limit_exit
from hdpmanager.worker.hosts.surroundings import thread_variables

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
    while request := _next_request(sys.stdin.buffer):
        for name in _FOR_MOST_TASKS:
            import_module(name)
        if not (child := os.fork()):
            _run_tasks(request)
            return
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        _end_leftovers()
        request.host.channel.send(Exited(status))


def _next_request(requests: BinaryIO) -> Request | None:
    try:
        request: Request | None = pickle.load(requests)
    except EOFError:
        return None
    return request


def _run_tasks(request: Request) -> None:
    """Run one task. If `once` has kept an object, go on with more until the driver sends None."""
    host = request.host
    with open(os.dup(0), "rb") as requests:
        os.chdir(request.folder)
        os.environ.update({**thread_variables(host.task.cores), **host.variables})
        host.channel.open(2)
        host.run(request.work)
        while host.kept:
            host.channel.send(Waiting())
            if not (following := _next_request(requests)):
                break
            following.host.take_over(host, following.host.variables)
            host = following.host
            os.chdir(following.folder)
            host.run(following.work)
    limit_exit()


def _end_leftovers() -> None:
    """Terminate the processes that a task left. Any that resist are killed when the job ends."""
    if os.getpgrp() == os.getpid():  # Otherwise the group also holds a script that python= names.
        before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        signal.signal(signal.SIGTERM, before)
