"""The host of a task under Hadoop Streaming."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from hdpmanager import globs
from hdpmanager.errors import RecordError
from hdpmanager.records.lines import Write, read_chunks, with_lf
from hdpmanager.records.splits import Piece, PieceSplit, Split
from hdpmanager.records.streams import chunks_of
from hdpmanager.worker.host import SharedInputs, input_variables
from hdpmanager.worker.hosts.channel import Channel
from hdpmanager.worker.hosts.process import ProcessHost
from hdpmanager.worker.hosts.streaming import pipes, stderr_lines
from hdpmanager.worker.outcome import MAX_COUNTER_GROUP, MAX_COUNTER_NAME, Outcome
from hdpmanager.worker.spec import Spec

if TYPE_CHECKING:
    from hdpmanager.worker.hosts.streaming.shell import HadoopShell

_FILES_FOR_ONE_CALL = 200


class StreamingRun(NamedTuple):
    """Holds what all tasks of one job under Streaming are given. It travels as a pickle."""

    spec: Spec
    #: A map task finds which input its lines belong to by these globs, one for each input.
    patterns: Sequence[str]
    links: Mapping[str, str] = {}
    shared: SharedInputs = SharedInputs()
    #: The file system of the paths that name none.
    origin: str = "file://"
    #: The driver's ``hadoop fs`` command. An exported job has no driver, and so has none.
    hadoop_fs: tuple[str, ...] = ()
    #: The folder on the cluster's file system in which a failing task on YARN leaves its outcome.
    failures_folder: str | None = None
    #: No glob stands for the files that `where` has chosen, so each is listed with its input.
    chosen: Mapping[str, int] = {}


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
        if not run.hadoop_fs:
            self.lacks_folder = "needs the driver. Run the job with hdpmanager."
        #: This count grows while Hadoop's shell is at work, which shows that the task is alive.
        self.shell_steps = 0
        self._run, self._source, self._target = run, source, target
        self._is_on_local_runner = os.environ.get("mapreduce_job_id", "").startswith("job_local")
        self.may_be_retried &= not self._is_on_local_runner
        self._started = time.monotonic()
        self._copies: dict[Piece, str] = {}
        self._copying = Lock()
        # The manifest is read first, since the user's modules may ask for the input's name.
        is_manifest = self.input_uri.endswith(pipes.MANIFEST_SUFFIX)
        self._listed = pipes.read_manifest(source.read()) if is_manifest else None
        if self._listed:
            os.environ.update(input_variables(self._listed[0], self._uri(self._listed[0])))

    @cached_property
    def _shell(self) -> HadoopShell:
        from hdpmanager.worker.hosts.streaming.shell import HadoopShell

        def note_step() -> None:
            self.shell_steps += 1

        return HadoopShell(self._run.hadoop_fs, self.scratch, note_step)

    def _uri(self, piece: Piece) -> str:
        return piece.path if globs.split_origin(piece.path)[0] else self._run.origin + piece.path

    def _local_path(self, piece: Piece) -> str | None:
        origin, path = globs.split_origin(self._uri(piece))
        return path if origin == "file://" else self._copies.get(piece)

    def _streams(self, pieces: Sequence[Piece]) -> Iterator[BinaryIO]:
        return self._shell.read([(self._uri(piece), piece.file_size) for piece in pieces])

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
            uri = self.input_uri
            yield pipes.PipedSplit(self.spec, piece, self._source, lambda: self._shell.top_of(uri))
            return
        os.environ.update(input_variables(piece, self._uri(piece)))
        if piece not in self._remote:
            with self.open(piece) as file:
                yield PieceSplit(piece, file)
            return
        yield PieceSplit(piece, next(self._remote_streams))
        self._remote.remove(piece)
        if not self._remote:
            next(self._remote_streams, None)  # Reading to the end checks that no file has grown.

    @cached_property
    def _remote(self) -> list[Piece]:
        """The listed pieces that are still to come from the cluster. One JVM reads them all."""
        return [each for each in self._listed or () if not self._uri(each).startswith("file:")]

    @cached_property
    def _remote_streams(self) -> Iterator[BinaryIO]:
        return self._streams(self._remote)

    def sorted_blocks(self) -> Iterator[bytes]:
        return map(with_lf, read_chunks(self._source.read))

    def open(self, piece: Piece) -> BinaryIO:
        self._copy([piece])
        return open(self._local_path(piece) or "", "rb")

    def side_records(self, name: str, warn: Callable[[str], None]) -> Iterator[Any]:
        self._copy(self.shared.side_files[name])
        return super().side_records(name, warn)

    def _copy(self, pieces: Sequence[Piece]) -> None:
        """Copy the cluster's files to this node, once for all the mappers of this task."""
        with self._copying:
            missing = [piece for piece in pieces if not self._local_path(piece)]
            for start in range(0, len(missing), _FILES_FOR_ONE_CALL):
                some = missing[start : start + _FILES_FOR_ONE_CALL]
                for stream, piece in zip(self._streams(some), some):
                    path = f"{self.scratch}/_hdpmanager_{os.urandom(6).hex()}"
                    with open(path, "xb") as copy:
                        copy.writelines(chunks_of(stream.read))
                    self._copies[piece] = path

    def shuffle(self) -> AbstractContextManager[Write]:
        return nullcontext(self._target.write)

    @contextmanager
    def main_part(self) -> Iterator[Write]:
        with super().main_part() if pipes.writes_own_parts(self.spec) else self.shuffle() as write:
            yield write

    def fit_counter(self, group: str, name: str) -> tuple[str, str]:
        if not self._run.hadoop_fs:
            return group, name
        return group[:MAX_COUNTER_GROUP] or "-", name[:MAX_COUNTER_NAME] or "-"

    def commit(self, outcome: Outcome) -> None:
        """Hand the files to Hadoop, which keeps them if the supervisor then exits with 0."""
        if not outcome.failure:
            self._target.flush()
            has_output = os.path.exists(self.attempt_folder)
            if self._needs_outcome_file(outcome):
                name = f"{stderr_lines.OUTCOME_FILE}{self.phase}-{self.number:05d}"
                with self.create(name) as file:
                    file.write(stderr_lines.outcome_line(outcome).encode())
            if os.path.exists(self.attempt_folder):
                with nullcontext() if has_output else suppress(OSError, RecordError):
                    self._shell.publish(self.attempt_folder)
        self.channel.send(outcome)

    def _needs_outcome_file(self, outcome: Outcome) -> bool:
        """Tell whether a file with the outcome is worth a JVM. Hadoop's local runner needs none."""
        if not self._run.hadoop_fs or self._is_on_local_runner:
            return False
        tally = outcome.tally
        is_long = time.monotonic() - self._started > stderr_lines.LONG_TASK_SECONDS
        has_skipped = self.spec.keeps_skipped and tally.skipped_examples
        has_table = tally.columns or tally.partition_types
        return bool(has_skipped or tally.warnings or has_table or (is_long and tally.loads))
