"""Records as the rows of a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.values import brief


class RowMaker:
    """Names the fields of records. With more names than fields, it spreads those of many items."""

    def __init__(self, columns: Sequence[str] | None, how_to_name: str) -> None:
        self._columns, self._how_to_name = columns, how_to_name
        self._flattener = Flattener()

    def row(self, record: Any) -> dict[str, Any]:
        if isinstance(record, Mapping):
            return dict(record)
        fields = items_of(record)
        own_names = getattr(record, "_fields", None)
        columns = self._columns or own_names
        if own_names and set(own_names) == set(columns or ()):  # A named tuple may have any order.
            columns = own_names
        if columns is None:
            if isinstance(record, list) and record and isinstance(record[0], Mapping):
                raise RecordError("a list is one record. For many rows, write: yield from rows")
            raise RecordError(
                f"{brief(record)} has no names for its columns. Yield a dict, or name them: "
                f"{self._how_to_name}."
            )
        if len(fields) < len(columns):
            fields = self._flattener.fields(record)
        if len(fields) != len(columns):
            raise RecordError(
                f"{brief(record)} has {len(fields)} fields, but the columns are {list(columns)}"
            )
        return dict(zip(columns, fields))


class Flattener:
    """Spreads a key or a value of several items over fields. All records must have one shape."""

    def __init__(self) -> None:
        self._first: list[int] = []

    def fields(self, record: Any) -> tuple[Any, ...]:
        groups = [items_of(field) for field in items_of(record)]
        shape = list(map(len, groups))
        self._first = self._first or shape
        if shape != self._first:
            raise another_shape(record)
        return tuple(chain.from_iterable(groups))


def another_shape(record: Any) -> RecordError:
    return RecordError(
        f"the record {brief(record)} has another shape than the first, so its fields would land in "
        "other columns. Give every record the same fields. If all are a key and a value, a list "
        "stays in one field when columns= has just two names."
    )


def items_of(value: Any) -> Sequence[Any]:
    return value if isinstance(value, (tuple, list)) else [value]
