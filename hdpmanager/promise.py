"""The handle on a running job or process, and the result of a job."""

from __future__ import annotations

import copy
import shlex
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from subprocess import Popen
from typing import IO, Any

from hdpmanager.errors import HadoopRunException, JobCancelled
from hdpmanager.log import Log
from hdpmanager.report import Report
from hdpmanager.termination import Terminated


@dataclass(frozen=True)
class JobResult:
    """Holds what a finished job made and counted."""

    #: The output folder.
    output_path: str = ""
    #: The user's own counters, as ``{group: {name: count}}``.
    counters: dict[str, dict[str, int]] = field(default_factory=dict)
    #: The counts ``input_records`` and ``output_records``.
    stats: dict[str, int] = field(default_factory=dict)
    #: The seconds that the job took, without the time spent waiting for input jobs.
    elapsed: float = 0.0
    #: Hadoop's id for the job, or the local engine's.
    job_id: str = ""
    #: True if `resume` kept an earlier output. The counters and stats are then the earlier run's.
    resumed: bool = False

    @property
    def report(self) -> Report:
        """The report on the job's time and records, which is empty if `resume` kept the output."""
        report: Report = vars(self).get("_report") or Report()
        return report

    @property
    def warnings(self) -> list[str]:
        """The warnings of this run, in order. Each input job's warnings are in its own result."""
        return list(vars(self).get("_warnings", ()))

    @property
    def replaced(self) -> list[str]:
        """The partitions whose earlier data ``overwrite="partitions"`` has removed in this run."""
        return list(vars(self).get("_replaced", ()))

    def _with_details(self, **details: Any) -> JobResult:
        """Return a copy with the details, which are not fields so ``asdict`` gives plain data."""
        result = copy.copy(self)
        vars(result).update({f"_{name}": value for name, value in details.items()})
        return result


class HadoopCmdPromise:
    """Represents a running job from `HadoopJob.run_async`, or wraps any `subprocess.Popen`."""

    def __init__(self, subprocess: Popen[Any]) -> None:
        watcher = _ProcessWatcher(subprocess)
        self._attach(watcher.future, watcher.log, watcher.cancel)

    @classmethod
    def _of(
        cls, future: Future[JobResult], log: Log, cancel: Callable[[], None]
    ) -> HadoopCmdPromise:
        promise = cls.__new__(cls)
        promise._attach(future, log, cancel)
        return promise

    def _attach(self, future: Future[JobResult], log: Log, cancel: Callable[[], None]) -> None:
        self._future = future
        self._log = log
        self._cancel = cancel

    def join(self, timeout: float | None = None) -> JobResult:
        """Wait, then return the result or raise the job's error, the same each time.

        After `timeout` seconds, raise `TimeoutError` and leave the job running.
        Ctrl-C cancels the job.
        """
        try:
            wait([self._future], timeout)
        except (KeyboardInterrupt, Terminated):
            self.cancel()
            raise
        if not self.done():
            raise TimeoutError(f"still running after {timeout} seconds")
        return self._future.result()

    def done(self) -> bool:
        """Return whether the job has ended, in any way."""
        return self._future.done()

    def cancel(self) -> None:
        """Stop the job where it runs, and wait until it has stopped."""
        self._cancel()
        wait([self._future])

    def yield_stdout(self) -> Iterator[str]:
        """Yield the log's lines, without line ends, from the first one until the job ends."""
        return self._log.follow()

    def print_stdout(self) -> None:
        """Print the log, from its start until the job ends."""
        for line in self.yield_stdout():
            print(line)


class _ProcessWatcher:
    def __init__(self, process: Popen[Any]) -> None:
        self.future: Future[JobResult] = Future()
        self.log = Log()
        self._process = process
        self._cancelled = False
        self._started = time.monotonic()
        # Each pipe needs its own reader, or a child that fills the unread pipe would hang.
        self._readers = [
            threading.Thread(target=self._read, args=(pipe,), daemon=True)
            for pipe in (process.stdout, process.stderr)
            if pipe
        ]
        for thread in *self._readers, threading.Thread(target=self._wait, daemon=True):
            thread.start()

    def cancel(self) -> None:
        if self._process.poll() is None:
            self._cancelled = True
            self._process.terminate()
            if not wait([self.future], 3).done:
                self._process.kill()

    def _read(self, pipe: IO[Any]) -> None:
        with suppress(ValueError), pipe:  # The process's owner may have closed the pipe.
            for line in getattr(pipe, "buffer", pipe):
                self.log.add(line.decode("utf-8", "replace").rstrip("\r\n"))

    def _wait(self) -> None:
        status = self._process.wait()
        for reader in self._readers:
            reader.join(0.5 if self._cancelled else 10)  # A grandchild may hold the pipe forever.
        self.log.end()
        words: Any = self._process.args
        command = shlex.join(map(str, words)) if isinstance(words, (list, tuple)) else words
        tail = self.log.tail()
        if self._cancelled:
            self.future.set_exception(JobCancelled(f"{command} was cancelled", tail))
        elif status:
            message = f"{command} ended with status {status}\n{tail}".rstrip()
            self.future.set_exception(HadoopRunException(message, tail))
        else:
            self.future.set_result(JobResult(elapsed=time.monotonic() - self._started))
