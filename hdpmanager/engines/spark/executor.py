"""One attempt of a Spark task, in a process that the shim has started from the egg.

It runs the task as the local engine would, with the same scheduler. Its input stays open for as
long as Spark's worker lives, so the end of that input means that the attempt is no longer wanted.
"""

from __future__ import annotations

import fcntl
import os
import pickle
import secrets
import shutil
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from hdpmanager.engines.base import TaskFailed
from hdpmanager.engines.scheduler import Scheduler
from hdpmanager.engines.spark import blocks
from hdpmanager.engines.spark.exchange import (
    NOTES_FOLDER,
    RUN_FILE,
    SHIPPED_FILE,
    Note,
    SparkRun,
    Ticket,
)
from hdpmanager.errors import HadoopFileNotFoundError, HadoopRunException, HdpError, JobCancelled
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.paths import child
from hdpmanager.launch.task_processes import TaskServers
from hdpmanager.records.libraries import LIBRARIES_LINK
from hdpmanager.records.splits import Piece
from hdpmanager.warning import warnings_go_to
from hdpmanager.worker.outcome import Failure, Tally

#: The driver gets so many of the lines that a task prints. The rest go to the executor's log.
_PRINTED_LINES = 50
#: A failed attempt waits this long for the driver to end the job, or Spark would run it again.
_SECONDS_FOR_THE_DRIVER = 60
_SHARED_PLACES = "on HDFS, in an object store, or on a disk that all executors share"


