"""What the top of a CSV file says: its separator, its columns, and where its rows begin."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from hdpmanager.errors import RecordError
from hdpmanager.records.encodings import decode_line
from hdpmanager.records.formats.base import Reading
from hdpmanager.records.formats.csv.backlog import Backlog
from hdpmanager.records.formats.csv.quotes import LONG_ROW_BYTES, quoting_error, refuse_endless_row
from hdpmanager.records.formats.csv.table import SEPARATORS, Table, fields_of_any_size, is_number
from hdpmanager.records.formats.csv.titles import (
    SampleRow,
    refuse_title,
    sample_rows,
    start_of_any_table,
)
from hdpmanager.records.formats.tables import lacking_columns
from hdpmanager.records.lines import BOM, MB
from hdpmanager.records.position import Position
from hdpmanager.records.signatures import HEAD_BYTES, refuse_unless_lines

_SAMPLE_LINES = 50
#: Notes above a table may be many, so the sample is longer if the first line may be a note.
_LONG_SAMPLE_LINES, _LONG_SAMPLE_BYTES = 5000, MB


class Layout(NamedTuple):
    table: Table
    delimiter: str
    #: These are the column names, or None if a record is a list.
    names: list[str] | None
    #: A row has this many fields. Some programs add empty ones, up to `padded_width`.
    width: int
    padded_width: int
    #: The lines above the first row begin at these offsets.
    offsets: list[int]


def find_layout(
    table: Table, lines: Backlog, reading: Reading, position: Position
) -> Layout | None:
    """Return the file's layout, or None if the file has no rows. No line is taken from `lines`."""
    if not lines.fill():
        return None
    if not reading.is_trusted:
        lines.fill(2)
        refuse_unless_lines(b"".join(islice(lines.waiting, HEAD_BYTES)))
    sizes = [len(lines.waiting[0])]
    lines.waiting[0] = lines.waiting[0].removeprefix(BOM)
    lines.offset += sizes[0] - len(lines.waiting[0])
    top, table = _find_top(table, lines, reading)
    if not lines.fill(top + 1):
        return None
    sample = _sample(lines, top, _SAMPLE_LINES, reading)
    position.point_at(top + 1, sample[0].rstrip("\r\n"))
    with fields_of_any_size():
        delimiter = table.delimiter or _find_delimiter(table, lines, top, reading)
        first, line_count = _first_row(table, delimiter, lines, top, reading)
        width = len(first) if table.header else len(table.columns or first)
        padded_width = _padded_width(table, delimiter, sample, width)
        if padded_width == width and not reading.is_trusted:
            refuse_title(table, delimiter, first, sample, top)
            is_note = not first[0][:1].isalnum() or (len(first) == 1 and first[0].count(" ") > 1)
            if (
                is_note or reading.keeps_offsets
            ):  # where bad rows are skipped, a header would be too
                rules = table if is_note else table._replace(delimiter=delimiter)
                sample = _sample(lines, top, _LONG_SAMPLE_LINES, reading)
                refuse_title(rules, delimiter, first, sample, top)
    above = top + line_count * table.header
    names = _names(table, first, above, reading)
    position.enter(())
    sizes += map(len, islice(lines.waiting, 1, above + 1))
    offsets = list(accumulate(sizes, initial=0))[:above]
    return Layout(table, delimiter, names, len(names or first), padded_width, offsets)


def warn_of_numeric_header(layout: Layout, reading: Reading, position: Position) -> None:
    if layout.table.header and layout.names and all(map(is_number, layout.names)):
        position.point_at(len(layout.offsets), layout.delimiter.join(layout.names))
        reading.warn(
            "the header has nothing but numbers. If it is a row like the others, set "
            "Csv(header=False)."
        )
        position.enter(())


def _sample(lines: Backlog, top: int, count: int, reading: Reading) -> list[str]:
    sample: list[str] = []
    while len(sample) < count and lines.fill(top + len(sample) + 1):
        sample += (
            line.decode(reading.encoding, "replace")
            for line in islice(lines.waiting, top + len(sample), top + count)
        )
        if len(sample) >= _SAMPLE_LINES and sum(map(len, sample)) > _LONG_SAMPLE_BYTES:
            break
    return sample


def _find_top(table: Table, lines: Backlog, reading: Reading) -> tuple[int, Table]:
    """Return the first relevant line's index, and the table with Excel's ``sep=;`` applied."""
    top = table.skip_rows
    while lines.fill(top + 1) and not (reading.is_trusted or table.keeps_empty_rows):
        text = lines.waiting[top].decode(reading.encoding, "replace").rstrip("\r\n")
        if named := re.fullmatch(r'"?sep=(.)"?', text):
            table = table._replace(delimiter=table.delimiter or named[1])
        elif text.strip((table.delimiter or SEPARATORS) + " "):
            break
        top += 1
    return top, table


