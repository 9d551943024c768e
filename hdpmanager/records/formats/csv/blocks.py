"""Reading CSV straight into Arrow's columns.

pyarrow has its own ideas of quotes, empty rows and numbers. So it gets a block of lines only if it
must read them as `Rows` would, and every other block is left to `Rows`.
"""

from __future__ import annotations

import codecs
import re
from functools import cached_property
from itertools import accumulate, chain, repeat
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.arrow.columns import column_of, declared_type, with_constants
from hdpmanager.records.formats.arrow.values import ARROW, COMPUTE
from hdpmanager.records.formats.base import Reading, TableBatch
from hdpmanager.records.formats.csv.backlog import Backlog
from hdpmanager.records.formats.csv.layout import Layout
from hdpmanager.records.libraries import Library
from hdpmanager.records.lines import BLOCK_BYTES, BOM, MB
from hdpmanager.records.position import Position
from hdpmanager.records.text_values import from_text

_CSV = Library("pyarrow.csv", "parquet")
_MOST_BYTES = 2 * MB
#: pyarrow parses these types itself. The others are converted in Python, once for each text.
_PARSED = {"int": "int64", "float": "double"}
#: These find a word that starts with 0x. Each begins with one letter, which is quick to look for.
_HEXADECIMAL = {each: re.compile(rb"%s(?<=0.)(?<!\w0.)" % each) for each in (b"x", b"X")}


class _Doubt(Exception):
    """Says that pyarrow might read a block in another way than we do."""


def suits_arrow(layout: Layout, reading: Reading) -> bool:
    dialect = layout.table.dialect
    is_plain = dialect["doublequote"] and not (dialect["escapechar"] or dialect["skipinitialspace"])
    marks = layout.delimiter + layout.table.quote
    return bool(is_plain and marks.isascii() and layout.names and not reading.wanted)


