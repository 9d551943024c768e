"""CSV and other delimited text."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.records.encodings import is_wide
from hdpmanager.records.formats.base import (
    Batch,
    Cutter,
    Reading,
    RecordFormat,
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


class Csv(RecordFormat):
    """Reads and writes the format ``"csv"``. A record is a dict of strings, by its file's header.

    :param delimiter: Default: what the header shows, of comma, semicolon, tab and bar. Output has
        commas.
    :param header: With False, a record is a list, or a dict named by `columns`.
    :param columns: The columns to read or to write. With no header, their names.
    :param skip_rows: How many lines stand above the header.
    :param multiline: False says that no field holds a line end, so that Hadoop may split a file.
    :param ragged: A row may lack its last fields, which are then None. With no header and no
        `columns`, a record is a list of any length.
    :param dialect: A dialect of the `csv` module. Its settings are also taken by name, such as
        ``quotechar="'"``.
    """

    is_text = True
    columns_argument = "columns"
    ragged = False

    def __init__(
        self,
        delimiter: str | None = None,
        header: bool = True,
        columns: Iterable[str] | None = None,
        skip_rows: int = 0,
        *,
        multiline: bool = True,
        ragged: bool = False,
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

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece) -> Cutter | None:
        if is_wide(reading.encoding):
            return None
        return row_ends(self._table, file, reading, open_piece) if self.multiline else anywhere

    def can_be_piped(self, reading: Reading) -> bool:
        return not (self.multiline or reading.keeps_offsets or is_wide(reading.encoding))

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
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
        return CsvWriter(self._table, write)

    def empty_part(self) -> bytes:
        blocks: list[bytes] = []
        writer = CsvWriter(self._table, blocks.append)
        if self.columns:
            writer.start(self.columns)
        writer.close()
        return b"".join(blocks)

    def as_written(self) -> Csv:
        return Csv(
            self.delimiter or ",",
            self.header,
            self.columns,
            multiline=self.multiline,
            ragged=self.ragged,
            **self.dialect,
        )

    @property
    def _table(self) -> Table:
        return Table(**vars(self))
