"""Sinks, which take the records that user code gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.values import brief, is_table


class Sink:
    """Takes records from a class (`consume`) or a function (`emit`). Later edits do not count."""

    #: If true, the sink has `add_table`.
    takes_tables = False

    def emit(self, key: Any, value: Any) -> None:
        """Take one pair. A subclass overrides either this or `emitter`."""
        self.emitter()(key, value)

    def consume(self, records: Iterable[Any]) -> None:
        emit = self.emit
        for record in records:
            if not isinstance(record, tuple) or len(record) != 2:
                raise not_a_pair(record)
            emit(*record)

    def emitter(self) -> Callable[[Any, Any], None]:
        """Return the `emit` function to use for the next few records."""
        return self.emit

    def add_table(self, table: Any) -> None:
        """Take the rows of an Arrow table, which nothing will change any more."""
        raise NotImplementedError

    def consume_mixed(self, items: Iterable[Any]) -> None:
        """Take records, among which may be Arrow tables if the sink `takes_tables`."""
        for kind, alike in groupby(items, type):
            if is_table(kind):
                for table in alike:
                    self.add_table(table)
            else:
                self.consume(alike)

    def close(self) -> None:
        pass


def not_a_pair(record: Any) -> RecordError:
    if isinstance(record, tuple) and len(record) > 2:
        advice = "Put the other fields in a tuple: yield key, (a, b)"
    elif isinstance(record, Iterable) and not isinstance(record, (str, bytes, dict, tuple)):
        advice = "A pair is a tuple: yield key, value. For many pairs, write: yield from pairs"
    else:
        advice = "The job needs a mapper that does: yield key, value"
    return RecordError(
        f"what goes to a reducer must be exactly a key and a value, not {brief(record)}. {advice}"
    )


class PartWriter(Sink):
    """Writes records in a format. If it gets no records, it writes nothing.

    `close` ends a part. Records that come after it begin another.
    """

    #: This counts the records that have been written.
    records = 0
    #: This describes the current part's columns, if the writer had to infer them from the records.
    inferred_columns: str | None = None
    #: If this is set, a writer whose columns prove too narrow ends its part, calls it, and goes on.
    next_part: Callable[[], None] | None = None