class ArrowBlocks:
    def __init__(
        self,
        layout: Layout,
        header: list[str],
        lines: Backlog,
        reading: Reading,
        position: Position,
    ) -> None:
        """`header` holds the names that no row may repeat without a closer look."""
        self._table, self._names, self._header = layout.table, layout.names or [], header
        self._delimiter = layout.delimiter
        self._lines, self._reading, self._position = lines, reading, position
        in_folders = {*chain.from_iterable(reading.folder or ())}.difference(self._names)
        self._wanted = [
            name for name in self._table.columns or self._names if name not in in_folders
        ]
        #: A block that repeats the header holds all of these. The longest is the likeliest absent.
        marks = (name.partition(self._table.quote or "\0")[0].encode() for name in header)
        self._header_marks = sorted(marks, key=len, reverse=True)
        self._is_utf8 = codecs.lookup(reading.encoding).name == "utf-8"
        self._most_bytes = self._block_bytes = min(reading.table_bytes, _MOST_BYTES)
        quote, border = re.escape(self._table.quote), re.escape(layout.delimiter) + r"\r\n"
        self._quote = self._table.quote.encode()
        inside = rf"[^{quote}\r\n]*"
        field = rf"{quote}(?<![^{border}]{quote}){inside}(?:{quote}{quote}{inside})*{quote}"
        self._quoted_field = re.compile(rf"{field}(?![^{border}])".encode()) if quote else None
        self._only_marks = (layout.delimiter + self._table.quote).encode()

    def next_batch(self) -> TableBatch | None:
        """Take the next lines as a table, or return None if the waiting lines need `Rows`."""
        while True:
            data = self._lines.peek(self._block_bytes)
            try:
                table = self._parsed(data)
                break
            except (_Doubt, ValueError, RecordError, ARROW.load().ArrowException):
                # Smaller blocks close in on the odd line, so that `Rows` gets few others.
                if self._block_bytes < BLOCK_BYTES:
                    return None
                self._block_bytes //= 4
        self._block_bytes = min(2 * self._block_bytes + 1, self._most_bytes)
        start = _Start(self._position.frozen(), self._lines, self._reading, data)
        self._lines.drop(len(data), table.num_rows)
        self._position.records += table.num_rows
        return TableBatch(table, start.place)

    def _parsed(self, data: bytes) -> Any:
        reading = self._reading
        if not (self._is_utf8 and data.isascii()):
            text = data.decode(reading.encoding, reading.encoding_errors)
            data = text.encode()
        self._doubt_bytes(data)
        types = {
            name: _PARSED.get(self._table.types.get(name, ""), "string") for name in self._names
        }
        stored = [name for name in self._wanted if name in types]
        table = self._read(data, {name: types[name] for name in stored or self._names[:1]})
        self._doubt_rows(data, table)
        columns = {name: self._converted(name, table[name]) for name in stored}
        table = ARROW.load().table(columns) if columns else table.select([])
        lacking = dict.fromkeys(name for name in self._wanted if name not in types)
        table = with_constants(table, lacking, self._position.types)
        return table.select(self._wanted)

    def _read(self, data: bytes, types: dict[str, str]) -> Any:
        library, null = _CSV.load(), self._table.null
        return library.read_csv(
            ARROW.load().BufferReader(data),
            library.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=self._names
            ),
            library.ParseOptions(
                delimiter=self._delimiter,
                quote_char=self._table.quote or False,
                ignore_empty_lines=False,
            ),
            library.ConvertOptions(
                check_utf8=False,
                column_types=types,
                null_values=[""] if null is None else ["", null],
                include_columns=list(types),
            ),
        )

    def _doubt_bytes(self, data: bytes) -> None:
        if data.startswith(BOM) or b"\0" in data:
            raise _Doubt
        field, quote = self._quoted_field, self._quote
        if field and quote in data and quote in field.sub(b"", data):
            raise _Doubt  # A quote is stray, or a field has several lines.

    def _doubt_rows(self, data: bytes, table: Any) -> None:
        """Raise if a row may be empty, repeat the header, or hold a hexadecimal number."""
        if all(map(_has_empty_field, table.columns)):
            lines = data.splitlines()
            if not all(map(bytes.strip, lines, repeat(self._only_marks))):
                raise _Doubt
        if self._header and all(name in data for name in self._header_marks):
            last = self._names[-1]
            texts = self._read(data, {last: "string"})[last].unique().to_pylist()
            if not set(self._header).isdisjoint(map(str.strip, texts)):
                raise _Doubt
        if "int64" in map(str, table.schema.types) and _has_hexadecimal(data):
            raise _Doubt

    def _converted(self, name: str, column: Any) -> Any:
        compute, null = COMPUTE.load(), self._table.null
        kind = self._table.types.get(name, "str")
        if kind == "float" and compute.any(compute.is_nan(column)).as_py():
            raise _Doubt  # pyarrow takes nan(text) too.
        if kind in _PARSED or (kind == "str" and null is None):
            return column
        if kind == "str":
            return compute.if_else(compute.equal(column, null), None, column)
        encoded = column.combine_chunks().dictionary_encode()
        texts = encoded.dictionary.to_pylist()
        values = [None if text == null else from_text(text, kind) for text in texts]
        return column_of(name, values, kind=declared_type(kind)).take(encoded.indices)


def _has_empty_field(column: Any) -> bool:
    if not ARROW.load().types.is_string(column.type):
        return bool(column.null_count)
    compute = COMPUTE.load()
    return not compute.min(compute.binary_length(column)).as_py()


def _has_hexadecimal(data: bytes) -> bool:
    return any(letter in data and word.search(data) for letter, word in _HEXADECIMAL.items())


class _Start:
    """Finds the position of any row of a block, which only an error needs."""

    def __init__(self, position: Position, lines: Backlog, reading: Reading, data: bytes) -> None:
        self._position, self._reading, self._data = position, reading, data
        self._taken, self._offset = lines.taken, lines.offset

    @cached_property
    def _lines(self) -> list[tuple[bytes, int]]:
        lines = self._data.splitlines(True)
        return list(zip(lines, accumulate(map(len, lines), initial=self._offset)))

    def place(self, index: int) -> Position:
        reading, (line, offset) = self._reading, self._lines[index]
        text = line.decode(reading.encoding, reading.encoding_errors)
        return self._position.of_row(
            self._taken + index, text, offset if reading.keeps_offsets else None
        )
