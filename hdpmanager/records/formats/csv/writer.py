"""Records to CSV that reads back exactly."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.csv.table import SEPARATORS, Table
from hdpmanager.records.formats.tables import Row, TableWriter, column_names, refuse_extra
from hdpmanager.records.lines import BLOCK_BYTES, Write
from hdpmanager.records.values import SCALARS, brief, from_numpy


class CsvWriter(TableWriter):
    def __init__(self, table: Table, write: Write, fixed: str | None, advice: str) -> None:
        """`fixed` describes columns that win over the records' own, and `advice` is for errors."""
        super().__init__(table.columns, "Csv(columns=[...])")
        self._table = table
        self._write = write
        self._is_fixed, self._advice = fixed is not None, advice
        self._names: Sequence[Any] = json.loads(fixed) if fixed else table.columns or ()
        self._has_begun = self._has_lines = False
        self._lines: list[str] = []
        self._size = 0
        # The csv module quotes only the line ends that occur in its own terminator.
        dialect = {**table.dialect, "delimiter": table.delimiter or ",", "lineterminator": "\r\n"}
        if not (table.quote or dialect["escapechar"]):
            dialect["quotechar"] = None  # Where nothing is quoted, a quote is text like any other.
        file = SimpleNamespace(write=self._add_line)
        self._plain = self._quoted = csv.writer(file, **dialect)
        if table.quote:
            self._quoted = csv.writer(file, **{**dialect, "quoting": csv.QUOTE_ALL})

    def start(self, names: Sequence[Any]) -> None:
        self._names, self._has_begun = names, True
        if self._table.header:
            self._add_row(list(names))

    def add(self, row: Row) -> None:
        if not self._has_begun:
            if not self._names:
                self._names = column_names([row]) if self._table.header else list(row)
                self.inferred_columns = json.dumps(list(map(str, self._names)))
            self.start(self._names)
        if self._is_fixed:
            refuse_extra([row], self._names, self._advice)
            row = {name: row.get(name) for name in self._names}
        if len(row) != len(self._names) or not all(map(row.__contains__, self._names)):
            raise RecordError(
                f"{brief(row)} does not have the columns {list(self._names)}. Every record needs "
                "them all, and no others. None makes an empty field."
            )
        fields = [row[name] for name in self._names]
        self._add_row(fields if self._table.null is None else list(map(self._or_null, fields)))

    def _or_null(self, value: Any) -> Any:
        if value is not None and str(value) == self._table.null != "":
            raise RecordError(f"{brief(value)} would be read back as None, since it is Csv's null")
        return self._table.null if value is None else value

    def _as_row(self, record: Any) -> Row:
        if self._table.header or self._table.columns or isinstance(record, Mapping):
            return super()._as_row(record)
        fields = record if isinstance(record, (tuple, list)) else (record,)
        return {f"field {number}": field for number, field in enumerate(fields, 1)}

    def _add_row(self, fields: list[Any]) -> None:
        if not SCALARS.issuperset(map(type, fields)):
            fields = list(map(_as_field, fields))
        texts = ["" if field is None else str(field) for field in fields]
        joined = "".join(texts)
        if not self._table.multiline and ("\n" in joined or "\r" in joined):
            raise RecordError(
                f"a field of {brief(fields)} holds a line end, which this Csv rules out"
            )
        if texts == [""] and self._table.keeps_empty_rows:  # The csv module would refuse it.
            self._add_line("\r\n")
            return
        if not (joined.strip() or self._table.quote or self._table.keeps_empty_rows):
            raise RecordError("a row of empty fields needs quotes, or it would be read as no row")
        try:
            (self._quoted if self._could_be_misread(texts, joined) else self._plain).writerow(
                fields
            )
        except csv.Error as error:
            raise RecordError(f"this dialect cannot hold {brief(fields)}: {error}") from None

    def _could_be_misread(self, texts: list[str], joined: str) -> bool:
        """Return whether an unquoted row could seem empty, lose text or hide the separator."""
        if not joined.strip() or joined[0] == "\ufeff" or self._table.dialect["skipinitialspace"]:
            return True
        is_telling = len(texts) == 1 or not self._has_lines
        return is_telling and any(separator in joined for separator in SEPARATORS)

    def _add_line(self, line: str) -> None:
        self._lines.append(line[:-2] + self._table.dialect["lineterminator"])
        self._size += len(line)
        self._has_lines = True
        if self._size > BLOCK_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._has_begun = self._has_lines = False

    def _flush(self) -> None:
        if self._lines:
            try:
                self._write("".join(self._lines).encode("utf-8", "surrogateescape"))
            except UnicodeEncodeError as error:
                raise RecordError(f"a lone surrogate cannot be written as UTF-8: {error}") from None
            self._lines, self._size = [], 0


def _as_field(value: Any) -> Any:
    value = from_numpy(value)
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    if is_many or hasattr(value, "__await__"):
        raise RecordError(
            f"a field of CSV is one text, and cannot hold {brief(value)}. Give each item a column, "
            "or convert it."
        )
    return value
