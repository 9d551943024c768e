"""The kind for mrjob's jobs. Tasks write mrjob's lines, so Streaming's options act as there."""

from __future__ import annotations

import io
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import simplejson

from hdpmanager import core
from hdpmanager.compat.mrjob import bulk, this_task
from hdpmanager.compat.mrjob.grouping import LinesByKey
from hdpmanager.compat.mrjob.job import MRJob
from hdpmanager.compat.mrjob.kept_state import warning_of_kept_state
from hdpmanager.compat.streaming.lines import (
    input_blocks,
    to_output,
    with_streamings_shuffle,
)
from hdpmanager.compat.streaming.programs import pipe
from hdpmanager.core.encoding import Encoding
from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.lines import (
    BLOCK_BYTES,
    Write,
    read_chunks,
    with_lf,
)
from hdpmanager.records.position import Position
from hdpmanager.records.sinks import Sink
from hdpmanager.records.splits import PieceSplit, Split
from hdpmanager.worker.command import Command
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.loops.destinations import counted
from hdpmanager.worker.spec import Spec

# Status 1 only says that grep has found nothing.
_FILTER = ["sh", "-c", 'sh -c "$0" || [ $? = 1 ]']


class Steps(PythonKind):
    """Runs one step of an ``MRJob``.

    The spec's mapper is the job's class, and its `conf` holds the job's arguments, the step's
    number and the class's attributes.
    """

    name = "mrjob"
    has_streamings_lines = True
    reduces_nothing = True

    def adapt(self, spec: Spec) -> Spec:
        spec = with_streamings_shuffle(super().adapt(spec))
        return spec._replace(shuffle=spec.shuffle._replace(as_one_process=True))

    def map_sink(self, context: Context, write: Write) -> Sink:
        is_last = not context.spec.shuffle.reducers
        return _MapperOutput(context, to_output(context, write) if is_last else write)

    def map_split(
        self, context: Context, split: Split, sink: Sink, form: RecordFormat | None = None
    ) -> None:
        assert isinstance(sink, _MapperOutput)
        context.position = Position(split.path, split.start)
        context.host.input_uri = re.sub("^file:/+", "file:///", context.host.input_uri)
        substep = _Substep(context, "mapper")
        if substep.step["mapper_raw"]:
            assert isinstance(split, PieceSplit)
            substep.map_file(split, sink.write)
        else:
            substep.run(_reported(split, input_blocks(context, split)), sink.write)
        context.tally.input_records += context.position.records

    def _reduce(self, context: Context, blocks: Iterable[bytes], write: Write) -> None:
        _Substep(context, "reducer").run(blocks, to_output(context, write))


def _reported(split: Split, blocks: Iterable[bytes]) -> Iterator[bytes]:
    for block in blocks:
        split.report_progress()
        yield block


def _refuse_lone_cr(block: bytes) -> None:
    if b"\r" in block and (found := re.search(rb".{0,60}\r(?!\n).{0,60}", block)):
        raise RecordError(
            f"the protocol wrote a CR inside a line, where Streaming would cut the record in two: "
            f"{found[0]!r}. Strip it, or use JSONProtocol."
        )


class _NoOutput(io.RawIOBase):
    def write(self, data: Any) -> int:
        raise RecordError("a task cannot write to self.stdout here. Yield the records.")


