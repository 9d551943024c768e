"""The Arrow tables and DataFrames that the user's code gives, which stand for their rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from hdpmanager.records.formats.arrow import columns, frames


def as_output(table: Any, stays_a_table: bool) -> Iterable[Any]:
    """Return an Arrow table of our own in a list, or else the rows."""
    is_frame = not hasattr(type(table), "num_rows")
    if not len(table):
        return ()
    if stays_a_table:
        return [frames.table_of_frame(table) if is_frame else columns.own_copy(table)]
    return frames.rows_of_frame(table) if is_frame else columns.rows_of(table)
