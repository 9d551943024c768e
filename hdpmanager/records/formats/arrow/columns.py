"""Arrow tables from Python's values, and back. No value changes on the way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from itertools import chain, repeat
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.arrow import schemas
from hdpmanager.records.formats.arrow.values import ARROW, refuse_lost_nanoseconds
from hdpmanager.records.formats.fidelity import refuse_changes
from hdpmanager.records.formats.tables import Row, column_names

#: A column of each Arrow type stores a value of exactly the matching Python type unchanged.
_PYTHON_TYPES = {
    **dict.fromkeys(["int8", "int16", "int32", "int64"], int),
    "bool": bool,
    "double": float,
    "string": str,
    "binary": bytes,
    "date32[day]": date,
}
#: For these declared types, Arrow's type does not depend on the values.
_DECLARED = {"str": "string", "int": "int64", "float": "double", "bool": "bool", "date": "date32"}
_ROWS_AT_ONCE = 4096
_DAY_ZERO = date(1970, 1, 1).toordinal()


def refuse_changed(
    name: str, values: Sequence[Any], column: Any, advice: str, casts: bool = False
) -> None:
    """Raise unless the column gives back the values that it was made from."""
    unchanged = {_PYTHON_TYPES.get(str(column.type)), type(None)}
    if not unchanged.issuperset(map(type, values)):
        refuse_changes(name, values, column.to_pylist(), advice, casts)


def column_of(name: str, values: Sequence[Any], advice: str = "", kind: Any = None) -> Any:
    """Return the values as a column: of the type `kind` if they fit that, or else of their own."""
    arrow = ARROW.load()
    try:
        column = arrow.array(values, kind)
        if kind is None and arrow.types.is_decimal128(column.type):  # Others may have more digits.
            column = column.cast(arrow.decimal128(38, column.type.scale))
        refuse_changed(name, values, column, advice)
    except (RecordError, ValueError, TypeError, OverflowError, arrow.ArrowException) as error:
        if kind is not None:
            return column_of(name, values, advice)
        if isinstance(error, RecordError):
            raise
        raise RecordError(f"the column {name!r} has no one type: {error}. {advice}") from None
    return column


def table_of(rows: Sequence[Row], types: Mapping[str, str], advice: str) -> Any:
    """Return a table with a column for each key of any row. `types` names the declared types."""
    return ARROW.load().table(
        {
            name: column_of(
                name, [row.get(name) for row in rows], advice, declared_type(types.get(name))
            )
            for name in column_names(rows)
        }
    )


def declared_type(name: str | None) -> Any:
    """Return Arrow's type for one that the user has declared, or None if the values decide."""
    alias = _DECLARED.get(name or "")
    return alias and ARROW.load().type_for_alias(alias)


def with_constants(table: Any, values: Mapping[str, Any], types: Mapping[str, Any]) -> Any:
    """Return the table with the same value in each row of some columns, which may be new.

    `types` holds Arrow's types or the names of declared ones.
    """
    arrow = ARROW.load()
    for name, value in values.items():
        index, kind = table.schema.get_field_index(name), types.get(name)
        if isinstance(kind, str):
            kind = declared_type(kind)
        elif kind is None and index >= 0:
            kind = table.schema.field(name).type
        column = arrow.repeat(column_of(name, [value], kind=kind)[0], table.num_rows)
        table = (
            table.set_column(index, name, column)
            if index >= 0
            else table.append_column(name, column)
        )
    return table


def own_copy(table: Any) -> Any:
    """Return a table or record batch as a table that shares no memory with it.

    A column may be a view of a numpy array that the user's code goes on to change, or of a far
    larger table, which it would keep in memory.
    """
    arrow = ARROW.load()
    refuse_repeated(table.schema.names)
    columns = []
    for column in table.columns:
        column = plain(column)
        chunks = column.chunks if isinstance(column, arrow.ChunkedArray) else [column]
        with suppress(arrow.ArrowInvalid):  # One array cannot hold over 2 GB of text.
            chunks = [arrow.concat_arrays(chunks)] if chunks else []
        columns.append(arrow.chunked_array(chunks, column.type))
    return arrow.table(columns, table.schema.names, metadata=schemas.own_metadata(table.schema))


def plain(column: Any) -> Any:
    """Return the column without dictionary encoding, and with lists of the usual kind."""
    kind = schemas.changed(column.type)
    return column if kind == column.type else column.cast(kind)


def refuse_repeated(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise RecordError(f"a column's name is repeated in {list(names)}")


def slices(table: Any, most_bytes: int) -> Iterator[Any]:
    """Cut a table into parts of about that size."""
    rows = max(table.num_rows * most_bytes // max(table.nbytes, 1), 1)
    return (table.slice(start, rows) for start in range(0, table.num_rows, rows))


def rows_of(table: Any) -> Iterator[Row]:
    """Yield the rows of a table or record batch, making a few dicts at a time."""
    refuse_repeated(table.schema.names)
    for start in range(0, table.num_rows, _ROWS_AT_ONCE):
        yield from as_dicts(table.slice(start, _ROWS_AT_ONCE))


def as_dicts(table: Any) -> list[Row]:
    if not table.num_columns:
        return [{} for _ in range(table.num_rows)]
    refuse_lost_nanoseconds(table)
    columns = list(map(_as_list, table.columns))
    return list(map(dict, map(zip, repeat(table.schema.names), zip(*columns))))


def _as_list(column: Any) -> list[Any]:
    if column.null_count or not ARROW.load().types.is_date32(column.type):
        values: list[Any] = column.to_pylist()
        return values
    # pyarrow takes ten times as long to make a date.
    chunks = getattr(column, "chunks", [column])
    days = chain.from_iterable(chunk.view("int32").to_pylist() for chunk in chunks)
    return [date.fromordinal(_DAY_ZERO + day) for day in days]
