"""Writing records as Avro."""

from __future__ import annotations

import io
import json
from datetime import datetime, tzinfo
from functools import partial
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.avro.schemas import (
    PRIMITIVES,
    field_names,
    inferred_type,
    one_column,
    record_schema,
    widened,
)
from hdpmanager.records.formats.base import Writing
from hdpmanager.records.formats.fidelity import refuse_changes
from hdpmanager.records.formats.tables import (
    BatchWriter,
    Row,
    TableFormat,
    column_names,
    refuse_extra,
)
from hdpmanager.records.values import brief, from_numpy
from hdpmanager.records.zones import load_zone

#: Avro's sync marker is usually random, but then no two runs would write the same bytes.
SYNC_MARKER = bytes.fromhex("8d1f5ac3e7b24096a41c6f0b93d8e275")


class AvroWriter(BatchWriter):
    def __init__(
        self, avro: Any, form: TableFormat, file: Any, schema: Any, writing: Writing
    ) -> None:
        super().__init__(form.named_columns, "Avro(schema=...)", writing)
        self._avro = avro
        self._advice = form.advice(writing)
        self._open_file = partial(
            avro.write.Writer,
            file,
            codec=(form.inner_codecs or {})[writing.compression],
            sync_marker=SYNC_MARKER,
            validator=True,
            options={"strict_allow_default": True},  # this refuses nested extra fields
        )
        self._is_fixed = writing.columns is not None
        self._schema = json.loads(writing.columns) if writing.columns else schema
        self._is_inferred = not self._schema
        # fastavro would read a naive time in the zone of whichever node it runs on.
        has_times = '"timestamp-' in json.dumps(schema, default=str)
        self._zone = load_zone(writing.zone) if has_times else None
        self._file: Any = None

    def write_rows(self, rows: list[Row]) -> None:
        if self._zone:
            rows = [_in_zone(row, self._zone) for row in rows]
        if self._is_inferred or self._is_fixed:
            rows = list(map(_with_plain_values, rows))
        if self._is_inferred:
            self._infer(rows)
        else:
            refuse_extra(rows, field_names(self._schema), self._advice)
        if self._is_fixed:
            self._cast(rows)
        self._file = self._file or self._open_file(self._schema)
        required = [field["name"] for field in self._schema["fields"] if "default" not in field]
        for row in rows:
            try:
                self._file.write({name: row.get(name) for name in required} | row)
            except (self._avro.validation.ValidationError, ValueError, TypeError) as error:
                reason = " ".join(str(error).split())
                raise RecordError(f"{brief(row)} does not fit: {reason}. {self._advice}") from None

    def _infer(self, rows: list[Row]) -> None:
        """Take the schema from the first rows, and widen it if later rows need that."""
        if not self._schema:
            self._widen_for(rows)
        try:
            self._check(rows)
        except RecordError:
            if not self._widen_for(rows):
                raise
            self._check(rows)

    def _widen_for(self, rows: list[Row]) -> bool:
        """Make the schema fit the rows too, in a new part. Return whether it has changed."""
        names = column_names(rows)
        schema = record_schema({n: inferred_type(n, [row.get(n) for row in rows]) for n in names})
        if self._schema and not (schema := self._begin_wider(widened, self._schema, schema)):
            return False
        self._schema, self.inferred_columns = schema, json.dumps(schema)
        return True

    def _check(self, rows: list[Row]) -> None:
        refuse_extra(rows, field_names(self._schema), self._advice)
        for field in self._schema["fields"]:
            name, union = field["name"], field["type"]
            values = [row.get(name) for row in rows]
            found = {PRIMITIVES.get(type(value)) for value in values if value is not None}
            if len(union) > 2 or not all(each in union for each in found):
                self._refuse_changes(name, union, values)

    def _cast(self, rows: list[Row]) -> None:
        """Fit the rows to a table's own schema, or raise if a value would change."""
        for field in self._schema["fields"]:
            name, kind = field["name"], field["type"]
            own = [row for row in rows if name in row]
            branches = kind if isinstance(kind, list) else [kind]
            if "double" not in branches and ("long" in branches or "int" in branches):
                for row in own:
                    if isinstance(row[name], float) and row[name].is_integer():
                        row[name] = int(row[name])
            self._refuse_changes(name, kind, [row[name] for row in own])

    def _refuse_changes(self, name: str, kind: Any, values: list[Any]) -> None:
        """Raise if a value would change, as fastavro picks the first branch it can convert to."""
        schema, file = one_column(self._schema, name), io.BytesIO()
        try:
            self._avro.schemaless_writer(file, schema, {name: values})
            stored = self._avro.schemaless_reader(io.BytesIO(file.getvalue()), schema)[name]
        except (ValueError, TypeError, OverflowError) as error:
            raise RecordError(
                f"the column {name!r} is {kind}, which does not fit: {error}. {self._advice}"
            ) from None
        refuse_changes(name, values, stored, self._advice, self._is_fixed)

    def _end_file(self) -> None:
        if self._file:
            self._file.flush()
            self._file = None


def _with_plain_values(value: Any) -> Any:
    """Turn each tuple into a list, since fastavro takes a pair for a type's name and a value."""
    if isinstance(value, dict):
        return {name: _with_plain_values(each) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_with_plain_values, value))
    return from_numpy(value)


def _in_zone(value: Any, zone: tzinfo) -> Any:
    if isinstance(value, dict):
        return {name: _in_zone(each, zone) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return (tuple if isinstance(value, tuple) else list)(_in_zone(each, zone) for each in value)
    return value.replace(tzinfo=zone) if isinstance(value, datetime) and not value.tzinfo else value
