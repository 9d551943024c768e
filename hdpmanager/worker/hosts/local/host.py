"""The host of a task on the local engine. The driver makes it, and sends it to a server."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO, NamedTuple

from hdpmanager.records.codecs import CODECS
from hdpmanager.records.lines import Write
from hdpmanager.records.splits import OpenPiece, Piece, open_on_disk
from hdpmanager.worker.host import SharedInputs, input_variables
from hdpmanager.worker.hosts.channel import Channel
from hdpmanager.worker.hosts.local.spills import Segment, Spiller, merged_blocks
from hdpmanager.worker.hosts.process import ProcessHost, merge_folder
from hdpmanager.worker.outcome import Outcome, Tally
from hdpmanager.worker.spec import Spec


class LocalRun(NamedTuple):
    """Holds what all tasks of one local run have in common."""

    spec: Spec
    links: Mapping[str, str]
    shared: SharedInputs = SharedInputs()
    job_id: str = ""
    job_name: str = ""
    staging: str = ""
    #: The codec of the parts, which a property may have chosen in place of the option.
    compression: str | None = None
    #: This opener may hold credentials, so a host travels only through a pipe.
    open_piece: OpenPiece = open_on_disk
    #: The file system of the paths that name none, as it begins their URI.
    origin: str = "file:"


class LocalTask(NamedTuple):
    """Says what one task reads: a map task has pieces, and a reduce task has segments."""

    phase: str
    number: int
    pieces: Sequence[Piece] = ()
    segments: Sequence[Segment] = ()
    #: This is the task's share of the machine's cores, for the threads of libraries.
    cores: int = 1
    #: So many earlier attempts have raised an exception, and so many were killed.
    failures: int = 0
    kills: int = 0
    #: With ``resume="files"``, earlier attempts have finished so many splits.
    finished: int = 0

    @property
    def size(self) -> int:
        sizes = [each.end - each.start for each in self.pieces]
        return sum(sizes) + sum(each.size for each in self.segments)


class LocalHost(ProcessHost):
    def __init__(self, run: LocalRun, task: LocalTask, scratch: str, attempt: int = 0) -> None:
        super().__init__(run.spec, task.phase, task.number, run.shared, task.failures)
        self.task, self.attempt, self.scratch = task, attempt, scratch
        self.links, self.compression = run.links, run.compression
        is_rare_codec = bool(run.compression and not CODECS[run.compression].hadoop_class)
        self.omits_empty_part |= is_rare_codec or "-lazyOutput" in run.spec.streaming
        self.channel = Channel()
        # The folder is inside staging, so that committing copies nothing from disk to disk.
        self.attempt_folder = os.path.join(run.staging, f"_attempt-{task.phase}-{task.number}")
        if run.spec.options.resumes_files:  # What an attempt has finished outlasts its failure.
            self.attempt_folder = run.staging
        self._run = run
        self._segments: list[list[Segment]] = []
        self._bytes_read, self._next_report = 0, 0.0

    @property
    def variables(self) -> dict[str, str]:
        """The variables that Hadoop would set, for the user's code. The trial import gets none."""
        if not self._run.job_id:
            return {}
        name = f"{self._run.job_id.removeprefix('job_')}_{self.phase[0]}_{self.number:06d}"
        first = next(iter(self.task.pieces), None)
        return {
            "mapreduce_job_id": self._run.job_id,
            "mapreduce_job_name": self._run.job_name,
            "mapreduce_job_reduces": str(self.spec.shuffle.reducers),
            "mapreduce_task_id": f"task_{name}",
            "mapreduce_task_attempt_id": f"attempt_{name}_{self.attempt}",
            "mapreduce_task_ismap": str(self.phase == "map").lower(),
            "mapreduce_task_partition": str(self.number),
            **(input_variables(first, self.uri_of(first)) if first else {}),
        }

    def uri_of(self, piece: Piece) -> str:
        return self._run.origin + piece.path if piece.path.startswith("/") else piece.path

    def pieces(self) -> Sequence[Piece]:
        return self.task.pieces

    def sorted_blocks(self) -> Iterator[bytes]:
        spec, segments = self.spec, list(self.task.segments)
        return merged_blocks(spec.shuffle, spec.buffer_bytes, segments, self.scratch, self.advance)

    def open(self, piece: Piece) -> AbstractContextManager[BinaryIO]:
        return self._run.open_piece(piece)

    @contextmanager
    def shuffle(self) -> Iterator[Write]:
        spiller = Spiller(self.spec.shuffle, self.spec.buffer_bytes, self.scratch, self.number)
        yield spiller.write
        spiller.spill()
        self._segments = spiller.segments

    def advance(self, size: int) -> None:
        self._bytes_read += size
        if time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + 0.1
            self.channel.send(self._bytes_read)

    def finish_split(self, piece: Piece, tally: Tally) -> None:
        super().finish_split(piece, tally)
        # The next attempt would begin after this split, so the next split has all its retries.
        self.may_be_retried = bool(self.spec.options.retries)

    def commit(self, outcome: Outcome) -> None:
        """Send the outcome to the driver, which then calls `settle_files`."""
        self.channel.send(outcome._replace(result=outcome.result or self._segments))

    def settle_files(self, has_succeeded: bool) -> None:
        """In the driver, move the attempt's files into the staging folder, or remove them."""
        if self.attempt_folder == self._run.staging:
            return
        if not has_succeeded:
            shutil.rmtree(self.attempt_folder, ignore_errors=True)
        elif os.path.exists(self.attempt_folder):
            merge_folder(self.attempt_folder, self._run.staging)
