"""DataFrames from Arrow's tables and from rows, and back. No value changes on the way.

pandas' own conversions would turn whole numbers beside None into floats, and lists into arrays.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.arrow import schemas
from hdpmanager.records.formats.arrow.columns import (
    column_of,
    own_copy,
    plain,
    refuse_repeated,
    rows_of,
    table_of,
)
from hdpmanager.records.formats.arrow.values import ARROW, PANDAS
from hdpmanager.records.formats.tables import Row, column_names

_ADVICE = "Give the DataFrame's column one type."


def frame_of_table(table: Any) -> Any:
    columns = {name: _series(table[name]) for name in table.column_names}
    return PANDAS.load().DataFrame(columns, index=range(table.num_rows))


def frame_of_rows(rows: Sequence[Row], types: Mapping[str, str]) -> Any:
    """Return a DataFrame in which nested values, and those of several types, stay Python's."""
    pandas = PANDAS.load()

    def series(name: str) -> Any:
        values = [row.get(name) for row in rows]
        if not any(isinstance(value, (dict, list, tuple)) for value in values):
            try:
                return _series(table_of([{name: each} for each in values], types, "")[name])
            except RecordError:
                pass
        return pandas.Series(values, dtype=object)

    return pandas.DataFrame({name: series(name) for name in column_names(rows)})


def _series(column: Any) -> Any:
    """Return a column in pandas' usual dtype, or in one that holds it exactly if that cannot."""
    pandas, types = PANDAS.load(), ARROW.load().types
    column = plain(column)
    kind, dtype = column.type, None
    if types.is_integer(kind) and column.null_count:
        dtype = f"{'' if types.is_signed_integer(kind) else 'U'}Int{kind.bit_width}"
    elif types.is_boolean(kind) and column.null_count:
        dtype = "boolean"
    elif not any(test(kind) for test in _usual_types(types)):
        dtype = pandas.ArrowDtype(kind)
    dtype = dtype and pandas.api.types.pandas_dtype(dtype)
    return column.to_pandas(types_mapper=lambda _: dtype)


def _usual_types(types: Any) -> list[Any]:
    return [
        *(types.is_integer, types.is_floating, types.is_boolean, types.is_null),
        *(types.is_string, types.is_large_string, types.is_timestamp, types.is_duration),
    ]


def table_of_frame(frame: Any) -> Any:
    columns = _columns(frame)
    column_names([columns])
    for name, column in columns.items():
        if isinstance(column, list):
            columns[name] = column_of(name, column, _ADVICE)
    return own_copy(ARROW.load().table(columns))


def rows_of_frame(frame: Any) -> Iterator[Row]:
    columns = _columns(frame)
    values = [
        each if isinstance(each, list) else _values(name, each) for name, each in columns.items()
    ]
    return map(dict, map(zip, repeat(list(columns)), zip(*values) if values else [()] * len(frame)))


def _values(name: Any, column: Any) -> Iterator[Any]:
    return (row[str(name)] for row in rows_of(ARROW.load().table({str(name): column})))


def _columns(frame: Any) -> dict[Any, Any]:
    """Return the named levels of the index and then the columns, each in Arrow or as a list."""
    index = frame.index
    levels = [(name, index.get_level_values(n)) for n, name in enumerate(index.names)]
    named = [each for each in levels if each[0] is not None and not _is_a_column(frame, *each)]
    columns = [*named, *frame.items()]
    refuse_repeated([name for name, _ in columns])
    return {name: _column(name, series) for name, series in columns}


def _is_a_column(frame: Any, name: Any, level: Any) -> bool:
    """Tell whether a column repeats a level of the index, as after ``drop=False``."""
    return name in frame.columns and list(level) == list(frame[name])


def _column(name: Any, series: Any) -> Any:
    arrow = ARROW.load()
    if series.dtype == object:
        return [None if missing else each for each, missing in zip(series, series.isna())]
    try:
        column = plain(arrow.array(series, from_pandas=True))
    except (ValueError, TypeError, arrow.ArrowException) as error:
        raise RecordError(
            f"the column {name!r} cannot leave pandas: {error}. Convert it."
        ) from None
    if "pandas." in str(column.type):  # Its values would be stored as bare numbers.
        raise RecordError(
            f"the column {name!r} is {series.dtype}. Convert it, as with astype(str)."
        )
    # pandas holds all text as large strings, which would make the column differ from its input.
    return column.cast(schemas.changed(column.type, _small)) if column.nbytes < 2**31 else column


def _small(kind: Any) -> Any:
    arrow = ARROW.load()
    return arrow.string() if arrow.types.is_large_string(kind) else kind


def without_missing(value: Any) -> Any:
    """Return a record that was taken from a DataFrame, with None for each missing value."""
    kind = type(value)
    if kind in (str, int):
        return value
    if kind is dict:
        return {name: without_missing(item) for name, item in value.items()}
    if kind in (tuple, list):
        return kind(map(without_missing, value))
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(without_missing, value))
    pandas = PANDAS.load()
    is_missing = pandas.api.types.is_scalar(value) and pandas.isna(value)
    return None if is_missing else value
