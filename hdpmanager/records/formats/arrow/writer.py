"""Writing Arrow tables. Each record is checked, as pyarrow would drop a field or a fraction."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from itertools import chain, repeat
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.arrow import schemas
from hdpmanager.records.formats.arrow.columns import column_of, plain, refuse_changed, rows_of
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.base import Writing
from hdpmanager.records.formats.tables import (
    BatchWriter,
    Row,
    TableFormat,
    column_names,
    refuse_extra,
)
from hdpmanager.records.lines import MB
from hdpmanager.records.values import brief

_ROW_GROUP_BYTES = 32 * MB
#: A table costs this much for each column, however few rows it has.
_COLUMN_BYTES = 500


def group_bytes(writing: Writing) -> int:
    """Return how many bytes of rows are held and written together."""
    return min(writing.buffer_bytes // 2, _ROW_GROUP_BYTES)


class ArrowWriter(BatchWriter):
    takes_tables = True

    def __init__(
        self, form: TableFormat, open_file: Callable[[Any], Any], schema: Any, writing: Writing
    ) -> None:
        self._format_name = type(form).__name__
        super().__init__(form.named_columns, f"{self._format_name}(columns=[...])", writing)
        self._advice = form.advice(writing)
        self._arrow = ARROW.load()
        self._open_file = open_file
        self._is_fixed = writing.columns is not None
        self._schema = schemas.from_text(writing.columns) if writing.columns else schema
        self._is_inferred = not self._schema
        self._file: Any = None
        self._group: list[Any] = []
        self._held_bytes, self._group_bytes = 0, group_bytes(writing)

    def write_rows(self, rows: list[Row]) -> None:
        if not self._schema:
            self._widen_for(rows)
        try:
            table = self._table(rows)
        except RecordError:
            if not (self._is_inferred and self._widen_for(rows)):
                raise
            table = self._table(rows)
        self._hold(table)

    def add_table(self, table: Any) -> None:
        if not table.num_rows:
            return
        self.flush()
        columns = {name: plain(table[name]) for name in table.column_names}
        if self._is_inferred:
            names = self._columns or column_names([columns])
            types = {n: columns[n].type if n in columns else self._arrow.null() for n in names}
            self._widen(self._arrow.schema(types, schemas.own_metadata(table.schema)))
        refuse_extra([columns], self._schema.names, self._advice)
        nothing = self._arrow.nulls(table.num_rows)
        fitted = [self._fitted(columns.get(each.name, nothing), each) for each in self._schema]
        self._hold(self._arrow.table(fitted, schema=self._schema))
        self.records += table.num_rows

    def _fitted(self, column: Any, field: Any) -> Any:
        """Return the column in the field's type. Only a cast that may lose something is checked."""
        types, kind = self._arrow.types, column.type
        are_whole = types.is_integer(kind) and types.is_integer(field.type)
        is_safe = are_whole or schemas.wider_type(field.type, kind) == field.type
        if is_safe and (field.nullable or not column.null_count):
            with suppress(self._arrow.ArrowException):
                return column if kind == field.type else column.cast(field.type)
        rows = rows_of(self._arrow.table({field.name: column}))
        return self._column([row[field.name] for row in rows], field)

    def _hold(self, table: Any) -> None:
        self._group.append(table)
        self._held_bytes += table.nbytes + _COLUMN_BYTES * table.num_columns
        if self._held_bytes > self._group_bytes:
            self._write_group()

    def _table(self, rows: list[Row]) -> Any:
        refuse_extra(rows, self._schema.names, self._advice)
        columns = [self._column(_values(rows, field.name), field) for field in self._schema]
        return self._arrow.table(columns, schema=self._schema)

    def _widen_for(self, rows: list[Row]) -> bool:
        names = self._columns or column_names(rows)
        types = {name: column_of(name, _values(rows, name), self._advice).type for name in names}
        return self._widen(self._arrow.schema(types))

    def _widen(self, schema: Any) -> bool:
        """Make the schema hold this one too, in a new part. Return whether it has changed."""
        if self._schema and not (
            schema := self._begin_wider(schemas.widened, self._schema, schema)
        ):
            return False
        for field in schema:
            if "struct<>" in str(field.type):
                problem = f"the dicts in the column {field.name!r} are all empty"
                raise RecordError(f"{problem}. {self._advice}")
        self._schema, self.inferred_columns = schema, schemas.as_text(schema)
        return True

    def _column(self, values: list[Any], field: Any) -> Any:
        if "map<" in str(field.type):
            values = [self._with_pairs(value, field.type) for value in values]
        try:
            column = self._arrow.array(values, field.type)
            if self._is_inferred or self._is_fixed:
                refuse_changed(field.name, values, column, self._advice, self._is_fixed)
            else:
                self._refuse_loss(values, field.type)
            if column.null_count and not field.nullable:
                raise ValueError("a value is None")
        except RecordError:
            raise
        except (ValueError, TypeError, OverflowError, self._arrow.ArrowException) as error:
            problem = f"the column {field.name!r} is {field.type}, which does not fit"
            raise RecordError(f"{problem}: {error}. {self._advice}") from None
        return column

    def _with_pairs(self, value: Any, kind: Any) -> Any:
        """Make tuples of the items of each map, which JSON has turned into lists on their way."""
        types = self._arrow.types
        if isinstance(value, dict) and types.is_struct(kind):
            own = (field for field in kind if field.name in value)
            return value | {
                each.name: self._with_pairs(value[each.name], each.type) for each in own
            }
        if isinstance(value, list) and types.is_map(kind):
            return [
                (item[0], self._with_pairs(item[1], kind.item_type))
                if isinstance(item, list) and len(item) == 2
                else item
                for item in value
            ]
        if isinstance(value, list) and hasattr(kind, "value_type"):
            return [self._with_pairs(item, kind.value_type) for item in value]
        return value

    def _refuse_loss(self, values: Iterable[Any], kind: Any) -> None:
        types = self._arrow.types
        values = [value for value in values if value is not None]
        if types.is_struct(kind):
            dicts = [value for value in values if isinstance(value, dict)]
            if extra := set().union(*dicts) - {field.name for field in kind}:
                raise ValueError(f"its field {extra.pop()!r} would be lost")
            for field in kind:
                self._refuse_loss((each.get(field.name) for each in dicts), field.type)
        elif types.is_map(kind):
            pairs = chain.from_iterable(
                each.items() if isinstance(each, dict) else each for each in values
            )
            self._refuse_loss((item for _, item in pairs), kind.item_type)
        elif types.is_nested(kind):
            _refuse(value for value in values if isinstance(value, (str, bytes, dict)))
            self._refuse_loss(chain.from_iterable(values), kind.value_type)
        elif types.is_integer(kind):
            _refuse(value for value in values if value != int(value))
        elif types.is_binary(kind) or types.is_large_binary(kind):
            _refuse(value for value in values if isinstance(value, str))
        elif types.is_string(kind) or types.is_large_string(kind):
            _refuse(value for value in values if not isinstance(value, str))
        elif types.is_date(kind):
            _refuse(value for value in values if isinstance(value, (datetime, int, float)))
        elif types.is_timestamp(kind):
            _refuse(value for value in values if not _is_time_for(value, kind))

    def _write_group(self) -> None:
        try:
            self._file = self._file or self._open_file(self._schema)
            self._file.write_table(self._arrow.concat_tables(self._group))
        except self._arrow.ArrowException as error:
            raise RecordError(
                f"{self._format_name} cannot hold the records: {error}. {self._advice}"
            ) from None
        self._group, self._held_bytes = [], 0

    def _end_file(self) -> None:
        if self._group:
            self._write_group()
        if self._file:
            self._file.close()
            self._file = None


def _values(rows: list[Row], name: str) -> list[Any]:
    return list(map(dict.get, rows, repeat(name)))


def _is_time_for(value: Any, kind: Any) -> bool:
    if not isinstance(value, datetime) or (value.tzinfo is None) != (kind.tz is None):
        return False
    nanoseconds = 1000 * value.microsecond + getattr(value, "nanosecond", 0)  # pandas adds these
    return not nanoseconds % {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}[kind.unit]


def _refuse(misfits: Iterable[Any]) -> None:
    for value in misfits:
        raise ValueError(f"{brief(value)} would be changed")
