"""What the formats with columns share."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, filterfalse
from operator import length_hint
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Reading, RecordFormat, Writing, list_columns
from hdpmanager.records.formats.rows import RowMaker
from hdpmanager.records.lines import MB
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import Split
from hdpmanager.records.values import SCALARS, brief

Row = dict[str, Any]

_IMMUTABLE = SCALARS | {bytes, date, datetime, time, timedelta, Decimal}
#: A value and its column's name take about this much in a pickle, beside the length of any text.
_VALUE_BYTES = 16


class TableFormat(RecordFormat):
    """The base of the formats whose files have columns.

    Each format describes a file's columns in a string that only it can parse, so that tasks can
    send them to the driver. The methods below take and return such strings.
    """

    #: This names the constructor's argument that fixes the columns of the output.
    columns_argument = "schema"

    @property
    def named_columns(self) -> Sequence[str] | None:
        """The columns that the user has named."""
        raise NotImplementedError

    @property
    def required_columns(self) -> Sequence[str]:
        """The columns that each file must have, unless another input file has them."""
        return self.named_columns or ()

    def stored_columns(self, split: Split, reading: Reading) -> str | None:
        """Describe a file's columns, or return None if the file does not state them."""
        raise NotImplementedError

    def column_types(self, columns: str) -> dict[str, str]:
        """Return each column's type, in words for the user. A column of None alone is "null"."""
        raise NotImplementedError

    def widened(self, one: str, other: str) -> str:
        """Describe the columns that hold the rows of both. Raise `RecordError` if none do."""
        raise NotImplementedError

    def extended(self, columns: str) -> str:
        """Describe a table's columns, followed by any new ones that the user has declared."""
        raise NotImplementedError

    def advice(self, writing: Writing) -> str:
        """Say what to do about a record that does not fit the columns."""
        setting = f"{type(self).__name__}({self.columns_argument}=...)"
        if writing.joins_table:
            return (
                f"The table's schema wins. To add a column, name all columns in {setting}. To "
                "change a type, write the whole table to a new folder, with that setting."
            )
        return f"Give every record the same columns and types, or name them: {setting}."


def different_types(column: str, one: object, other: object) -> RecordError:
    return RecordError(f"the column {column!r} is {one} in one part and {other} in another")


def lacking_columns(
    wanted: Iterable[str], stored: Sequence[str], reading: Reading, supplied: Collection[str] = ()
) -> list[str]:
    """Return the wanted columns that a file lacks, which are read as None.

    Raise if a lack looks like a mistake, and not like a column that was added later. Columns in
    `supplied` or `reading.folder` come from the folders' names, and are not lacking.
    """
    in_folders = {*supplied, *chain.from_iterable(reading.folder or ())}.difference(stored)
    needed = [name for name in wanted if name not in in_folders]
    lacking = [name for name in needed if name not in stored]
    is_another_table = lacking == needed and not reading.schema
    spellings = {name.strip().casefold() for name in stored}
    for name in lacking:
        if name not in reading.may_lack or is_another_table or name.casefold() in spellings:
            there = [*stored, *sorted(in_folders)]
            raise RecordError(f"there is no column {name!r}. {list_columns(there)}")
    return lacking


class TableWriter(PartWriter):
    def __init__(self, columns: Sequence[str] | None, how_to_name: str) -> None:
        self._columns = columns
        self._rows = RowMaker(columns, how_to_name)

    def emit(self, key: Any, value: Any) -> None:
        self.consume([(key, value)])

    def consume(self, records: Iterable[Any]) -> None:
        for record in records:
            self.add(record if type(record) is dict else self._as_row(record))
            self.records += 1

    def add(self, row: Row) -> None:
        raise NotImplementedError

    def _as_row(self, record: Any) -> Row:
        return self._rows.row(record)


class BatchWriter(TableWriter):
    """Writes rows in batches.

    A row waits as a copy, so that the user's code cannot change it. If its values can change too,
    the copy is a pickle.
    """

    def __init__(self, columns: Sequence[str] | None, how_to_name: str, writing: Writing) -> None:
        super().__init__(columns, how_to_name)
        self._waiting: list[Row | bytes] = []
        self._size = 0
        self._capacity = min(writing.buffer_bytes // 10, 8 * MB)  # Rows in Python are far larger.

    def add(self, row: Row) -> None:
        values = row.values()
        if _IMMUTABLE.issuperset(map(type, values)):
            self._waiting.append(row.copy())
            self._size += sum(map(length_hint, values), _VALUE_BYTES * (len(row) + 1))
        else:
            self._waiting.append(data := pickled_row(row))
            self._size += len(data)
        if self._size > self._capacity:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self.write_rows(
                [pickle.loads(row) if isinstance(row, bytes) else row for row in self._waiting]
            )
            self._waiting, self._size = [], 0

    def write_rows(self, rows: list[Row]) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self.flush()
        self._end_file()

    def _end_file(self) -> None:
        raise NotImplementedError

    def _begin_wider(self, widen: Callable[[Any, Any], Any], schema: Any, needed: Any) -> Any:
        """End the current part, and return a wider schema for the next one.

        Return None and keep the part open if no wider schema fits, or no new part can be begun.
        """
        try:
            wider = widen(schema, needed)
        except RecordError:
            return None
        if wider == schema or not self.next_part:
            return None
        self._end_file()
        self.next_part()
        return wider


def column_names(rows: Iterable[Row]) -> list[str]:
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    if not names or not all(isinstance(name, str) for name in names):
        raise RecordError(f"a table needs columns whose names are text, not {brief(names)}")
    return names


def refuse_extra(rows: Iterable[Row], columns: Collection[str], advice: str) -> None:
    for name in filterfalse(set(columns).__contains__, chain.from_iterable(rows)):
        raise RecordError(f"the column {name!r} is not among {list(columns)}. {advice}")


def pickled_row(row: Any) -> bytes:
    """Pickle a row, so that later changes to the object do not affect it."""
    try:
        return pickle.dumps(row)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise RecordError(f"a table cannot hold {brief(row)}: {error}") from None
