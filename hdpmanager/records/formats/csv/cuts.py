"""Finding the ends of rows in a CSV file, whose quoted fields may hold what looks like rows."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Cutter, Reading
from hdpmanager.records.formats.csv.backlog import Backlog
from hdpmanager.records.formats.csv.layout import Layout, find_layout
from hdpmanager.records.formats.csv.table import Table
from hdpmanager.records.lines import BOM, read_chunks
from hdpmanager.records.position import Position
from hdpmanager.records.splits import OpenPiece, Piece

_TAIL_BYTES = 2048


def row_ends(table: Table, file: Piece, reading: Reading, open_piece: OpenPiece) -> Cutter | None:
    """Return a `Cutter` for the file, or None if its bytes alone do not show where rows end."""
    dialect = table.dialect
    has_plain_quotes = (
        dialect["doublequote"] and not dialect["escapechar"] and not dialect["skipinitialspace"]
    )
    has_plain_bytes = len(bytes(range(256)).decode(reading.encoding, "replace")) == 256
    if not (has_plain_quotes and has_plain_bytes):
        return None
    with suppress(RecordError, OSError), open_piece(file) as stream:  # a task reports the error
        layout = find_layout(table, Backlog(stream.read, reading), reading, Position())
        if layout and (layout.delimiter + table.quote).isascii():
            stream.seek(layout.offsets[-1] if layout.offsets else 0)
            return partial(
                _RowEnds(layout, file, reading, _first_row_at(stream, layout)).at_or_after,
                open_piece,
            )
    return None


def _first_row_at(stream: BinaryIO, layout: Layout) -> int:
    start, chunk = stream.tell(), next(read_chunks(stream.read))
    if layout.offsets:
        return start + len(chunk.splitlines(True)[0])
    return len(BOM) if chunk.startswith(BOM) else 0


class _RowEnds:
    """Finds the ends of rows in one pass over the file, at nearly the speed of the disk."""

    def __init__(self, layout: Layout, file: Piece, reading: Reading, start: int) -> None:
        self._file = file
        self._max_line_bytes = reading.max_line_bytes
        #: A row begins at this offset, from which the next search starts.
        self._position = start
        self._quote = layout.table.quote.encode()
        quote, border = re.escape(self._quote), re.escape(layout.delimiter.encode()) + rb"\r\n"
        # An odd run of quotes in the middle of a field leaves no quote open, whatever came before.
        self._up_to_last_sure_close = re.compile(
            rb"(?s).*[^%s%s]%s(?:%s%s)*(?!%s)" % (quote, border, *[quote] * 4)
        ).match
        self._quoted_fields = re.compile(
            rb"(?<=[%s])%s[^%s]*(?:%s%s[^%s]*)*(%s|\Z)" % (border, *[quote] * 6)
        ).findall

    def at_or_after(self, open_piece: OpenPiece, wanted: int) -> int:
        """Return the offset of the first row end at or after `wanted`, or else the file's size."""
        position, in_quotes = self._position, False
        with suppress(RecordError), open_piece(self._file) as stream:
            stream.seek(position)
            for chunk in read_chunks(stream.read, self._max_line_bytes):
                for lines in [chunk] if position + len(chunk) <= wanted else chunk.splitlines(True):
                    in_quotes = self._ends_in_quotes(lines, in_quotes)
                    position += len(lines)
                    if wanted < position < self._file.file_size and not in_quotes:
                        self._position = position
                        return position - 1
        return self._file.file_size

    def _ends_in_quotes(self, lines: bytes, starts_in_quotes: bool) -> bool:
        if self._quote not in lines:
            return starts_in_quotes
        if sure := self._up_to_last_sure_close(lines, max(0, len(lines) - _TAIL_BYTES)):
            rest = lines[sure.end() :]
        else:
            rest = b"\n" + self._quote * starts_in_quotes + lines
        return self._quoted_fields(rest)[-1:] == [b""]
