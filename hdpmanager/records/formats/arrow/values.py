"""Finding the values in Arrow's columns that would not reach Python unchanged."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.libraries import Library

ARROW = Library("pyarrow", "parquet")
COMPUTE = Library("pyarrow.compute", "parquet")
PANDAS = Library("pandas", "pandas")


def leaves(array: Any) -> Iterator[Any]:
    """Yield the flat arrays that an array is made of. A dictionary gives its distinct values."""
    arrow = ARROW.load()
    if isinstance(array, arrow.ChunkedArray):
        parts = array.chunks
    elif isinstance(array, arrow.ExtensionArray):
        parts = [array.storage]
    elif isinstance(array, arrow.DictionaryArray):
        parts = [array.dictionary]
    elif isinstance(array, arrow.StructArray):
        parts = array.flatten()
    elif arrow.types.is_nested(array.type):
        parts = [array.values]
    else:
        yield array
        return
    for part in parts:
        yield from leaves(part)


def refuse_lost_nanoseconds(table: Any) -> None:
    """Raise for a time that ``to_pylist`` would round, or refuse in words of its own."""
    for field, column in zip(table.schema, table.columns):
        if "[ns" not in str(field.type):
            continue
        for array in leaves(column):
            if getattr(array.type, "unit", "") != "ns":
                continue
            is_time_of_day = ARROW.load().types.is_time(array.type)  # pandas has no time of day
            if not is_time_of_day and PANDAS.is_installed:
                continue
            if any(count and count % 1000 for count in array.view("int64").to_pylist()):
                raise _nanoseconds_error(field.name, is_time_of_day)


def _nanoseconds_error(column: str, is_time_of_day: bool) -> RecordError:
    problem = f"the column {column!r} has nanoseconds, which Python's own types cannot hold"
    as_numbers = "read them as numbers, by a schema that has int64 in place of the time's type"
    if is_time_of_day:
        return RecordError(f"{problem}. Leave it out of columns, or {as_numbers}.")
    return RecordError(
        f'{problem}. Give the tasks pandas, with job_env={{"requires": ["pandas"]}} or on each '
        f"node, or {as_numbers}."
    ).cured_by("job_env", "requires=pandas")
