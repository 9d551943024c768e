"""Writing records as Avro, and inferring a schema for them."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, tzinfo
from functools import partial
from itertools import chain
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Writing
from hdpmanager.records.formats.fidelity import refuse_changes
from hdpmanager.records.formats.tables import (
    SAME_COLUMNS,
    BatchWriter,
    Row,
    column_names,
    refuse_extra,
)
from hdpmanager.records.values import brief, from_numpy
from hdpmanager.records.zones import load_zone

#: Avro's sync marker is usually random, but then no two runs would write the same bytes.
SYNC_MARKER = bytes.fromhex("8d1f5ac3e7b24096a41c6f0b93d8e275")
_PRIMITIVES = {bool: "boolean", int: "long", float: "double", str: "string", bytes: "bytes"}
_ADVICE = f"{SAME_COLUMNS} Avro(schema=...)."


class AvroWriter(BatchWriter):
    def __init__(self, avro: Any, file: Any, schema: Any, codec: str, writing: Writing) -> None:
        super().__init__(schema and field_names(schema), "Avro(schema=...)", writing)
        self._avro = avro
        self._open_file = partial(
            avro.write.Writer,
            file,
            codec=codec,
            sync_marker=SYNC_MARKER,
            validator=True,
            options={"strict_allow_default": True},  # this refuses nested extra fields
        )
        self._schema = schema
        self._is_inferred = not schema
        # fastavro would read a naive time in the zone of whichever node it runs on.
        self._zone = (
            load_zone(writing.zone) if '"timestamp-' in json.dumps(schema, default=str) else None
        )
        self._file: Any = None

    def write_rows(self, rows: list[Row]) -> None:
        if self._is_inferred:
            rows = list(map(_with_plain_values, rows))
            self._infer(rows)
        elif self._zone:
            rows = [_in_zone(row, self._zone) for row in rows]
        self._file = self._file or self._open_file(self._schema)
        refuse_extra(rows, field_names(self._schema), _ADVICE)
        required = [field["name"] for field in self._schema["fields"] if "default" not in field]
        for row in rows:
            try:
                self._file.write({name: row.get(name) for name in required} | row)
            except (self._avro.validation.ValidationError, ValueError, TypeError) as error:
                reason = " ".join(str(error).split())
                raise RecordError(f"{brief(row)} does not fit: {reason}. {_ADVICE}") from None

    def _infer(self, rows: list[Row]) -> None:
        """Take the schema from the first rows, and hold every row to it."""
        if not self._schema:
            names = column_names(rows)
            types = {name: _type_of(name, [row.get(name) for row in rows]) for name in names}
            self._schema = record_schema(types)
            self.inferred_columns = {name: str(each) for name, each in types.items()}
        for field in self._schema["fields"]:
            name, union = field["name"], field["type"]
            values = [row.get(name) for row in rows]
            found = {_PRIMITIVES.get(type(value)) for value in values if value is not None}
            if len(union) > 2 or not all(each in union for each in found):
                self._refuse_changes(name, union, values)

    def _refuse_changes(self, name: str, union: list[Any], values: list[Any]) -> None:
        """Raise if a value would change, as fastavro picks the first branch it can convert to."""
        schema, file = {"type": "array", "items": union}, io.BytesIO()
        try:
            self._avro.schemaless_writer(file, schema, values)
            stored = self._avro.schemaless_reader(io.BytesIO(file.getvalue()), schema)
        except (ValueError, TypeError, OverflowError) as error:
            raise RecordError(
                f"the column {name!r} is {union}, which does not fit: {error}. {_ADVICE}"
            ) from None
        refuse_changes(name, values, stored, _ADVICE)

    def close(self) -> None:
        self.flush()
        if self._file:
            self._file.flush()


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


def field_names(schema: Mapping[str, Any]) -> list[str]:
    return [field["name"] for field in schema.get("fields", ())]


def record_schema(types: Mapping[str, Any]) -> dict[str, Any]:
    for name in types:
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            raise RecordError(f"Avro's names have ASCII letters, digits and _ only, not {name!r}")
    fields = [{"name": name, "type": each, "default": None} for name, each in types.items()]
    return {"type": "record", "name": "Record", "fields": fields}


def _type_of(column: str, values: Iterable[Any]) -> list[Any]:
    """Return the union of null and the Avro types of all the values."""
    by_kind: dict[type, list[Any]] = {}
    for value in values:
        if value is not None:
            by_kind.setdefault(type(value), []).append(value)
    if len(by_kind.keys() & {date, datetime}) and len(by_kind) > 1:
        raise RecordError(f"the column {column!r} mixes times with other types. {_ADVICE}")
    # In the union, "long" must precede "double", which would also accept a whole number.
    kinds = sorted(by_kind, key=lambda kind: kind.__name__, reverse=True)
    return ["null", *(_branch(column, kind, by_kind[kind]) for kind in kinds)]


def _branch(column: str, kind: type, values: list[Any]) -> Any:
    if kind is list:
        return {"type": "array", "items": _type_of(column, chain.from_iterable(values))}
    if kind is dict:
        items = chain.from_iterable(map(dict.values, values))
        return {"type": "map", "values": _type_of(column, items)}
    if kind is date:
        return {"type": "int", "logicalType": "date"}
    if kind is datetime:
        if len({each.tzinfo is None for each in values}) > 1:
            raise RecordError(f"the column {column!r} has times with and without a zone. {_ADVICE}")
        return {
            "type": "long",
            "logicalType": f"{'' if values[0].tzinfo else 'local-'}timestamp-micros",
        }
    if kind not in _PRIMITIVES:
        raise RecordError(
            f"the column {column!r} holds {brief(values[0])}, whose type only a schema can say"
        )
    return _PRIMITIVES[kind]
