"""Gathering what a format reads into the batches that a `BatchMapper` gets."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable, Iterator
from functools import partial
from operator import length_hint
from typing import Any, NamedTuple

from hdpmanager.records.formats.base import Batch, Batches, TableBatch
from hdpmanager.records.position import Position

#: Records take about so many times as much memory in Python as in a file or a pickle.
_GROWTH_IN_PYTHON = 8


class Stretch(NamedTuple):
    """Holds neighbouring records that a format has read together."""

    #: This is a list, or an Arrow table.
    records: Any
    #: This returns the position of a record by its index, to which `start` must be added.
    place: Callable[[int], Position]
    record_bytes: float
    #: Only stretches with the same value here may be joined.
    sort: object
    start: int = 0

    def cut(self, start: int, stop: int) -> Stretch:
        return self._replace(records=self.records[start:stop], start=self.start + start)


class BadRecord(NamedTuple):
    error: Exception
    position: Position


class Gathered(NamedTuple):
    """Holds one batch, and knows where each of its records stood."""

    stretches: list[Stretch]

    @property
    def size(self) -> int:
        return sum(len(each.records) for each in self.stretches)

    def position(self) -> Position:
        """Return the position of the first record, which also leads to that of the last."""
        first, last = self.stretches[0], self.stretches[-1]
        position = first.place(first.start)
        if self.size > 1:
            position.last = last.place(last.start + len(last.records) - 1)
        return position

    def split_at(self, count: int) -> tuple[Gathered, Gathered]:
        before, after = [], []
        for each in self.stretches:
            size = len(each.records)
            if count > 0:
                before.append(each.cut(0, min(count, size)))
            if count < size:
                after.append(each.cut(max(count, 0), size))
            count -= size
        return Gathered(before), Gathered(after)


def gather(
    batches: Batches, position: Position, most_records: int, most_bytes: float
) -> Iterator[Gathered | BadRecord]:
    """Yield batches within both limits. A record that cannot be read ends the batch before it."""
    waiting: list[Stretch] = []
    count, size = 0, 0.0
    for each in _stretches(batches, position):
        is_apart = isinstance(each, BadRecord) or (
            waiting and (each.sort != waiting[0].sort or size + _bytes(each) > most_bytes)
        )
        if is_apart and waiting:
            yield Gathered(waiting)
            waiting, count, size = [], 0, 0.0
        if isinstance(each, BadRecord):
            yield each
            continue
        start, end = 0, len(each.records)
        while start < end:
            stop = min(start + most_records - count, end)
            waiting.append(each.cut(start, stop))
            count, size, start = count + stop - start, size + _bytes(waiting[-1]), stop
            # Past half the limit, holding the batch while the next is read would double the memory.
            if count == most_records or size > most_bytes / 2:
                yield Gathered(waiting)
                waiting, count, size = [], 0, 0.0
    if waiting:
        yield Gathered(waiting)


def _bytes(stretch: Stretch) -> float:
    return len(stretch.records) * stretch.record_bytes


def _stretches(batches: Batches, position: Position) -> Iterator[Stretch | BadRecord]:
    for batch in batches:
        if not isinstance(batch, TableBatch):
            yield from _decoded(batch, position)
        elif rows := batch.table.num_rows:
            sort = position.unit, batch.table.schema
            yield Stretch(batch.table, batch.place, batch.table.nbytes / rows, sort)


def _decoded(batch: Batch, position: Position) -> Iterator[Stretch | BadRecord]:
    while True:
        records: list[Any] = []
        untaken: list[int] = []
        error = None
        try:
            for record in batch:
                records.append(record)
                untaken.append(position.untaken)
        except Exception as raised:
            error = raised
        frozen = position.frozen(position.untaken)
        if records:
            place = partial(_place, frozen, untaken)
            yield Stretch(records, place, _record_bytes(frozen.lines), (position.unit, None))
        if not error:
            return
        yield BadRecord(error, frozen)


def _place(block: Position, untaken: list[int], index: int) -> Position:
    return block.frozen(untaken[index])


def _record_bytes(lines: Any) -> float:
    """Estimate the memory for one record, from a few of the lines or records that were read."""
    sample = lines[:: len(lines) // 16 + 1]
    if {str, bytes}.issuperset(map(type, sample)):
        sample, size = lines, sum(map(length_hint, lines))
    else:
        try:
            size = len(pickle.dumps(sample))
        except Exception:  # A user's own format may give any object.
            size = sum(map(sys.getsizeof, sample))
    return _GROWTH_IN_PYTHON * (size / len(sample) + 8)
