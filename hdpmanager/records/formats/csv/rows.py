"""The lines below a CSV file's header, as records."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, compress, repeat
from operator import itemgetter
from typing import Any, Union

from hdpmanager.errors import RecordError
from hdpmanager.records.encodings import decode_line
from hdpmanager.records.formats.base import Batch, Batches, Reading, TableBatch
from hdpmanager.records.formats.csv.backlog import Backlog
from hdpmanager.records.formats.csv.layout import Layout
from hdpmanager.records.formats.csv.quotes import (
    LONG_ROW_BYTES,
    advice_on_quotes,
    quoting_error,
    refuse_endless_row,
    too_long_error,
)
from hdpmanager.records.formats.csv.table import fields_of_any_size, is_number
from hdpmanager.records.position import Position

_Fields = Union[list[str], RecordError]
#: One split warns of no more repeated headers than this.
_MOST_WARNINGS = 10


class Rows:
    def __init__(
        self, layout: Layout, lines: Backlog, reading: Reading, position: Position
    ) -> None:
        self._layout = layout
        self._table = layout.table
        self._lines = lines
        self._reading = reading
        self._position = position
        self._row_lines = _RowLines(lines, reading, layout)
        self._reader = self._table.reader(self._row_lines, layout.delimiter)
        #: Later rows are compared with these names, since joined files repeat their header.
        self._header: list[str] = []
        is_checked = layout.table.header and not reading.is_trusted
        if is_checked and layout.names and not all(map(is_number, layout.names)):
            self._header = list(map(str.strip, layout.names))
        self._warnings_left = _MOST_WARNINGS

    def batches(self) -> Batches:
        next_table = self._table_reader()
        while self._has_more():
            if next_table and (table := next_table()):
                yield table
                continue
            with fields_of_any_size():
                batch = self._regular() or self._one_by_one()
            yield self._named(batch)
        self._position.enter(())

    def _table_reader(self) -> Callable[[], TableBatch | None] | None:
        if not self._reading.table_bytes:
            return None
        from hdpmanager.records.formats.csv.blocks import ArrowBlocks, suits_arrow

        layout, reading = self._layout, self._reading
        names = self._table.columns or layout.names or ()
        position = self._position
        position.types = {**dict.fromkeys(names, "str"), **self._table.types, **position.types}
        if not suits_arrow(layout, reading):
            return None
        return ArrowBlocks(layout, self._header, self._lines, reading, position).next_batch

    def _has_more(self) -> bool:
        self._position.point_at(self._lines.taken + 1, None)
        return self._lines.fill()

    def _regular(self) -> Iterator[list[str]] | None:
        """Parse all waiting lines with no Python loop, or return None unless each is a good row."""
        reading, lines = self._reading, self._lines
        if reading.wanted or reading.keeps_offsets:
            return None
        try:
            texts = list(
                map(str, lines.waiting, repeat(reading.encoding), repeat(reading.encoding_errors))
            )
            rows = list(self._table.reader(texts, self._layout.delimiter))
        except (UnicodeError, csv.Error):
            return None
        is_regular = len(rows) == len(texts) and set(map(len, rows)) == {self._layout.width}
        if not is_regular or not all(map(any, rows)):
            return None
        if not set(self._header).isdisjoint(map(str.strip, map(itemgetter(-1), rows))):
            return None
        numbers = range(lines.taken + 1, lines.taken + 1 + len(rows))
        lines.clear()
        self._position.records += len(rows)
        return compress(rows, self._position.enter(texts, numbers))

    def _one_by_one(self) -> Iterator[list[str]]:
        texts, rows, numbers, offsets = [], [], [], []
        end = self._lines.taken + len(self._lines.waiting)
        while self._lines.taken < end:
            number, offset = self._lines.taken + 1, self._lines.offset
            self._position.point_at(number, self._lines.waiting[0])
            fields = self._next_row()
            text = "".join(self._row_lines.texts)
            if self._is_empty(text):
                continue
            self._check_for_header(fields)
            self._position.records += 1
            if not self._reading.wanted or self._reading.wanted(text):
                texts.append(text)
                rows.append(fields)
                numbers.append(number)
                offsets.append(offset)
        self._position.offsets = offsets if self._reading.keeps_offsets else ()
        return map(self._checked, compress(rows, self._position.enter(texts, numbers)))

    def _check_for_header(self, fields: _Fields) -> None:
        if isinstance(fields, RecordError) or not (fields and self._header):
            return
        names = list(map(str.strip, fields[: self._layout.width]))
        if names[0].startswith("\ufeff"):  # a BOM also keeps the parser from seeing quotes
            names[0] = names[0][1:].strip(self._table.quote)
        if names == self._header and self._warnings_left:
            self._warnings_left -= 1
            self._reading.warn(
                "this row is the same as the header, and is read as a record. If files were "
                "joined, give each as an input of its own."
            )
        elif names != self._header and sorted(names) == sorted(self._header):
            raise RecordError(
                "this row has the header's names in another order, so the rows below it would land "
                "in the wrong columns. If files were joined, give each as an input of its own. If "
                "it is a row like the others, name the columns yourself: "
                f"Csv(header=False, skip_rows={len(self._layout.offsets)}, columns=[...])."
            )

    def _is_empty(self, text: str) -> bool:
        delimiter = self._layout.delimiter
        is_blank = self._layout.width > 1 and text.isspace() and delimiter not in text
        return is_blank or not (self._table.keeps_empty_rows or text.strip(delimiter + "\r\n"))

    def _next_row(self) -> _Fields:
        self._row_lines.begin_row()
        try:
            fields: list[str] = next(self._reader, []) or [""]
        except csv.Error as error:
            problem = self._quoting_error(error)
            if self._table.multiline and self._runs_on():
                raise problem from None  # any number of rows may be caught up in it
            return problem
        return self._row_lines.error or fields

    def _runs_on(self) -> bool:
        """Return whether a bad row spans several lines, even if its quotes are parsed loosely."""
        loose = self._table.reader([*self._row_lines.texts, "\n"], self._layout.delimiter, False)
        with suppress(csv.Error):
            next(loose)
        return bool(loose.line_num > 1)

    def _quoting_error(self, error: csv.Error) -> RecordError:
        count = len(self._row_lines.texts)
        if not self._row_lines.ran_out and count == 1:
            problem = f"the row is not valid CSV: {error}"
        elif not self._table.multiline:
            problem = "a quote does not close within its line, though multiline is False"
        elif self._row_lines.ran_out:
            problem = "a quote never closes"
        else:
            problem = f"a quote never closes, or does so wrongly {count - 1} lines further down"
        return quoting_error(problem, self._table, self._row_lines.texts)

    def _checked(self, fields: _Fields) -> list[Any]:
        if isinstance(fields, RecordError):
            raise fields
        layout = self._layout
        width, is_ragged = layout.width, self._table.ragged
        if is_ragged and layout.names is None:
            return fields
        if len(fields) < width and not is_ragged:
            advice = "If rows may lack their last fields, set Csv(ragged=True)."
        elif any(fields[width:]) or (len(fields) > layout.padded_width and not is_ragged):
            on_quotes = advice_on_quotes(self._table, fields)
            advice = on_quotes or "A field that holds the separator must be quoted."
            if layout.names is None or not any(fields[width:]):
                advice += " If rows may differ in length, set Csv(ragged=True)."
        else:
            return [*fields[:width], *[None] * (width - len(fields))]
        raise RecordError(
            f"the row has {len(fields)} fields, but the file has {width} columns, separated by "
            f"{layout.delimiter!r}. {advice}"
        )

    def _named(self, rows: Iterator[list[Any]]) -> Batch:
        names, columns, table = self._layout.names, self._table.columns, self._table
        if table.null is not None:
            rows = map(partial(_with_nulls, table.null), rows)
        if names is None:
            return rows
        records: Batch = map(dict, map(zip, repeat(names), rows))
        if columns and list(columns) != names:
            in_folders = {*chain.from_iterable(self._reading.folder or ())}.difference(names)
            records = map(partial(_picked, [n for n in columns if n not in in_folders]), records)
        if table.types:
            from hdpmanager.records.text_values import convert_fields

            records = map(partial(convert_fields, table.types), records)
        return records


def _with_nulls(null: str, fields: list[Any]) -> list[Any]:
    return [None if field == null else field for field in fields] if null in fields else fields


def _picked(columns: list[str], record: dict[str, Any]) -> dict[str, Any]:
    return {name: record.get(name) for name in columns}


class _RowLines(Iterator[str]):
    """Gives the parser its lines, and remembers the lines of the current row."""

    def __init__(self, lines: Backlog, reading: Reading, layout: Layout) -> None:
        self._lines = lines
        self._reading = reading
        self._layout = layout
        self.begin_row()

    def begin_row(self) -> None:
        self.texts: list[str] = []
        self.error: RecordError | None = None
        self.ran_out = False
        self._size = 0
        self._is_known_to_end = False

    def __next__(self) -> str:
        reading = self._reading
        if (self.texts and not self._layout.table.multiline) or not self._lines.fill():
            self.ran_out = True
            raise StopIteration
        if self._size > LONG_ROW_BYTES and not self._is_known_to_end:
            table, delimiter = self._layout.table, self._layout.delimiter
            refuse_endless_row(table, delimiter, self.texts, self._lines.look_ahead(0), reading)
            self._is_known_to_end = True
        line = self._lines.take()
        self._size += len(line)
        if self.texts and self._size > reading.max_line_bytes:
            raise too_long_error(reading)
        try:
            self.texts.append(decode_line(line, reading.encoding, reading.encoding_errors))
        except RecordError as error:
            self.error = error
            self.texts.append(line.decode(reading.encoding, "surrogateescape"))
        return self.texts[-1]
