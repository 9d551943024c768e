"""The kind for jobs whose mappers and reducers are programs."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import Any

from hdpmanager.compat.streaming.aggregate import Aggregate, aggregated
from hdpmanager.compat.streaming.lines import (
    from_combiner,
    input_blocks,
    reducers_pairs,
    to_output,
    to_shuffle,
    with_streamings_shuffle,
)
from hdpmanager.compat.streaming.programs import pipe
from hdpmanager.options.streaming import OUTPUT_SEPARATOR, REDUCE_INPUT_SEPARATOR
from hdpmanager.records.lines import Write, join_lines, read_chunks
from hdpmanager.records.position import Position
from hdpmanager.records.splits import Split
from hdpmanager.worker.command import Command
from hdpmanager.worker.context import Context
from hdpmanager.worker.hosts.local.spills import cost_of_sorting
from hdpmanager.worker.kinds.base import Kind, with_raw_lines
from hdpmanager.worker.loops.destinations import counted
from hdpmanager.worker.spec import Spec


class Commands(Kind):
    name = "commands"
    has_streamings_lines = True

    def claims(self, role: str, job_code: Any) -> bool:
        return isinstance(job_code, Command)

    def adapt(self, spec: Spec) -> Spec:
        spec = with_raw_lines(super().adapt(spec))
        if spec.reducer is None or isinstance(spec.reducer, Aggregate):
            spec = _with_no_reduce_pipe(spec)
        return with_streamings_shuffle(spec)

    def run_map(self, context: Context, splits: Iterable[Split], write: Write) -> None:
        spec = context.spec
        write = to_shuffle(spec, write) if spec.shuffle.reducers else to_output(context, write)
        combiner = None
        if spec.combiner:
            combiner = CombiningCommand(context, from_combiner(spec, write))
            write = to_shuffle(spec, combiner.write)
        for number, split in enumerate(splits):
            if number and context.host.has_leftovers():
                context.start_afresh()
            context.position = Position(split.path, split.start)
            mapper = spec.inputs[split.input_index].mapper
            pipe(context, mapper, counted_input(context, split), write)
        if combiner:
            combiner.close()

    def _reduce(self, context: Context, blocks: Iterable[bytes], write: Write) -> None:
        reducer = context.spec.reducer
        if isinstance(reducer, Aggregate):
            reducer, blocks = None, aggregated(context, blocks)
        elif reducer is None:
            blocks = _as_identity_writes(context, blocks)
        write = to_output(context, write) if reducer else counted(context, write)
        pipe(context, reducer, blocks, write)


def _with_no_reduce_pipe(spec: Spec) -> Spec:
    properties = dict(spec.options.properties)
    properties.pop(REDUCE_INPUT_SEPARATOR, None)
    return spec.with_options(spec.streaming.arguments, properties=properties)


def _as_identity_writes(context: Context, blocks: Iterable[bytes]) -> Iterable[bytes]:
    separator = context.spec.streaming.separator(OUTPUT_SEPARATOR)
    if separator == b"\t":
        return blocks
    return (
        join_lines(list(map(separator.join, reducers_pairs(context, block)))) for block in blocks
    )


def counted_input(context: Context, split: Split) -> Iterator[bytes]:
    for block in context.position.watching(input_blocks(context, split)):
        count = block.count(b"\n")
        context.tally.input_records += count
        context.position.leave(count)
        split.report_progress()
        yield block


class CombiningCommand:
    """Buffers a mapper's lines, and pipes each full buffer, sorted, through the combiner."""

    def __init__(self, context: Context, write: Write) -> None:
        self._context = context
        self._write = write
        self._order = context.spec.shuffle.order()
        self._blocks: list[bytes] = []
        self._size = 0

    def write(self, block: bytes) -> None:
        self._blocks.append(block)
        self._size += cost_of_sorting(block)
        if self._size > self._context.spec.buffer_bytes:
            self.close()

    def close(self) -> None:
        lines, self._blocks, self._size = b"".join(self._blocks), [], 0
        if lines:
            blocks = read_chunks(io.BytesIO(self._order.sorted(lines)).read)
            context = self._context
            context.phase = "combine"
            context.tally.combine_input += lines.count(b"\n")
            write = counted(context, self._write, "combine_output")
            pipe(context, context.spec.combiner, blocks, write)
            context.phase = "map"
