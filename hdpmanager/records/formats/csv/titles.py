"""Noticing that the first line of a CSV file does not fit the table below it, as a title does."""

from __future__ import annotations

import csv
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.csv.quotes import advice_on_quotes
from hdpmanager.records.formats.csv.table import SEPARATORS, Table, is_number
from hdpmanager.records.values import brief


class SampleRow(NamedTuple):
    #: This is the index of the row's first line in the sample.
    line: int
    fields: list[str]

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.fields))


def sample_rows(table: Table, delimiter: str, sample: list[str]) -> list[SampleRow]:
    """Parse the sample's lines loosely, and leave out the empty rows."""
    reader = table.reader(sample, delimiter, strict=False)
    rows, line = [], 0
    with suppress(csv.Error):
        for fields in reader:
            if any(fields) or table.quote in sample[line]:
                rows.append(SampleRow(line, fields))
            line = reader.line_num
    return rows


def refuse_title(
    table: Table, delimiter: str, first: list[str], sample: list[str], top: int
) -> None:
    """Raise if a table of another form begins below the first row, which is in line `top`."""
    if not table.header and (table.columns or table.ragged or len(first) > 1):
        return
    rows = sample_rows(table, delimiter, sample)[1:]
    if len(first) > 1 and not any(first[1:]):  # a spreadsheet pads a title to the table's width
        start = next((row for row in rows if any(row.fields[1:])), None)
    elif len(first) == 1:
        start = start_of_any_table(table, sample)
    elif len(rows) < 2:
        return
    elif any(len(row.fields) == len(first) for row in rows) or table.ragged:
        start = _start_of_table(rows)
        is_like_a_header = start and (start is rows[0] or not start.has_numbers)
        if not (start and is_like_a_header and any(start.fields[len(first) :])):
            return  # the rows below are only bad or short, and are not another table
    else:
        start = start_of_any_table(table, sample)
    if start:
        raise _title_error(table, first, start, top)


def start_of_any_table(table: Table, sample: list[str]) -> SampleRow | None:
    """Return the first row of a table below the sample's first row, whatever its separator."""
    starts = (
        _start_of_table(sample_rows(table, each, sample)[1:])
        for each in table.delimiter or SEPARATORS
        if any(each in line for line in sample[1:])
    )
    return next(filter(None, starts), None)


def _start_of_table(rows: list[SampleRow]) -> SampleRow | None:
    """Return the row from which on most rows have the same number of fields, more than one."""
    widths = Counter(len(row.fields) for row in rows if len(row.fields) > 1)
    if not widths:
        return None
    width, count = widths.most_common(1)[0]
    first = next(index for index, row in enumerate(rows) if len(row.fields) == width)
    if 2 * count <= len(rows) - first or (count == 1 and len(rows) > 1):
        return None
    while rows[first].fields[0].startswith("#") and first + 1 < len(rows):  # this is a note
        first += 1
    # Where each row ends in a separator, the header is one field shorter.
    is_padded = first and not rows[first].fields[-1] and len(rows[first - 1].fields) == width - 1
    return rows[first - 1] if is_padded else rows[first]


def _title_error(table: Table, first: list[str], start: SampleRow, top: int) -> RecordError:
    """Return the error for a title. Each hint names its case, as a wrong one would lose a row."""
    above = top + start.line
    is_narrower, is_all_numbers = len(start.fields) < len(first), all(map(is_number, start.fields))
    if_header = f"If that line is the header, and all above it a title, set Csv(skip_rows={above})."
    if_row = (
        "If that line is the first row, name the columns yourself: "
        f"Csv(header=False, skip_rows={above}, columns=[...])."
    )
    if_ragged = "If rows may have fewer fields than others, set Csv(ragged=True)."
    if not table.header:
        advice = [
            if_ragged,
            f"If all above it is a title, set Csv(header=False, skip_rows={above}).",
        ]
    elif is_narrower:
        advice = [if_ragged] if is_all_numbers else [if_ragged, if_header]
    else:
        advice = [if_row, if_header] if is_all_numbers else [if_header, if_row]
    if table.header and len(first) == 1:
        advice.append("If the file has just this one column, name a delimiter that its rows lack.")
    on_quotes = advice_on_quotes(table, start.fields)
    return RecordError(
        f"this line does not fit the table that starts in line {above + 1}, {brief(start.fields)}. "
        + (on_quotes or " ".join(advice))
    )
