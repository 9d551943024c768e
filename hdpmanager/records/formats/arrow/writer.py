"""Writing Arrow tables. Each record is checked, as pyarrow would drop a field or a fraction."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime
from itertools import chain
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.base import Writing
from hdpmanager.records.formats.fidelity import refuse_changes
from hdpmanager.records.formats.tables import (
    SAME_COLUMNS,
    BatchWriter,
    Row,
    column_names,
    refuse_extra,
)
from hdpmanager.records.lines import MB
from hdpmanager.records.values import brief

_ROW_GROUP_BYTES = 32 * MB
#: A column of each Arrow type stores a value of exactly the matching Python type unchanged.
_PYTHON_TYPES = {
    "bool": bool,
    "int64": int,
    "double": float,
    "string": str,
    "binary": bytes,
    "date32[day]": date,
}


class ArrowWriter(BatchWriter):
    def __init__(
        self,
        format_name: str,
        open_file: Callable[[Any], Any],
        columns: Sequence[str] | None,
        schema: Any,
        writing: Writing,
    ) -> None:
        super().__init__(columns, f"{format_name}(columns=[...])", writing)
        self._format_name = format_name
        self._advice = f"{SAME_COLUMNS} {format_name}(schema=...)."
        self._arrow = ARROW.load()
        self._open_file = open_file
        self._schema = schema
        self._is_inferred = not schema
        self._file: Any = None
        self._group: list[Any] = []
        self._group_bytes = min(writing.buffer_bytes // 2, _ROW_GROUP_BYTES)

    def write_rows(self, rows: list[Row]) -> None:
        if not self._schema:
            names = self._columns or column_names(rows)
            self._schema = self._arrow.schema({name: self._inferred(rows, name) for name in names})
            self.inferred_columns = {field.name: str(field.type) for field in self._schema}
        refuse_extra(rows, self._schema.names, self._advice)
        columns = [self._column(rows, field.name, field) for field in self._schema]
        self._group.append(self._arrow.table(columns, schema=self._schema))
        if sum(table.nbytes for table in self._group) > self._group_bytes:
            self._write_group()

    def _inferred(self, rows: list[Row], name: str) -> Any:
        kind = self._column(rows, name).type
        if "struct<>" in str(kind):
            raise RecordError(f"the dicts in the column {name!r} are all empty. {self._advice}")
        is_decimal = self._arrow.types.is_decimal128(kind)  # later rows may have more digits
        return self._arrow.decimal128(38, kind.scale) if is_decimal else kind

    def _column(self, rows: list[Row], name: str, field: Any = None) -> Any:
        values = [row.get(name) for row in rows]
        try:
            column = self._arrow.array(values, field and field.type)
            if field and self._is_inferred:
                if not {_PYTHON_TYPES.get(str(field.type)), type(None)}.issuperset(
                    map(type, values)
                ):
                    refuse_changes(name, values, column.to_pylist(), self._advice)
            elif field:
                self._refuse_loss(values, field.type)
                if column.null_count and not field.nullable:
                    raise ValueError("a value is None")
        except RecordError:
            raise
        except (ValueError, TypeError, OverflowError, self._arrow.ArrowException) as error:
            kind = f"is {field.type}, which does not fit" if field else "has no one type"
            raise RecordError(f"the column {name!r} {kind}: {error}. {self._advice}") from None
        return column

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
        self._group = []

    def close(self) -> None:
        self.flush()
        if self._group:
            self._write_group()
        if self._file:
            self._file.close()


def _is_time_for(value: Any, kind: Any) -> bool:
    if not isinstance(value, datetime) or (value.tzinfo is None) != (kind.tz is None):
        return False
    nanoseconds = 1000 * value.microsecond + getattr(value, "nanosecond", 0)  # pandas adds these
    return not nanoseconds % {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}[kind.unit]


def _refuse(misfits: Iterable[Any]) -> None:
    for value in misfits:
        raise ValueError(f"{brief(value)} would be changed")
