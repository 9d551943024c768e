"""Turns Arrow's schemas into text and back, changes their nested types, and merges two."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any

from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.tables import different_types

#: This key in a schema's metadata says that the Parquet file stores all its timestamps in the old
#: INT96 type.
INT96_TIMES = b"hdpmanager.int96"
#: A field with this key in its metadata is stored in a type that pyarrow cannot write again.
READ_ONLY = b"hdpmanager.read_only"
_UNITS = ["s", "ms", "us", "ns"]


def from_bytes(data: bytes) -> Any:
    arrow = ARROW.load()
    return arrow.ipc.read_schema(arrow.py_buffer(data))


def as_text(schema: Any) -> str:
    return b64encode(schema.serialize().to_pybytes()).decode()


def from_text(text: str) -> Any:
    return from_bytes(b64decode(text))


def own_metadata(*schemas: Any) -> dict[bytes, bytes] | None:
    """Return the metadata worth writing. That of pandas or Spark would describe other files."""
    return (
        {INT96_TIMES: b""}
        if any(INT96_TIMES in (each.metadata or {}) for each in schemas)
        else None
    )


def changed(kind: Any, change: Callable[[Any], Any] = lambda leaf: leaf) -> Any:
    """Return a type with `change` applied to each of the simple types that are nested in it.

    Dictionary encoding is dropped and a large list becomes a plain one, since the values are the
    same either way.
    """
    arrow = ARROW.load()
    if arrow.types.is_dictionary(kind):
        return changed(kind.value_type, change)
    if arrow.types.is_struct(kind):
        return arrow.struct([(field.name, changed(field.type, change)) for field in kind])
    if arrow.types.is_map(kind):
        return arrow.map_(changed(kind.key_type, change), changed(kind.item_type, change))
    if arrow.types.is_fixed_size_list(kind):
        return arrow.list_(changed(kind.value_type, change), kind.list_size)
    if _is_list(kind):
        return arrow.list_(changed(kind.value_type, change))
    return change(kind)


def with_leaves(schema: Any, change: Callable[[Any], Any]) -> Any:
    return ARROW.load().schema([(field.name, changed(field.type, change)) for field in schema])


def widened(one: Any, other: Any) -> Any:
    """Return the schema that holds the rows of both, or raise and name the column."""
    types = {field.name: field.type for field in one}
    for field in other:
        before = types.get(field.name, field.type)
        if (wider := wider_type(before, field.type)) is None:
            raise different_types(field.name, before, field.type)
        types[field.name] = wider
    return ARROW.load().schema(types, own_metadata(one, other))


def wider_type(one: Any, other: Any) -> Any:
    """Return the type that holds the values of both, or None."""
    arrow = ARROW.load()
    types, both = arrow.types, (one, other)
    if one == other or types.is_null(other):
        return one
    if types.is_null(one):
        return other
    if all(map(types.is_struct, both)):
        fields = {field.name: field.type for field in one}
        for field in other:
            fields[field.name] = wider_type(fields.get(field.name, field.type), field.type)
        return None if any(each is None for each in fields.values()) else arrow.struct(fields)
    if all(map(types.is_map, both)):
        key = wider_type(one.key_type, other.key_type)
        item = wider_type(one.item_type, other.item_type)
        return None if key is None or item is None else arrow.map_(key, item)
    if all(map(_is_list, both)):
        item = wider_type(one.value_type, other.value_type)
        return None if item is None else arrow.list_(item)
    return _wider_leaf(one, other)


def _wider_leaf(one: Any, other: Any) -> Any:
    """Return the common type of two simple types, or None if they have none.

    An integer and a float give a float. Any other two must be read as the same Python type.
    """
    arrow = ARROW.load()
    types, both = arrow.types, (one, other)
    if all(map(types.is_integer, both)):
        is_alike = types.is_signed_integer(one) == types.is_signed_integer(other)
        return max(both, key=lambda kind: kind.bit_width) if is_alike else arrow.int64()
    if all(types.is_integer(kind) or types.is_floating(kind) for kind in both):
        return arrow.float64()
    if all(map(types.is_decimal128, both)):
        scale = max(kind.scale for kind in both)
        whole_digits = max(kind.precision - kind.scale for kind in both)
        return arrow.decimal128(min(whole_digits + scale, 38), scale)
    if all("string" in str(kind) and not types.is_nested(kind) for kind in both):
        return arrow.string()
    if all("binary" in str(kind) and not types.is_nested(kind) for kind in both):
        return arrow.binary()
    are_timestamps = all(map(types.is_timestamp, both)) and bool(one.tz) == bool(other.tz)
    if are_timestamps or all(map(types.is_time, both)) or all(map(types.is_duration, both)):
        return max(both, key=lambda kind: _UNITS.index(kind.unit))
    return None


def _is_list(kind: Any) -> bool:
    types = ARROW.load().types
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))
