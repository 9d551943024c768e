"""Start, reuse and kill the servers (`worker.hosts.local.server`) that fork local tasks."""

from __future__ import annotations

import os
import pickle
import re
import signal
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from hdpmanager.interpreter import PICKLE_PROTOCOL
from hdpmanager.launch.processes import LineReader, ProcessGroups
from hdpmanager.worker.hosts.channel import Exited, Waiting
from hdpmanager.worker.hosts.local.server import Request

# A daemon that has left a task's group may keep its pipe open for ever.
_SECONDS_TO_DIE = 2
_SPARKS_LIBRARY = re.compile(r"(pyspark|py4j[^/]*)\.zip$")


class _Origin(NamedTuple):
    """Holds what is fixed when a server starts. Only a task with the same values may reuse it."""

    python: str
    egg: Path
    environment: Mapping[str, str]
    #: This is the mode of a new folder, which shows the umask.
    mode: int


class TaskServer:
    """Drives a process that runs from the egg, and forks for one task after another."""

    def __init__(
        self,
        processes: ProcessGroups,
        origin: _Origin,
        folder: Path,
    ) -> None:
        self.origin = origin
        arguments = [origin.python, str(origin.egg / "__main__.py")]
        self.process = processes.start(arguments, folder, origin.environment)
        self.output = LineReader(self.process)
        #: This is the exit status of the latest task, once that task has ended.
        self.status: int | None = None
        #: If true, that task's process is still there, and takes the next request itself.
        self.is_waiting = False

    def start(self, request: Request | None) -> None:
        """Start a task. None tells a waiting process to end."""
        if request and not self.is_waiting:
            self._channel = request.host.channel
        self.status, self.is_waiting = None, False
        data = memoryview(pickle.dumps(request, PICKLE_PROTOCOL))
        assert self.process.stdin
        with suppress(BrokenPipeError):  # The server's exit status will say why.
            while data:
                data = data[os.write(self.process.stdin.fileno(), data) :]

    def messages(self) -> Iterator[Any]:
        """Yield the messages that the task has sent since the last call."""
        self.status = self.process.poll()
        for message in map(self._channel.receive, self.output.read()):
            if isinstance(message, Exited):
                self.status, self.is_waiting = message.status, False
            elif isinstance(message, Waiting):
                self.status, self.is_waiting = 0, True
            else:
                yield message


def _inherited() -> dict[str, str]:
    """Return the environment without PYTHONPATH, which would hide what is missing from the egg.

    Spark's own libraries stay within reach, since a script may import them beside its mappers.
    """
    variables = dict(os.environ)
    folders = variables.pop("PYTHONPATH", "").split(os.pathsep)
    if sparks := list(filter(_SPARKS_LIBRARY.search, folders)):
        variables["HDPMANAGER_LAST_PATH"] = os.pathsep.join(map(os.path.abspath, sparks))
    return variables


class TaskServers:
    """Keeps a manager's servers, and reuses an idle one for the next task."""

    #: Only the newest trial import leaves its server for the run, as managers need not be closed.
    _with_a_spare: ClassVar[list[TaskServers]] = []

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[TaskServer] = []
        #: The key is the driver's pid, as a fork of the driver must leave its parent's alone.
        self._groups: dict[int, ProcessGroups] = {}

    def take(
        self, python: str, egg: Path, folder: Path, variables: Mapping[str, str]
    ) -> TaskServer:
        origin = _Origin(python, egg, {**_inherited(), **variables}, folder.stat().st_mode)
        with self._lock:
            if os.getpid() not in self._groups:
                self._groups[os.getpid()], self._idle = ProcessGroups(), []
            for server in self._idle:
                if server.origin == origin and server.process.poll() is None:
                    self._idle.remove(server)
                    return server
            return TaskServer(self._groups[os.getpid()], origin, folder)

    def kill(self, servers: Sequence[TaskServer]) -> None:
        """Kill the servers, and wait until their tasks can write no more files."""
        for server in servers:
            server.status = -signal.SIGKILL
            self._groups[os.getpid()].kill(server.process)
        deadline = time.monotonic() + _SECONDS_TO_DIE
        for server in servers:
            server.output.wait_for_end(deadline)

    def give_back(self, server: TaskServer) -> None:
        """Keep a server for reuse if its task succeeded, or else kill it with all its children."""
        if server.status is None or server.is_waiting:
            self.kill([server])
        with self._lock:
            # A relative PYTHONPATH is bound to the folder in which a process starts.
            if server.status == 0 and "PYTHONPATH" not in server.origin.environment:
                self._idle.append(server)
            else:
                self._groups[os.getpid()].end(server.process)

    @contextmanager
    def resting_afterwards(self, keeps_spare: bool = False) -> Iterator[None]:
        try:
            yield
        finally:
            self.rest(spares=int(keeps_spare))
            if keeps_spare:
                others, self._with_a_spare[:] = set(self._with_a_spare) - {self}, [self]
                for other in others:
                    other.rest()

    def rest(self, spares: int = 0) -> None:
        """End idle servers, and with them whatever their tasks have left running."""
        with self._lock:
            if groups := self._groups.get(os.getpid()):
                while len(self._idle) > spares:
                    groups.end(self._idle.pop(0).process)
                if groups.is_empty:
                    self._groups.pop(os.getpid()).close()