def _find_delimiter(table: Table, lines: Backlog, top: int, reading: Reading) -> str:
    sample = _sample(lines, top, _SAMPLE_LINES, reading)
    text = "".join(sample)
    if quote := re.escape(table.quote):
        text = re.sub(rf"(?:^|(?<=[,;\t|])) *(?:{quote}[^{quote}]*{quote})+", "", text)
    header = re.split("[\r\n]", text, maxsplit=1)[0]
    found = [each for each in SEPARATORS if each in header]
    if len(found) <= 1:
        return found[0] if found else ","
    problem = f"the separator may be {' or '.join(map(repr, found))}"
    fitting = [each for each in found if _has_one_width(sample_rows(table, each, sample))]
    if len(fitting) == 1:
        raise RecordError(f"{problem}. The rows below fit Csv(delimiter={fitting[0]!r}).")
    start = start_of_any_table(table, _sample(lines, top, _LONG_SAMPLE_LINES, reading))
    advice = "Name it with Csv(delimiter=...)."
    if start and not start.has_numbers and not fitting:
        above = top + start.line
        advice += f" If line {above + 1} is the header, set Csv(skip_rows={above}) instead."
    raise RecordError(f"{problem}. {advice}")


def _has_one_width(rows: list[SampleRow]) -> bool:
    """Tell whether most rows are as wide as the first."""
    return 2 * sum(len(row.fields) == len(rows[0].fields) for row in rows[1:]) >= len(rows) - 1


def _first_row(
    table: Table, delimiter: str, lines: Backlog, top: int, reading: Reading
) -> tuple[list[str], int]:
    """Return the fields of the row at line `top`, and its number of lines, taking no line."""
    errors = reading.encoding_errors if table.header else "replace"
    texts: list[str] = []

    def row_lines() -> Iterator[str]:
        size, is_known_to_end = 0, False
        while size <= reading.max_line_bytes and lines.fill(top + len(texts) + 1):
            if size > LONG_ROW_BYTES and not is_known_to_end:
                rest = lines.look_ahead(top + len(texts))
                refuse_endless_row(table, delimiter, texts, rest, reading)
                is_known_to_end = True
            size += len(line := lines.waiting[top + len(texts)])
            texts.append(decode_line(line, reading.encoding, errors))
            yield texts[-1]

    reader = table.reader(
        islice(row_lines(), None if table.multiline else 1), delimiter, table.header
    )
    try:
        return next(reader) or [""], reader.line_num
    except csv.Error as error:
        problem = (
            f"the header has a quote that never closes, or text after one that does ({error}). "
            f"If this line is a title, set Csv(skip_rows={top + 1})"
        )
        raise quoting_error(problem, table, texts) from None


def _padded_width(table: Table, delimiter: str, sample: list[str], width: int) -> int:
    """Return how wide the rows are if most of them end in empty fields that have no column.

    In just a few rows, such a field more likely comes from a separator that should be quoted.
    """
    if not any(line.rstrip("\r\n").endswith(delimiter) for line in sample):
        return width
    rows = [row.fields for row in sample_rows(table, delimiter, sample)[table.header :]]
    padded = [len(row) for row in rows if len(row) > width and not any(row[width:])]
    # If the first row fills the extra fields, it is the header below a title.
    begins_padded = bool(rows) and not any(rows[0][width:])
    return max(padded) if begins_padded and padded and 2 * len(padded) >= len(rows) else width


def _names(table: Table, first: list[str], above: int, reading: Reading) -> list[str] | None:
    if not table.header:
        return list(table.columns) if table.columns else None
    names = list(first)
    while len(names) > 1 and not names[-1] and not reading.is_trusted:
        names.pop()
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if "" in names[1:] and not reading.is_trusted:  # pandas leaves column 1 unnamed
        problem = f"column {names.index('', 1) + 1} has no name"
    elif repeated:
        problem = f"the column name {repeated[0]!r} is repeated"
    else:
        lacking_columns(table.columns or table.types, names, reading)
        return names
    advice = "If the file has no header, set Csv(header=False)."
    if not all(map(is_number, filter(None, names))):
        advice += (
            " If this line is the header, name the columns yourself: "
            f"Csv(header=False, skip_rows={above}, columns=[...]). If it is a title, and the next "
            f"line is the header, set Csv(skip_rows={above})."
        )
    raise RecordError(f"{problem}. {advice}")
