"""The host of a task under Hadoop Streaming."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import BinaryIO, NamedTuple

from hdpmanager import globs
from hdpmanager.errors import RecordError
from hdpmanager.records.lines import Write, read_chunks, with_lf
from hdpmanager.records.splits import FileSplit, Piece, PieceSplit, Split
from hdpmanager.worker.host import SharedInputs, input_variables
from hdpmanager.worker.hosts.channel import Channel, Status
from hdpmanager.worker.hosts.process import ProcessHost
from hdpmanager.worker.hosts.streaming import pipes, stderr_lines
from hdpmanager.worker.hosts.streaming.files import ClusterFiles, Reach
from hdpmanager.worker.outcome import MAX_COUNTER_GROUP, MAX_COUNTER_NAME, Failure, Outcome
from hdpmanager.worker.spec import Spec

_SECONDS_BETWEEN_REPORTS = 5
_COPIED_WHOLE = (
    "tasks copied whole files to read a part of each, which is slow. Give them Python 3.10 or "
    "newer on the driver's platform, or set split=False. hdfs-native failed: "
)


class StreamingRun(NamedTuple):
    """Holds what all tasks of one job under Streaming are given. It travels as a pickle."""

    spec: Spec
    #: A map task finds which input its lines belong to by these globs, one for each input.
    patterns: Sequence[str]
    links: Mapping[str, str] = {}
    shared: SharedInputs = SharedInputs()
    reach: Reach = Reach()
    #: The folder on the cluster's file system in which a failing task on YARN leaves its outcome.
    failures_folder: str | None = None
    #: No glob stands for the files that `where` has chosen, so each is listed with its input.
    chosen: Mapping[str, int] = {}

    @property
    def has_driver(self) -> bool:
        """An exported job has none."""
        return bool(self.reach.hadoop_fs)


class StreamingHost(ProcessHost):
    shares_folder = True  # Hadoop's local runner starts all tasks in one folder.

    def __init__(
        self, run: StreamingRun, phase: str, channel: Channel, source: BinaryIO, target: BinaryIO
    ) -> None:
        number = int(os.environ.get("mapreduce_task_partition", "0"))
        attempt = int(os.environ.get("mapreduce_task_attempt_id", "0").rpartition("_")[2])
        # After a restart of the application master, attempts count on from the next thousand.
        super().__init__(run.spec, phase, number, run.shared, attempt % 1000)
        self.channel, self.links, self.scratch = channel, run.links, os.getcwd()
        # The tasks of Hadoop's local runner share a folder.
        self.attempt_folder = f"{self.scratch}/_hdpmanager_{os.urandom(6).hex()}/output"
        if not run.has_driver:
            self.lacks_folder = "needs the driver. Run the job with hdpmanager."
        self.files = ClusterFiles(run.reach, self.scratch)
        self._run, self._source, self._target = run, source, target
        self._is_on_local_runner = os.environ.get("mapreduce_job_id", "").startswith("job_local")
        self.may_be_retried &= not self._is_on_local_runner
        self._started = time.monotonic()
        # The manifest is read first, since the user's modules may ask for the input's name.
        is_manifest = self.input_uri.removesuffix(".gz").endswith(pipes.MANIFEST)
        self._listed = pipes.read_manifest(source.read()) if is_manifest else None
        if self._listed:
            os.environ.update(input_variables(self._listed[0], self.uri_of(self._listed[0])))
        self._unread = list(self._listed or ())
        #: One JVM sends the files that are `_coming`, one after another.
        self._coming: list[Piece] = []
        self._streams: Iterator[tuple[BinaryIO, Piece]] = iter(())
        self._bytes_read, self._next_report = 0, 0.0

    def uri_of(self, piece: Piece) -> str:
        return self.files.uri(piece.path)

    def pieces(self) -> Sequence[Piece]:
        if self._listed is not None:
            return self._listed
        if self.input_uri.endswith(globs.FOLDER_SUFFIX):
            return []
        index, path = pipes.find_input(
            self.spec, self._run.patterns, self._run.chosen, self.input_uri
        )
        start = int(os.environ.get("mapreduce_map_input_start", "0"))
        length = int(os.environ.get("mapreduce_map_input_length", "0"))
        return [Piece(index, path, start, start + length, 0)]

    @contextmanager
    def split(self, piece: Piece) -> Iterator[Split]:
        if self._listed is None:
            yield self._piped_split(piece)
            return
        os.environ.update(input_variables(piece, self.uri_of(piece)))
        file = None if piece in self._coming[:1] else self.files.open_directly(piece)
        if file or not piece.is_whole:
            with file or self.open(piece) as opened:
                yield FileSplit(piece, opened, self.advance, self.open)
        else:
            yield from self._split_from_shell(piece)
        self._unread.remove(piece)

    def _piped_split(self, piece: Piece) -> Split:
        uri = self.input_uri
        if uri.endswith(".bz2") and self._run.has_driver and not piece.start:
            pipes.refuse_truncated(self.files.ending(uri, pipes.END_BYTES))
        return pipes.PipedSplit(self.spec, piece, self._source, lambda: self.files.top_of(uri))

    def _split_from_shell(self, piece: Piece) -> Iterator[Split]:
        if piece not in self._coming[:1]:
            self._coming = [p for p in self._unread if p.is_whole and self.files.needs_shell(p)]
            self._streams = self.files.streams(list(self._coming))
        stream, streamed = next(self._streams)
        assert streamed == self._coming.pop(0) == piece
        yield PieceSplit(piece, stream)
        self.advance(piece.file_size)
        if not self._coming:
            next(self._streams, None)  # Reading to the end checks that no file has grown.

    def advance(self, size: int) -> None:
        """Show progress in the task's status. Hadoop's own figure knows only the manifest."""
        self._bytes_read += size
        if self._last_status is None and time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            total = sum(piece.end - piece.start for piece in self._listed or ())
            self.channel.send(Status(f"has read {100 * self._bytes_read // max(total, 1)}%"))

    def sorted_blocks(self) -> Iterator[bytes]:
        return map(with_lf, read_chunks(self._source.read))

    def open(self, piece: Piece) -> BinaryIO:
        sides = (each for each in self.shared.side_files.values() if piece in each)
        return self.files.open(piece, next(sides, ()) if self.files.needs_shell(piece) else ())

    def shuffle(self) -> AbstractContextManager[Write]:
        return nullcontext(self._target.write)

    @contextmanager
    def main_part(self) -> Iterator[Write]:
        with super().main_part() if pipes.writes_own_parts(self.spec) else self.shuffle() as write:
            yield write

    def fit_counter(self, group: str, name: str) -> tuple[str, str]:
        if not self._run.has_driver:
            return group, name
        return group[:MAX_COUNTER_GROUP] or "-", name[:MAX_COUNTER_NAME] or "-"

    def commit(self, outcome: Outcome) -> None:
        """Hand the files to Hadoop, which keeps them if the supervisor then exits with 0."""
        if not outcome.failure:
            self._target.flush()
            has_output = os.path.exists(self.attempt_folder)
            if self.files.problem and not all(piece.is_whole for piece in self._listed or ()):
                outcome.tally.add_warning(Failure(_COPIED_WHOLE + self.files.problem))
            if self._needs_outcome_file(outcome):
                name = f"{stderr_lines.OUTCOMES_FOLDER}/{self.phase}-{self.number:05d}"
                with self.create(name) as file:
                    file.write(f"{stderr_lines.outcome_line(outcome)}\n".encode())
            if os.path.exists(self.attempt_folder):
                target = os.environ["mapreduce_task_output_dir"]
                with nullcontext() if has_output else suppress(OSError, RecordError):
                    self.files.publish(self.attempt_folder, target)
            outcome.tally.shell_calls = self.files.shell_calls
        self.channel.send(outcome)

    def _needs_outcome_file(self, outcome: Outcome) -> bool:
        """Tell whether a file with the outcome is worth its cost. The local runner needs none."""
        if not self._run.has_driver or self._is_on_local_runner:
            return False
        tally = outcome.tally
        is_long = time.monotonic() - self._started > stderr_lines.LONG_TASK_SECONDS
        has_skipped = self.spec.keeps_skipped and tally.skipped_examples
        has_table = tally.columns or tally.partition_types
        return bool(has_skipped or tally.warnings or has_table or (is_long and tally.loads))
