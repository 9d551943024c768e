"""Small facts about the values that records are made of."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

SCALARS = frozenset({str, int, float, bool, type(None)})
#: Whole numbers beyond this one may change when they become floats.
LARGEST_EXACT_FLOAT = 2**53
_TABLES = {("pyarrow", "Table"), ("pyarrow", "RecordBatch"), ("pandas", "DataFrame")}
AN_ITERATOR = "an iterator is not a value: write list(values)"


def as_record(fields: Sequence[Any]) -> Any:
    return fields[0] if len(fields) == 1 else tuple(fields)


def is_flat_tuple(value: Any) -> bool:
    if type(value) is not tuple:
        return False
    for item in value:  # noqa: SIM110, as this takes half the time of all()
        if type(item) not in SCALARS:
            return False
    return True


def is_table(kind: type) -> bool:
    """Tell, with no import, whether a class is Arrow's table or record batch, or a DataFrame."""
    if kind.__module__ == "builtins":
        return False
    names = ((each.__module__.partition(".")[0], each.__name__) for each in kind.__mro__)
    return not _TABLES.isdisjoint(names)


def from_numpy(value: Any) -> Any:
    """Return Python's own value for a numpy scalar, and any other value as it is."""
    kind = type(value)
    # A time's item() is a bare count of nanoseconds, or not, depending on its unit.
    if kind.__module__ == "numpy" and kind.__name__ != "ndarray" and value.dtype.kind in "biufSU":
        return value.item()
    return value


def brief(value: Any, limit: int = 200) -> str:
    """Return a repr that is short enough for a message."""
    text = repr(value[: limit + 1] if isinstance(value, (str, bytes)) else value)
    return text if len(text) <= limit else text[:limit] + "..."


def from_repr(text: str) -> Any:
    """Return the value that the text spells in Python's literals, or else the text itself."""
    import ast

    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def without_negative_zero(key: Any) -> Any:
    """Return the key with each -0.0 as 0.0, since equal keys must be written alike."""
    if isinstance(from_numpy(key), float):
        return abs(key) if key == 0 else key
    if type(key) in (tuple, list, set, frozenset):
        return type(key)(map(without_negative_zero, key))
    if isinstance(key, tuple) and hasattr(key, "_make"):
        return key._make(map(without_negative_zero, key))
    if type(key) is dict:
        return dict(map(without_negative_zero, key.items()))
    return key


def brief_record(record: Any) -> str:
    """Return a short repr of a record as it stands in its file, without its line end."""
    if isinstance(record, str):
        return brief(record[:1000].rstrip("\r\n"))
    if isinstance(record, bytes):
        return brief(record[:1000].rstrip(b"\r\n")).removeprefix("b")
    return brief(record)
