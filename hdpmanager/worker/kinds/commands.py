"""Tasks that are programs."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import Any

from hdpmanager.options.streaming import OUTPUT_SEPARATOR, REDUCE_INPUT_SEPARATOR
from hdpmanager.records.lines import Write, join_lines, read_chunks
from hdpmanager.records.position import Position
from hdpmanager.records.splits import Split
from hdpmanager.worker.command import Command
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.aggregate import Aggregate, aggregated
from hdpmanager.worker.kinds.base import Kind, with_raw_lines
from hdpmanager.worker.kinds.programs import pipe
from hdpmanager.worker.kinds.streaming_lines import (
    from_combiner,
    input_blocks,
    reducers_pairs,
    to_output,
    to_shuffle,
    with_streamings_shuffle,
)
from hdpmanager.worker.loops.destinations import counted
from hdpmanager.worker.protocol.settings import Settings
from hdpmanager.worker.shuffle.spills import cost_of_sorting


class Commands(Kind):
    name = "commands"
    has_streamings_lines = True

    def claims(self, role: str, task: Any) -> bool:
        return isinstance(task, Command)

    def adapt(self, settings: Settings) -> Settings:
        settings = with_raw_lines(super().adapt(settings))
        if settings.reducer is None or isinstance(settings.reducer, Aggregate):
            settings = _with_no_reduce_pipe(settings)
        return with_streamings_shuffle(settings)

    def run_map(self, context: Context, splits: Iterable[Split], write: Write) -> None:
        settings = context.settings
        write = (
            to_shuffle(settings, write) if settings.shuffle.reducers else to_output(context, write)
        )
        combiner = None
        if settings.combiner:
            combiner = CombiningCommand(context, from_combiner(settings, write))
            write = to_shuffle(settings, combiner.write)
        for split in splits:
            context.restore_surroundings()
            context.position = Position(split.path, split.start)
            mapper = settings.inputs[split.input_index].mapper
            pipe(context, mapper, counted_input(context, split), write)
        if combiner:
            combiner.close()

    def _reduce(self, context: Context, blocks: Iterable[bytes], write: Write) -> None:
        reducer = context.settings.reducer
        if isinstance(reducer, Aggregate):
            reducer, blocks = None, aggregated(context, blocks)
        elif reducer is None:
            blocks = _as_identity_writes(context, blocks)
        write = to_output(context, write) if reducer else counted(context, write)
        pipe(context, reducer, blocks, write)


def _with_no_reduce_pipe(settings: Settings) -> Settings:
    properties = dict(settings.options.properties)
    properties.pop(REDUCE_INPUT_SEPARATOR, None)
    return settings._replace(options=settings.options.replace(properties=properties))


def _as_identity_writes(context: Context, blocks: Iterable[bytes]) -> Iterable[bytes]:
    separator = context.settings.streaming.separator(OUTPUT_SEPARATOR)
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
    """Collects a mapper's lines, and passes them through the combiner in order when it is full."""

    def __init__(self, context: Context, write: Write) -> None:
        self._context = context
        self._write = write
        self._order = context.settings.shuffle.order()
        self._blocks: list[bytes] = []
        self._size = 0

    def write(self, block: bytes) -> None:
        self._blocks.append(block)
        self._size += cost_of_sorting(block)
        if self._size > self._context.settings.buffer_bytes:
            self.close()

    def close(self) -> None:
        lines, self._blocks, self._size = b"".join(self._blocks), [], 0
        if lines:
            blocks = read_chunks(io.BytesIO(self._order.sorted(lines)).read)
            context = self._context
            context.phase = "combine"
            context.tally.combine_input += lines.count(b"\n")
            write = counted(context, self._write, "combine_output")
            pipe(context, context.settings.combiner, blocks, write)
            context.phase = "map"
