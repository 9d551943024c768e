"""Running tasks side by side on this machine, from one loop. An executor of Spark does so too."""

from __future__ import annotations

import os
import selectors
import shutil
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hdpmanager.engines.base import TaskFailed, TaskMonitor
from hdpmanager.errors import JobCancelled
from hdpmanager.launch.task_processes import TaskServer, TaskServers
from hdpmanager.options.properties import task_environment
from hdpmanager.records.splits import Piece
from hdpmanager.warning import warn
from hdpmanager.worker.hosts.channel import Status
from hdpmanager.worker.hosts.local.host import LocalHost, LocalRun, LocalTask
from hdpmanager.worker.hosts.local.server import Request
from hdpmanager.worker.hosts.local.spills import Segment
from hdpmanager.worker.outcome import Failure, Outcome, Tally, early_exit
from hdpmanager.worker.work import do_task

#: A task whose process was killed is run again at most this many times.
_RETRIES = 3


@dataclass
class _Attempt:
    host: LocalHost
    server: TaskServer
    bytes_read: int = 0
    outcome: Outcome | None = None
    #: The user's code has raised this, and `retries` allows another attempt.
    failure: Failure | None = None

    def __str__(self) -> str:
        return f"{self.host.phase}-{self.host.number}"


@dataclass
class Scheduler:
    monitor: TaskMonitor
    egg: Path
    #: Each task gets a folder of its own below this one.
    folder: Path
    local_run: LocalRun
    python: str
    servers: TaskServers
    #: This limits how many tasks run at once. All jobs of a manager share the semaphore.
    slots: threading.Semaphore
    workers: int
    tally: Tally = field(default_factory=Tally)
    #: The processes of these servers hold what `once` has kept, and get the phase's next tasks.
    _keeping: list[TaskServer] = field(default_factory=list)

    def map(self, shares: Mapping[int, Sequence[Piece]]) -> list[list[list[Segment]]]:
        """Run the map tasks of these numbers. Return, for each, the segments of each reducer."""
        return self._run("map", [LocalTask("map", *each) for each in shares.items()])

    def reduce(self, inputs: Mapping[int, Sequence[Segment]]) -> None:
        tasks = []
        for number, segments in inputs.items():
            task = LocalTask("reduce", number, segments=segments)
            if segments or (self.local_run.spec.shuffle.as_one_process and not number):
                tasks.append(task)
            else:  # A reduce task with no input needs no process to write its empty part.
                host = LocalHost(self.local_run, task, str(self.folder))
                with host.main_part():
                    pass
                host.settle_files(has_succeeded=True)
        self._run("reduce", tasks)

    def _run(self, phase: str, tasks: list[LocalTask]) -> list[Any]:
        """Run the tasks, largest first, and return their results in the order of `tasks`."""
        cores = max(usable_cores() // max(min(self.workers, len(tasks)), 1), 1)
        ordered = sorted(tasks, key=lambda task: -task.size)
        waiting = deque((task._replace(cores=cores), 0) for task in ordered)
        if phase == "map" or self.local_run.spec.shuffle.reducers:
            self.monitor.began(phase)
        running: list[_Attempt] = []
        results: dict[int, Any] = {}
        total, done = sum(task.size for task in tasks), 0
        try:
            while waiting or running:
                if self.monitor.cancelled.is_set():
                    raise JobCancelled
                while waiting and self.slots.acquire(blocking=False):
                    running.append(self._start(*waiting.popleft()))
                for attempt in self._ended(running):
                    running.remove(attempt)
                    self._end(attempt)
                    host, outcome = attempt.host, attempt.outcome
                    host.settle_files(has_succeeded=bool(outcome))
                    if outcome:
                        self.tally.add(outcome.tally)
                        results[host.number] = outcome.result
                        done += host.task.size
                    else:
                        waiting.appendleft((self._to_retry(attempt), host.attempt + 1))
                while self._keeping and not waiting:
                    self._dismiss(self._keeping.pop())
                under_way = sum(attempt.bytes_read for attempt in running)
                self.monitor.advance(phase, min(done + under_way, total), total, "B")
        finally:
            self.servers.kill([attempt.server for attempt in running])
            for attempt in running:
                self._end(attempt)
            while self._keeping:
                self.servers.give_back(self._keeping.pop())
        return [results[task.number] for task in tasks]

    def _start(self, task: LocalTask, number: int) -> _Attempt:
        folder = self.folder / f"{task.phase}-{task.number}"
        host, cwd = LocalHost(self.local_run, task, str(folder), number), folder / "cwd"
        try:
            cwd.mkdir(parents=True)
            server = self._server(task.phase, cwd)
            server.start(Request(host, do_task, str(cwd)))
        except BaseException:
            self.slots.release()
            raise
        return _Attempt(host, server)

    def _server(self, phase: str, folder: Path) -> TaskServer:
        """Return a server started with the job's variables, since some are read only at start."""
        while self._keeping:
            server = self._keeping.pop()
            for message in server.messages():
                self.monitor.log(str(message))
            if server.is_waiting and server.process.poll() is None:
                return server
            self.servers.give_back(server)
        spec = self.local_run.spec
        by_properties = task_environment(spec.options.properties, phase)
        variables = {**spec.variables, **by_properties, **spec.options.env}
        return self.servers.take(self.python, self.egg, folder, variables)

    def _ended(self, running: list[_Attempt]) -> list[_Attempt]:
        """Wait a moment for the tasks to say something, and return those that have ended."""
        outputs = [attempt.server.output for attempt in running]
        with selectors.PollSelector() as selector:
            for output in outputs:
                if not output.at_end:
                    selector.register(output, selectors.EVENT_READ)
            # A dying server closes its pipe just before it exits, or never if a child holds it.
            selector.select(0.001 if any(output.at_end for output in outputs) else 0.05)
        for attempt in running:
            for message in attempt.server.messages():
                self._handle(attempt, message)
        return [attempt for attempt in running if attempt.server.status is not None]

    def _handle(self, attempt: _Attempt, message: Any) -> None:
        if isinstance(message, Outcome) and message.failure:
            if not message.failure.is_retried:
                raise TaskFailed(message.failure)
            attempt.failure = message.failure
        elif isinstance(message, Outcome):
            attempt.outcome = message
        elif isinstance(message, Status):
            self.monitor.log(f"{attempt}: {message.text}")
        elif isinstance(message, int):
            attempt.bytes_read = message
        else:
            self.monitor.log(message)
            self.monitor.printed(message)

    def _end(self, attempt: _Attempt) -> None:
        try:
            if attempt.server.is_waiting and attempt.server.status == 0:
                self._keeping.append(attempt.server)
            else:
                self.servers.give_back(attempt.server)
        finally:
            self.slots.release()

    def _dismiss(self, server: TaskServer) -> None:
        """Let a waiting process end in the usual way, so that its exit handlers run."""
        try:
            server.start(None)
            while server.status is None and not self.monitor.cancelled.wait(0.005):
                for message in server.messages():
                    self.monitor.log(str(message))
        finally:
            self.servers.give_back(server)

    def _to_retry(self, attempt: _Attempt) -> LocalTask:
        """Return the task of a failed attempt, or raise if it may not run again."""
        host, task, status = attempt.host, attempt.host.task, attempt.server.status or 0
        shutil.rmtree(host.scratch)
        if (finished := len(host.finished_splits())) > task.finished:
            task = task._replace(failures=0, kills=0, finished=finished)
        if failure := attempt.failure:
            places = ", ".join(filter(None, [failure.input_path, failure.place_in_code]))
            warn(
                f"attempt {host.attempt + 1} of {attempt} has failed, and the task is run again: "
                + (f"{failure.error} ({places})" if places else failure.error)
            )
            return task._replace(failures=task.failures + 1)
        failure = early_exit(host.phase, status)
        if status >= 0 or task.kills == _RETRIES:
            if len(task.pieces) == 1:
                failure = failure._replace(input_path=task.pieces[0].path)
            raise TaskFailed(failure)
        self.monitor.log(f"{attempt}: {failure.error}, and is run again")
        return task._replace(kills=task.kills + 1)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
