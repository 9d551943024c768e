"""The record loop of a `BatchMapper`."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Batches
from hdpmanager.records.sinks import Sink
from hdpmanager.records.splits import Split
from hdpmanager.records.values import brief
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.batching import BadRecord, Gathered, gather
from hdpmanager.worker.loops.mapping import HeldRecords, end_split, skip
from hdpmanager.worker.loops.step import Step

#: Unless `batch_size` says otherwise, a list or a table has at most so many records.
_LIST_RECORDS, _TABLE_RECORDS = 1024, 2**20
_USE_LISTS = 'Or take the records as they are, with batch_format = "list".'


class BatchLoop:
    def __init__(self, context: Context, step: Step, sink: Sink) -> None:
        assert step.batching
        self._context, self._step, self._sink = context, step, sink
        self._size, self._format = step.batching
        self._reader = context.position
        self._held = HeldRecords(context, sink) if context.spec.options.max_errors else None

    def run(self, split: Split, batches: Batches) -> None:
        context, usual = self._context, _LIST_RECORDS if self._format == "list" else _TABLE_RECORDS
        most_bytes = math.inf if self._size else context.spec.table_bytes
        for batch in gather(batches, self._reader, self._size or usual, most_bytes):
            if isinstance(batch, BadRecord):
                context.position = batch.position
                self._skip(batch.error)
            elif self._held:
                self._map_or_skip(batch, self._held)
            else:
                with self._blaming(batch):
                    self._step.map([self._as_given(batch)], self._sink)
            del batch  # Or two batches would be in memory while the next is read.
            context.note_progress()
            split.report_progress()
        end_split(context, self._step, self._sink, None)

    @contextmanager
    def _blaming(self, batch: Gathered) -> Iterator[None]:
        """Let an error name the batch. Finding its position is too slow to do for each one."""
        try:
            yield
            self._context.raise_if_broken()
        except BaseException:
            self._context.position = batch.position()
            raise

    def _map_or_skip(self, batch: Gathered, held: HeldRecords) -> None:
        """Map a batch. If it fails, undo it and try each half, down to single records."""
        context = self._context
        counters = {group: dict(names) for group, names in context.tally.counters.items()}
        context.holds_writes = True
        try:
            self._step.map([self._as_given(batch)], held)
        except Exception as error:
            held.records.clear()
            context.tally.counters = counters
            context.named_outputs().drop()
            with self._blaming(batch):
                context.raise_if_broken()
            if batch.size == 1:
                context.position = batch.position()
                self._skip(error)
                return
        else:
            with self._blaming(batch):
                self._sink.consume_mixed(held.taken())
                context.commit_writes()
            return
        finally:
            context.holds_writes = False
        for half in batch.split_at(batch.size // 2):
            self._map_or_skip(half, held)

    def _skip(self, error: Exception) -> None:
        if not (self._held and skip(self._context, self._step, error)):
            raise error
        self._context.position = self._reader

    def _as_given(self, batch: Gathered) -> Any:
        """Return the batch in the mapper's format. What the mapper does to it must not last."""
        parts = [each.records for each in batch.stretches]
        if not isinstance(parts[0], list):
            return _from_tables(parts, self._format)
        records = list(chain.from_iterable(parts))
        if self._held and self._format != "arrow":
            records = list(map(self._held.snapshot, records))
        return records if self._format == "list" else self._from_rows(records)

    def _from_rows(self, rows: list[Any]) -> Any:
        from hdpmanager.records.formats.arrow import columns, frames

        for row in rows:
            if not isinstance(row, dict):
                raise RecordError(
                    f'batch_format = "{self._format}" needs records that are dicts, not '
                    f"{brief(row)}. Read a format with columns. {_USE_LISTS}"
                )
        types = self._reader.types
        if self._format == "pandas":
            return frames.frame_of_rows(rows, types)
        return columns.table_of(rows, types, f"Give the column one type. {_USE_LISTS}")


def _from_tables(tables: list[Any], batch_format: str) -> Any:
    from hdpmanager.records.formats.arrow import frames
    from hdpmanager.records.formats.arrow.values import ARROW

    table = ARROW.load().concat_tables(tables) if len(tables) > 1 else tables[0]
    return table if batch_format == "arrow" else frames.frame_of_table(table)
