"""Infers an Avro schema from values, and merges two schemas into one that fits the rows of both."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime
from itertools import chain
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.tables import different_types
from hdpmanager.records.values import LARGEST_EXACT_FLOAT, brief

PRIMITIVES = {bool: "boolean", int: "long", float: "double", str: "string", bytes: "bytes"}
_ADVICE = "Give every record the same columns and types, or name them: Avro(schema=...)."
#: An array and a map each keep the type of their contents under this key.
_CONTENTS = {"array": "items", "map": "values"}


def field_names(schema: Mapping[str, Any]) -> list[str]:
    return [field["name"] for field in schema.get("fields", ())]


def record_schema(types: Mapping[str, Any]) -> dict[str, Any]:
    for name in types:
        if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            raise RecordError(f"Avro's names have ASCII letters, digits and _ only, not {name!r}")
    fields = [{"name": name, "type": each, "default": None} for name, each in types.items()]
    return {"type": "record", "name": "Record", "fields": fields}


def inferred_type(column: str, values: Iterable[Any]) -> list[Any]:
    """Return the union of null and the Avro types of all the values."""
    by_kind: dict[type, list[Any]] = {}
    for value in values:
        if value is not None:
            by_kind.setdefault(type(value), []).append(value)
    if len(by_kind.keys() & {date, datetime}) and len(by_kind) > 1:
        raise RecordError(f"the column {column!r} mixes times with other types. {_ADVICE}")
    if by_kind.keys() == {int, float} and max(map(abs, by_kind[int])) <= LARGEST_EXACT_FLOAT:
        del by_kind[int]
    # In the union, "long" must precede "double", which would also accept a whole number.
    kinds = sorted(by_kind, key=lambda kind: kind.__name__, reverse=True)
    return ["null", *(_branch(column, kind, by_kind[kind]) for kind in kinds)]


def _branch(column: str, kind: type, values: list[Any]) -> Any:
    if kind is list:
        return {"type": "array", "items": inferred_type(column, chain.from_iterable(values))}
    if kind is dict:
        items = chain.from_iterable(map(dict.values, values))
        return {"type": "map", "values": inferred_type(column, items)}
    if kind is date:
        return {"type": "int", "logicalType": "date"}
    if kind is datetime:
        if len({each.tzinfo is None for each in values}) > 1:
            raise RecordError(f"the column {column!r} has times with and without a zone. {_ADVICE}")
        return {
            "type": "long",
            "logicalType": f"{'' if values[0].tzinfo else 'local-'}timestamp-micros",
        }
    if kind not in PRIMITIVES:
        raise RecordError(
            f"the column {column!r} holds {brief(values[0])}, whose type only a schema can say"
        )
    return PRIMITIVES[kind]


def widened(one: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Return the inferred schema that holds the rows of both, or raise and name the column."""
    types = {field["name"]: field["type"] for field in one["fields"]}
    for field in other["fields"]:
        before = types.get(field["name"], ["null"])
        if not (wider := _wider_union(before, field["type"])):
            raise different_types(field["name"], before, field["type"])
        types[field["name"]] = wider
    return record_schema(types)


def _wider_union(one: list[Any], other: list[Any]) -> list[Any] | None:
    for wide, narrow in (one, other), (other, one):
        branches = {_label(branch): branch for branch in wide}
        for branch in narrow:
            label = _label(branch)
            if label not in branches and not (label == "long" and "double" in branches):
                break
            if key := _CONTENTS.get(label):
                if not (contents := _wider_union(branches[label][key], branch[key])):
                    return None
                branches[label] = {**branch, key: contents}
        else:
            return list(branches.values())
    return None


def _label(branch: Any) -> str:
    return str(branch if isinstance(branch, str) else branch.get("logicalType", branch["type"]))


def with_optional(schema: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Return a schema for reading, in which the named fields are None if a file lacks them."""
    fields = [
        {**field, "type": _with_null(field["type"]), "default": None}
        if field["name"] in names
        else field
        for field in schema["fields"]
    ]
    return {**schema, "fields": fields}


def _with_null(kind: Any) -> list[Any]:
    branches = kind if isinstance(kind, list) else [kind]
    return ["null", *(branch for branch in branches if branch != "null")]


def one_column(schema: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Return the schema of a record that holds all values of one column in an array.

    The other fields stay as empty arrays, since they may define types that the column refers to.
    """
    fields = [
        {"name": field["name"], "type": {"type": "array", "items": field["type"]}, "default": []}
        for field in schema["fields"][: field_names(schema).index(name) + 1]
    ]
    return {**schema, "fields": fields}
