"""Partition folders in Hive's style, such as ``day=2024-05-01``."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime, timezone
from decimal import Decimal
from typing import Any
from urllib.parse import quote, unquote

from hdpmanager.errors import RecordError
from hdpmanager.records.text_values import TYPES, from_text
from hdpmanager.records.values import brief, from_numpy

NULL = "__HIVE_DEFAULT_PARTITION__"
#: A task reports this along with "int" if a partition value is too large for a float to hold
#: exactly, so that the column is not widened to "float".
INEXACT_INT = "large int"
_MOST_NAME_BYTES = 255
#: This matches the characters that Hive escapes, two that Hadoop's XML cannot hold, and the last
#: "$" of a name that ends in "_$folder$", which on S3 would pass for a folder's marker.
_ESCAPED = re.compile(r"""[\x00-\x1f\x7f"#%'*/:=?\[\\\]^{]|[\ufffe\uffff]|(?<=_\$folder)\$\Z""")
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}


def escaped(text: str) -> str:
    return _ESCAPED.sub(lambda found: quote(found[0], safe=""), text)


def split_name(folder_name: str) -> tuple[str, str | None] | None:
    """Return the column and the text that a folder's name gives, or None if it is no partition."""
    column, equals, text = folder_name.partition("=")
    if not (column and equals):
        return None
    text = unquote(text, errors="surrogateescape")
    return unquote(column), None if text == NULL else text


def texts_in(folder: str) -> dict[str, str | None]:
    """Return the text of each partition column along a folder's path."""
    return dict(filter(None, map(split_name, folder.split("/"))))


def values_in(folder: str, types: Mapping[str, str]) -> dict[str, Any]:
    """Return the partition values along a folder's path. A column with no type is text."""
    values: dict[str, Any] = texts_in(folder)
    for column in values.keys() & types.keys():
        try:
            if values[column] is not None:
                values[column] = from_text(values[column], types[column])
        except ValueError as error:
            raise RecordError(f"in the folder {folder}, the column {column!r}: {error}") from None
    return values


def type_name(column: str, value: Any) -> str | None:
    """Return the type under which a value is kept in a folder's name. None has no type."""
    value = from_numpy(value)
    for name, kind in TYPES.items():
        if isinstance(value, kind):
            return name
    if value is None:
        return None
    raise _unfit(column, value, f"Give it one of the types {', '.join(TYPES)}")


def folder_name(column: str, value: Any) -> str:
    """Return the folder's name for a value. Equal values of one type get the same name."""
    kind = type_name(column, value)
    text = NULL if kind is None else _as_text(column, from_numpy(value))
    if kind and text == NULL:
        raise _unfit(column, value, "That text stands for None")
    if re.search("[\ud800-\udfff]", text):
        raise _unfit(column, value, "It has a lone surrogate")
    name = f"{escaped(column)}={escaped(text)}"
    if len(name.encode()) > _MOST_NAME_BYTES:
        raise _unfit(column, value, f"A name may have {_MOST_NAME_BYTES} bytes, escapes included")
    return name


def _as_text(column: str, value: Any) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return int.__repr__(value)
    if isinstance(value, float):
        text = float.__repr__(value + 0.0)  # Adding zero turns -0.0 into 0.0.
        return _NOT_FINITE.get(text, text)
    if isinstance(value, datetime):
        if value != value or getattr(value, "nanosecond", None):
            raise _unfit(column, value, "Give None or a time to the microsecond")
        return (value.astimezone(timezone.utc) if value.tzinfo else value).isoformat(" ")
    if isinstance(value, Decimal):
        from hdpmanager.records.column_values import key_form

        return str(key_form(value))
    return value.isoformat() if isinstance(value, date) else str.__str__(value)


def _unfit(column: str, value: Any, why: str) -> RecordError:
    return RecordError(
        f"no folder's name can hold {brief(value)}, in the partition column {column!r}. {why}."
    )


def common_type(column: str, names: Collection[str]) -> str | None:
    """Return the type that holds values of all the named types, or raise if none does.

    Return None if `names` is empty.
    """
    if INEXACT_INT in names and "float" in names:
        raise RecordError(
            f"the partition column {column!r} has fractions, and a whole number that a float "
            "cannot hold. Give it one type."
        )
    names = set(names) - {INEXACT_INT}
    if names == {"int", "float"}:
        return "float"
    if len(names) > 1:
        one, other, *_ = sorted(names)
        raise RecordError(
            f"the partition column {column!r} is {one} in one record and {other} in another. "
            "Give it one type."
        )
    return next(iter(names), None)


def leaf_glob(columns: Sequence[str]) -> str:
    """Return the glob for a table's partitions, below its folder."""
    return "/".join(escaped(column).replace("}", r"\}") + "=*" for column in columns)