def main(phase: str, lock: str) -> None:
    sys.path.append(os.path.abspath(LIBRARIES_LINK))
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)
    reply = None
    try:
        with tempfile.TemporaryDirectory(prefix="task-", dir=os.getcwd()) as folder:
            attempt = _Attempt(pickle.loads(pickle.load(requests)), phase, Path(folder))
            for rows in attempt.run(requests):
                pickle.dump(rows, replies)
    except BaseException as error:  # The shim waits for a reply, whatever has happened.
        reply = str(error) if isinstance(error, HdpError) else f"a task failed: {error!r}"
        # The job may be over, so the last task to go removes its files.
        with suppress(OSError), open("../.gate", "wb") as gate:
            fcntl.flock(gate, fcntl.LOCK_EX)
            fcntl.flock(int(lock), fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(os.getcwd())
    with suppress(OSError):
        pickle.dump(reply, replies)
        replies.flush()
    os._exit(0)  # A thread is still waiting for the end of the input.


class _Monitor:
    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self.first_lines: list[str] = []
        self.more_lines = 0

    def log(self, line: str) -> None:
        if len(self.first_lines) == _PRINTED_LINES:
            print(line, file=sys.stderr)

    def printed(self, line: str) -> None:
        if len(self.first_lines) < _PRINTED_LINES:
            self.first_lines.append(line[:2000])
        else:
            self.more_lines += 1

    def began(self, phase: str) -> None:
        pass

    def advance(self, phase: str, done: int, total: int, unit: str) -> None:
        pass

    def cancel_at_end_of(self, stream: BinaryIO) -> None:
        stream.read()
        self.cancelled.set()


class _Attempt:
    def __init__(self, ticket: Ticket, phase: str, scratch: Path) -> None:
        self._stores, self._folder = ticket
        self._phase, self._scratch = phase, scratch
        self._name = f"{phase}-{secrets.token_hex(8)}"
        self._monitor = _Monitor()
        try:
            self._store = self._stores.holding(self._folder)
            self._job: SparkRun = pickle.load(self._open(RUN_FILE))
        except HdpError as error:
            raise HadoopRunException(
                f"an executor cannot reach {os.path.dirname(self._folder)}: {error}. The "
                f"output_path, and the manager's tmp_dir for a temporary output, must be "
                f"{_SHARED_PLACES} as the driver's user."
            ) from None
        #: On a shared disk, tasks write in place. Otherwise their files are copied afterwards.
        self._is_on_disk = isinstance(self._store, DiskStore)
        self._output = Path(self._folder if self._is_on_disk else scratch, self._name)

    def _open(self, name: str) -> BinaryIO:
        if not (file := self._store.stat(child(self._folder, name))):
            raise HadoopFileNotFoundError("the driver's files are not there")
        return self._store.open_sized(file.path, file.size)

    def _is_over(self) -> bool:
        return not self._store.stat(child(self._folder, RUN_FILE))

    def run(self, requests: BinaryIO) -> Iterator[blocks.Rows]:
        messages = iter(partial(pickle.load, requests), None)
        inputs: dict[int, Any]
        if self._phase == "map":
            inputs = {number: pickle.loads(share) for number, share in messages}
        else:
            inputs = blocks.as_segments(messages, self._scratch / "shuffled")
        threading.Thread(target=self._monitor.cancel_at_end_of, args=[requests]).start()
        try:
            spills = self._run_and_note(inputs)
        finally:
            if self._is_over():  # The driver has cleared up, and a late attempt must do so again.
                self._store.remove([self._folder])
        for number, segments in zip(inputs, spills):
            yield from blocks.as_rows(number, segments, self._job.slots, self._job.row_bytes)

    def _run_and_note(self, inputs: dict[int, Any]) -> list[Any]:
        warnings: list[str] = []
        spills: list[Any] = []
        tally, failure = Tally(), None
        try:
            with warnings_go_to(warnings.append):
                tally, spills = self._run_tasks(inputs)
        except TaskFailed as failed:
            failure = failed.failure
        files = [] if failure else self._hand_in_files()
        printed, tally.printed_lines = self._monitor.first_lines, self._monitor.more_lines
        note = Note(self._phase, list(inputs), self._name, files, tally, failure, printed, warnings)
        self._store.put_bytes(note.as_line(), child(self._folder, f"{NOTES_FOLDER}/{self._name}"))
        if failure:
            deadline = time.monotonic() + _SECONDS_FOR_THE_DRIVER
            while time.monotonic() < deadline and not self._is_over():
                if self._monitor.cancelled.wait(0.2):
                    break
            raise JobCancelled(failure.error)
        return spills

    def _run_tasks(self, inputs: dict[int, Any]) -> tuple[Tally, list[Any]]:
        if not (python := shutil.which(self._job.python or sys.executable)):
            error = f"the interpreter {self._job.python} cannot be run on an executor"
            raise TaskFailed(
                Failure(error, self._phase, advice="Set python= to one that all have.")
            )
        run = self._job.local._replace(
            links=self._links(), staging=str(self._output), open_piece=self._stores.open_piece
        )
        egg, servers, slots = Path("egg").absolute(), TaskServers(), threading.Semaphore()
        scheduler = Scheduler(self._monitor, egg, self._scratch, run, python, servers, slots, 1)
        spills: list[Any] = []
        with servers.resting_afterwards():
            if self._phase == "reduce":
                scheduler.reduce(inputs)
            elif any(inputs.values()):
                self._check_reach(inputs)
                spills = scheduler.map(inputs)
            else:  # A job with no input has one map task, which only wakes the reducers.
                spills = [[]]
        return scheduler.tally, spills

    def _check_reach(self, shares: dict[int, Sequence[Piece]]) -> None:
        """Look for the inputs. A node may have no such file, or another file of the same name."""
        own = (piece for share in shares.values() for piece in share)
        on_disk = [each for each in own if isinstance(self._stores.holding(each.path), DiskStore)]
        for piece in [*self._job.probes, *on_disk] if 0 in shares else on_disk:
            try:
                file = self._stores.holding(piece.path).stat(piece.path)
                problem = "" if file and file.size >= piece.file_size else "it is not there"
            except HdpError as error:
                problem = str(error)
            if problem:
                raise TaskFailed(
                    Failure(
                        f"an executor cannot reach the input: {problem}",
                        input_path=piece.path,
                        advice=f"An input must be {_SHARED_PLACES}. manager.upload(path) copies "
                        "local files to the session's default file system.",
                    )
                )

    def _links(self) -> dict[str, str]:
        """Return the path of each shipped file. The first task on an executor fetches them."""
        names: Iterable[str] = self._job.local.links
        if names:
            with open("fetching", "wb") as gate:
                fcntl.flock(gate, fcntl.LOCK_EX)
                if not os.path.exists("shipped"):
                    with tarfile.open(fileobj=self._open(SHIPPED_FILE), mode="r|") as tar:
                        tar.extraction_filter = lambda member, _: member  # The driver made it.
                        tar.extractall(self._scratch)
                    os.rename(self._scratch / "shipped", "shipped")
        links = {name: os.path.abspath(f"shipped/{name}") for name in names}
        if os.path.exists(LIBRARIES_LINK):
            links[LIBRARIES_LINK] = os.path.abspath(LIBRARIES_LINK)
        return links

    def _hand_in_files(self) -> list[str]:
        files = [path for path in self._output.rglob("*") if path.is_file()]
        if files and not self._is_on_disk:
            self._store.put(self._output, child(self._folder, self._name))
        return [str(path.relative_to(self._output)) for path in files]