class _Substep:
    """Runs a mapper, combiner or reducer on its own instance of the job's class."""

    def __init__(self, context: Context, role: str) -> None:
        this_task.context = self._context = context
        self._role = role
        arguments, self._number, attributes = context.load(context.spec.conf)
        job_class = context.load(context.spec.inputs[0].mapper)
        if role != "combiner":  # a combiner shares the mapper's process
            for name, value in attributes.items():
                setattr(job_class, name, value)
        self._job: MRJob = job_class(arguments)
        self._job.stdout = _NoOutput()
        self.step = self._job._steps[self._number]

    def run(self, blocks: Iterable[bytes], write: Write) -> None:
        context, role = self._context, self._role
        command, pre_filter = self.step[f"{role}_cmd"], self.step[f"{role}_pre_filter"]
        if command or not self._job._runs(self._number, role):
            words = shlex.split(command) if isinstance(command, str) else command
            pipe(context, Command(words) if words else None, self._counted(blocks), write)
        elif pre_filter:
            with tempfile.TemporaryFile(dir=".") as passed:
                text = pre_filter if isinstance(pre_filter, str) else shlex.join(pre_filter)
                pipe(context, Command([*_FILTER, text]), self._counted(blocks), passed.write)
                passed.seek(0)
                self._read(read_chunks(passed.read), self._unnumbered, write)
        else:
            self._read(self._watched(blocks), context.position.enter, write)

    def _counted(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self._context.position.records += block.count(b"\n")
            yield block

    def _watched(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        position = self._context.position
        for block in position.watching(self._counted(blocks)):
            self._context.note_progress()
            yield block
            position.leave()

    def _unnumbered(self, lines: list[Any]) -> Iterator[Any]:
        return self._context.position.enter(lines, numbers=[None] * len(lines))  # type: ignore[list-item]

    def _read(self, blocks: Iterable[bytes], enter: bulk.Enter, write: Write) -> None:
        read = self._job.pick_protocols(self._number, self._role)[0]
        pairs_in = bulk.read_lines if self._role == "mapper" else bulk.read_sorted
        self._call(chain.from_iterable(pairs_in(read, block, enter) for block in blocks), write)

    def map_file(self, split: PieceSplit, write: Write) -> None:
        """Call ``mapper_raw`` with a local path to the file as it is stored, and with its URI."""
        uri = self._context.host.input_uri
        self._context.position.records = 1
        with tempfile.TemporaryDirectory(dir=".") as folder:
            path = split.piece.path
            if not uri.startswith("file:"):
                path = os.path.abspath(os.path.join(folder, os.path.basename(path)))
                with open(path, "wb") as copy:
                    shutil.copyfileobj(split.stored, copy)
            self._call([(path, uri.removeprefix("file://"))], write)

    def _call(self, pairs: Iterable[tuple[Any, Any]], write: Write) -> None:
        def flush() -> None:
            if block := lines.take():
                _refuse_lone_cr(block)
                write(with_lf(block))

        encode = self._job.pick_protocols(self._number, self._role)[1]
        encoding = bulk.encoding_for(encode)
        lines = core.LineCollector(encoding or Encoding(bytes, bytes, bytes), BLOCK_BYTES, flush)
        try:
            with warning_of_kept_state(self._context, self._job, self._number, self._role):
                results = self._job._output_pairs(self._number, self._role, pairs)
                lines.consume(
                    results if encoding else (encode(key, value) for key, value in results)
                )
        except Exception:
            for key in self._job._current_key:
                self._context.key = simplejson.dumps(
                    key, default=repr, skipkeys=True, allow_nan=True, encoding=None
                )
            raise
        flush()


class _MapperOutput(Sink):
    """Passes each line once through any combiner, which may thus change keys and types."""

    def __init__(self, context: Context, write: Write) -> None:
        self._context = context
        self._write = write
        self._has_combiner = _Substep(context, "combiner").step.has("combiner")
        self._lines = LinesByKey()

    def write(self, block: bytes) -> None:
        if not self._has_combiner:
            self._write(block)
            return
        self._lines.add(block)
        if self._lines.size > self._context.spec.buffer_bytes:
            self.close()

    def close(self) -> None:
        context = self._context
        if not self._lines.size:
            return
        blocks = self._lines.take(context.spec.options.sort_values)
        mappers_position, context.position, context.phase = context.position, Position(), "combine"
        _Substep(context, "combiner").run(blocks, counted(context, self._write, "combine_output"))
        context.tally.combine_input += context.position.records
        context.position, context.phase = mappers_position, "map"
