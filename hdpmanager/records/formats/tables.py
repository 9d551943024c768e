"""What the writers of formats with columns share."""

from __future__ import annotations

import pickle
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Writing
from hdpmanager.records.lines import MB
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.values import brief

Row = dict[str, Any]
SAME_COLUMNS = "Give every record the same columns and types, or name them:"


class TableWriter(PartWriter):
    def __init__(self, columns: Sequence[str] | None, how_to_name: str) -> None:
        self._columns = columns
        self._how_to_name = how_to_name

    def emit(self, key: Any, value: Any) -> None:
        self.consume([(key, value)])

    def consume(self, records: Iterable[Any]) -> None:
        for record in records:
            self.add(record if type(record) is dict else self._as_row(record))
            self.records += 1

    def add(self, row: Row) -> None:
        raise NotImplementedError

    def _as_row(self, record: Any) -> Row:
        if isinstance(record, Mapping):
            return dict(record)
        fields = record if isinstance(record, (tuple, list)) else (record,)
        columns = self._columns or getattr(record, "_fields", None)
        if columns is None:
            raise RecordError(
                f"{brief(record)} has no names for its columns. Yield a dict, or name them: "
                f"{self._how_to_name}."
            )
        if len(fields) != len(columns):
            raise RecordError(
                f"{brief(record)} has {len(fields)} fields, but the columns are {list(columns)}"
            )
        return dict(zip(columns, fields))


class BatchWriter(TableWriter):
    """Writes rows in batches. Rows wait pickled, so they cannot change and their size is known."""

    def __init__(self, columns: Sequence[str] | None, how_to_name: str, writing: Writing) -> None:
        super().__init__(columns, how_to_name)
        self._waiting: list[bytes] = []
        self._size = 0
        self._capacity = min(writing.buffer_bytes // 10, 8 * MB)  # unpickled rows are far larger

    def add(self, row: Row) -> None:
        self._waiting.append(pickled_row(row))
        self._size += len(self._waiting[-1])
        if self._size > self._capacity:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self.write_rows(list(map(pickle.loads, self._waiting)))
            self._waiting, self._size = [], 0

    def write_rows(self, rows: list[Row]) -> None:
        raise NotImplementedError


def column_names(rows: Iterable[Row]) -> list[str]:
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    if not names or not all(isinstance(name, str) for name in names):
        raise RecordError(f"a table needs columns whose names are text, not {brief(names)}")
    return names


def refuse_extra(rows: Iterable[Row], columns: Collection[str], advice: str) -> None:
    for name in dict.fromkeys(chain.from_iterable(rows)):
        if name not in columns:
            raise RecordError(f"the column {name!r} is not among {list(columns)}. {advice}")


def pickled_row(row: Any) -> bytes:
    """Pickle a row, so that later changes to the object do not affect it."""
    try:
        return pickle.dumps(row)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise RecordError(f"a table cannot hold {brief(row)}: {error}") from None
