"""Where a task's records go: to the shuffle, or to the output."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from hdpmanager.records.formats import make_format
from hdpmanager.records.formats.line_writer import LineWriter
from hdpmanager.records.lines import Write, join_lines
from hdpmanager.records.sinks import PartWriter, Sink
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.combining import GroupBuffer
from hdpmanager.worker.loops.part_series import PartSeries
from hdpmanager.worker.loops.step import Step


class ShuffleSink(Sink):
    """Groups records while their keys repeat. Rare keys are quicker to write directly."""

    def __init__(self, context: Context, write: Write, combiner: Step | None) -> None:
        if context.spec.shuffle.key_order:
            write = _tagging(context, write)
        write = context.guarded(write)
        self._groups = GroupBuffer(context, write, combiner)
        self._lines = LineWriter(write, context.inter.shuffle_encoding())
        self._pause_bytes = context.spec.buffer_bytes // 2
        self._group_again_at = 0

    def _current(self) -> Sink:
        self._groups.combine_early()
        if self._groups.gives_up():
            self._group_again_at = self._lines.bytes_written + self._pause_bytes
        return self._lines if self._lines.bytes_written < self._group_again_at else self._groups

    def emitter(self) -> Callable[[Any, Any], None]:
        return self._current().emitter()

    def consume(self, records: Iterable[Any]) -> None:
        self._current().consume(records)

    def close(self) -> None:
        self._lines.close()
        self._groups.close()


def _tagging(context: Context, write: Write) -> Write:
    from hdpmanager.worker.shuffle.key_order import KeyOrder

    order = KeyOrder(context.spec.shuffle, context.inter, context.host.shared.key_cuts)
    return lambda block: write(order.tagged(block))


class SampleSink(LineWriter):
    """Writes a sample of the keys, from which `sort_keys` finds where to cut them into ranges."""

    def __init__(self, context: Context, write: Write) -> None:
        from hdpmanager.worker.shuffle.key_order import KeyOrder
        from hdpmanager.worker.shuffle.sampling import KeySample

        rules = context.spec.shuffle
        self._sample, self._write_sample = KeySample(rules.sampled_ranges), write
        add = partial(self._sample.add_keys, KeyOrder(rules, context.inter))
        super().__init__(context.guarded(add), context.inter.shuffle_encoding())

    def close(self) -> None:
        super().close()
        self._write_sample(join_lines(self._sample.lines()))


def output_sink(context: Context, write: Write) -> Sink:
    """Return the sink for the main output. `write` takes it where the host makes the one part."""
    spec, form = context.spec, make_format(context.load(context.spec.output))
    if spec.options.partition_by:
        from hdpmanager.worker.loops.partitioning import PartitionSink

        return PartitionSink(context, form)
    if spec.omits_empty_parts and not context.host.lacks_folder:
        return _CountedOutput(context, PartSeries(context, form))
    return _CountedOutput(context, form.writer(context.guarded(write), spec.writing))


class _CountedOutput(Sink):
    def __init__(self, context: Context, writer: PartWriter | PartSeries) -> None:
        self._context = context
        self._writer = writer
        self.takes_tables = writer.takes_tables

    def emitter(self) -> Callable[[Any, Any], None]:
        return self._writer.emitter()

    def add_table(self, table: Any) -> None:
        self._writer.add_table(table)

    def consume(self, records: Iterable[Any]) -> None:
        self._writer.consume(records)

    def close(self) -> None:
        self._writer.close()
        self._context.tally.output_records += self._writer.records


def counted(context: Context, write: Write, stat: str = "output_records") -> Write:
    def count_and_write(block: bytes) -> None:
        vars(context.tally)[stat] += block.count(b"\n")
        write(block)

    return count_and_write
