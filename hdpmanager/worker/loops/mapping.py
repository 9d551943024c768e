"""The record loop of a mapper that is a class or a function."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Batch, Batches, TableBatch
from hdpmanager.records.sinks import Sink
from hdpmanager.records.splits import Split
from hdpmanager.records.values import SCALARS, brief, is_flat_tuple
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.step import Step
from hdpmanager.worker.outcome import SKIPPED_EXAMPLES
from hdpmanager.worker.usercode.tracebacks import describe_error

SKIPPED_COUNTER = "error lines"


def map_records(context: Context, split: Split, batches: Batches, step: Step, sink: Sink) -> None:
    held = HeldRecords(context, sink) if context.spec.options.max_errors else None
    for batch in batches:
        if isinstance(batch, TableBatch):  # Only a job with no mapper asks for these.
            sink.add_table(batch.table)
        elif held:
            _map_one_by_one(context, batch, step, sink, held)
        else:
            step.map(batch, sink)
        split.report_progress()
    end_split(context, step, sink, held)


def end_split(context: Context, step: Step, sink: Sink, held: HeldRecords | None) -> None:
    context.tally.input_records += context.position.records
    step.finish(sink)
    if held:
        step.pass_on(held.taken(), sink)


def _map_one_by_one(
    context: Context, batch: Batch, step: Step, sink: Sink, held: HeldRecords
) -> None:
    context.holds_writes = True
    while True:
        try:
            if not (record := list(islice(batch, 1))):
                break
            context.position.keep_as_read()
            step.map(record, held)
        except Exception as error:
            if not skip(context, step, error):
                raise
            held.records.clear()
        else:
            step.pass_on(held.taken(), sink)
            context.commit_writes()
    context.holds_writes = False


def skip(context: Context, step: Step, error: Exception) -> bool:
    """Count and keep the current record as bad, and return whether `max_errors` allows that."""
    context.raise_if_broken()
    if context.is_retried(error):
        return False
    context.named_outputs().drop()
    if context.spec.keeps_skipped:
        position = context.position
        facts = {"path": position.path, "offset": position.offset, "error": describe_error(error)}
        context.named_outputs().add_skipped({**facts, "record": position.whole_record()})
    tally = context.tally
    tally.skipped_records += 1
    context.count_freely(step.group, SKIPPED_COUNTER, 1)
    if len(tally.skipped_examples) < SKIPPED_EXAMPLES:
        tally.skipped_examples.append(context.failure(error))
    return tally.skipped_records <= context.spec.options.max_errors


class HeldRecords(Sink):
    """Keeps what one call gives, so that all of it can be dropped if the call fails."""

    def __init__(self, context: Context, sink: Sink) -> None:
        from copy import deepcopy

        self._context = context
        self._copy = deepcopy
        self.takes_tables = sink.takes_tables
        self.records: deque[Any] = deque()

    def taken(self) -> Iterator[Any]:
        """Yield and remove each record. A record that a thread adds meanwhile is not lost."""
        while self.records:
            yield self.records.popleft()

    def emit(self, key: Any, value: Any) -> None:
        self.records.append((self.snapshot(key), self.snapshot(value)))

    def consume(self, records: Iterable[Any]) -> None:
        self.records.extend(map(self.snapshot, records))

    def add_table(self, table: Any) -> None:
        self.records.append(table)

    def snapshot(self, value: Any) -> Any:
        if type(value) in SCALARS or is_flat_tuple(value):
            return value
        if type(value) is tuple:
            return tuple(map(self.snapshot, value))
        try:
            return self._copy(value)
        except Exception as error:
            with self._context.critical():  # The input is not at fault, so must not be skipped.
                raise RecordError(
                    f"under max_errors a record waits as a copy, and {brief(value)} cannot be "
                    f"copied ({error}). Convert it, as with list() or str()."
                ) from None
