"""CSV and other delimited text."""

from __future__ import annotations

import copy
import csv
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.records.encodings import is_wide
from hdpmanager.records.formats.base import (
    Batches,
    Cutter,
    Reading,
    Writing,
    anywhere,
    names_or_none,
)
from hdpmanager.records.formats.csv.backlog import Backlog
from hdpmanager.records.formats.csv.cuts import row_ends
from hdpmanager.records.formats.csv.layout import find_layout, warn_of_numeric_header
from hdpmanager.records.formats.csv.rows import Rows
from hdpmanager.records.formats.csv.table import Table
from hdpmanager.records.formats.csv.writer import CsvWriter
from hdpmanager.records.formats.tables import TableFormat, different_types
from hdpmanager.records.lines import Write
from hdpmanager.records.position import Position
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import OpenPiece, Piece, Split

_DIALECT = (
    "quotechar",
    "escapechar",
    "doublequote",
    "skipinitialspace",
    "lineterminator",
    "quoting",
)


class Csv(TableFormat):
    """Reads and writes the format ``"csv"``. A record is a dict of strings, by its file's header.

    :param delimiter: Default: what the header shows, of comma, semicolon, tab and bar. Output has
        commas.
    :param header: With False, a record is a list, or a dict named by `columns`.
    :param columns: The columns to read or to write. With no header, their names.
    :param skip_rows: How many lines stand above the header.
    :param multiline: False says that no field holds a line end, so that Hadoop may split a file.
    :param ragged: A row may lack its last fields, which are then None. With no header and no
        `columns`, a record is a list of any length.
    :param types: The type of each column that is not text, such as ``{"amount": float}``.
    :param null: The text that stands for None, such as Hive's ``\\N``.
    :param dialect: A dialect of the `csv` module. Its settings are also taken by name, such as
        ``quotechar="'"``.
    """

    is_text = True
    columns_argument = "columns"
    ragged = False
    types: Mapping[str, str] = MappingProxyType({})
    null: str | None = None

    def __init__(
        self,
        delimiter: str | None = None,
        header: bool = True,
        columns: Iterable[str] | None = None,
        skip_rows: int = 0,
        *,
        multiline: bool = True,
        ragged: bool = False,
        types: Mapping[str, type] | None = None,
        null: str | None = None,
        dialect: Any = None,
        **settings: Any,
    ) -> None:
        if header not in (True, False) or type(skip_rows) is not int or skip_rows < 0:
            raise InvalidJobError("Csv takes header as True or False, and skip_rows from 0 up")
        if delimiter is not None:
            settings["delimiter"] = delimiter
        try:
            checked = csv.reader([], dialect or "excel", **settings).dialect
        except (csv.Error, TypeError, ValueError) as error:
            raise InvalidJobError(f"Csv cannot take that dialect: {error}") from None
        self.delimiter = checked.delimiter if dialect or delimiter else None
        self.header = bool(header)
        self.columns = names_or_none("Csv", columns)
        self.skip_rows = skip_rows
        self.dialect = {name: getattr(checked, name) for name in _DIALECT}
        self.multiline = bool(
            multiline and (checked.quoting != csv.QUOTE_NONE or checked.escapechar)
        )
        if ragged:
            self.ragged = True
        if types is not None:
            from hdpmanager.records.text_values import checked_types

            self.types = checked_types("Csv's types", types)
            if self.columns or not header:
                for name in self.types.keys() - {*(self.columns or ())}:
                    raise InvalidJobError(f"Csv's types has {name!r}, which is not in its columns")
        if null is not None:
            if not isinstance(null, str):
                raise InvalidJobError(f"Csv takes null as a str, not {null!r}")
            self.null = null

    @property
    def named_columns(self) -> Sequence[str] | None:
        return self.columns

    @property
    def required_columns(self) -> Sequence[str]:
        return (self.columns or ()) if self.header else ()

    def without(self, columns: Collection[str]) -> Csv:
        form = copy.copy(self)
        form.columns = self.columns and tuple(name for name in self.columns if name not in columns)
        return form

    def stored_columns(self, split: Split, reading: Reading) -> str | None:
        split, reading = reading.in_utf8(split)
        table, lines = (
            self._table._replace(columns=None, types={}),
            Backlog(split.stream.read, reading),
        )
        layout = find_layout(table, lines, reading, Position()) if self.header else None
        return json.dumps(layout.names) if layout else None

    def column_types(self, columns: str) -> dict[str, str]:
        return dict.fromkeys(json.loads(columns), "text")

    def widened(self, one: str, other: str) -> str:
        first, second = self.column_types(one), self.column_types(other)
        for name in {**first, **second}:
            if name not in first or name not in second:
                raise different_types(name, first.get(name, "missing"), second.get(name, "missing"))
        if not self.header:  # Such a part cannot be read by its names, and so not be rewritten.
            raise RecordError(f"one part has the order {list(first)}, and another {list(second)}")
        return one

    def extended(self, columns: str) -> str:
        return json.dumps(list(dict.fromkeys([*json.loads(columns), *(self.columns or ())])))

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece | None) -> Cutter | None:
        if is_wide(reading.encoding):
            return None
        if not self.multiline:
            return anywhere
        return row_ends(self._table, file, reading, open_piece) if open_piece else None

    def can_be_piped(self, reading: Reading) -> bool:
        return not (self.multiline or reading.keeps_offsets or is_wide(reading.encoding))

    def read(self, split: Split, reading: Reading, position: Position) -> Batches:
        split, reading = reading.in_utf8(split)
        read, offset = split.own_lines(reading.max_line_bytes)
        lines = Backlog(read, reading, offset)
        if split.start:
            with split.from_the_top() as top:
                layout = find_layout(self._table, Backlog(top.read, reading), reading, Position())
        else:
            layout = find_layout(self._table, lines, reading, position)
            if layout and not reading.is_trusted:
                warn_of_numeric_header(layout, reading, position)
        if layout:
            position.columns = layout.names or ()
            # The lines at the top of the file are not rows, and a split may begin among them.
            lines.skip(sum(offset > split.start or not split.start for offset in layout.offsets))
            yield from Rows(layout, lines, reading, position).batches()

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        return CsvWriter(self._table, write, writing.columns, self.advice(writing))

    def empty_part(self) -> bytes:
        blocks: list[bytes] = []
        writer = CsvWriter(self._table, blocks.append, None, "")
        if self.columns:
            writer.start(self.columns)
        writer.close()
        return b"".join(blocks)

    def as_written(self) -> Csv:
        form = copy.copy(self)
        form.delimiter, form.skip_rows = self.delimiter or ",", 0
        return form

    @property
    def _table(self) -> Table:
        return Table(**vars(self))
