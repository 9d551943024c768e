"""Errors about quotes, and finding one that never closes without parsing all that follows it."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from itertools import chain

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Reading
from hdpmanager.records.formats.csv.table import Table
from hdpmanager.records.lines import MB

#: The parser holds four bytes for each character of a row. So beyond this size, a row goes to it
#: only when it is known to end.
LONG_ROW_BYTES = MB // 4


_ESCAPES = (
    "If a backslash escapes a quote in this file, as Spark writes it, set "
    'Csv(escapechar="\\\\"). Every backslash is then taken for an escape.'
)


def advice_on_quotes(table: Table, fields: list[str]) -> str | None:
    """Return advice if a row has too many fields because its quotes were not understood."""
    if table.quote and any(field.startswith(f" {table.quote}") for field in fields):
        return "If a space stands before quoted fields, set Csv(skipinitialspace=True)."
    has_escape = any(field.endswith("\\") for field in fields) and table.quote in "".join(fields)
    return _ESCAPES if has_escape and not table.dialect["escapechar"] else None


def quoting_error(problem: str, table: Table, lines: list[str]) -> RecordError:
    """Return the error for a bad row, with the advice that its lines call for."""
    if any(f"\\{table.quote}" in line for line in lines) and not table.dialect["escapechar"]:
        return RecordError(f"{problem}. {_ESCAPES}")
    return RecordError(
        f"{problem}. A quote inside a quoted field must be doubled. If no field of this file is "
        "quoted, so that quotes are plain text, set Csv(quoting=csv.QUOTE_NONE)."
    )


def too_long_error(reading: Reading) -> RecordError:
    limit = f"max_line_mb={reading.max_line_bytes / MB:g}"
    return RecordError(f"a quote never closes, or the row is longer than {limit}")


def refuse_endless_row(
    table: Table, delimiter: str, begun: list[str], rest: Iterable[bytes], reading: Reading
) -> None:
    """Raise unless the row whose first lines are `begun` ends well in the chunks that follow."""
    escape = table.dialect["escapechar"]
    if not table.quote or (escape and begun[-1].rstrip("\r\n").endswith(escape)):
        return  # the row goes on after an escaped line end, which need not be inside quotes
    size, line_count = sum(map(len, begun)), len(begun)
    for chunk in filter(None, rest):
        lines = [line.decode(reading.encoding, "replace") for line in chunk.splitlines(True)]
        # Each chunk begins inside the quoted field. The empty line is read only if the row goes on.
        reader = table.reader(chain([table.quote + lines[0]], lines[1:], [""]), delimiter)
        try:
            next(reader)
            return
        except csv.Error:
            if reader.line_num <= len(lines):
                down = line_count + reader.line_num - 1
                problem = f"a quote never closes, or does so wrongly {down} lines further down"
                raise quoting_error(problem, table, begun) from None
        size, line_count = size + len(chunk), line_count + len(lines)
        if size > reading.max_line_bytes:
            raise too_long_error(reading)
    raise quoting_error("a quote never closes", table, begun)
