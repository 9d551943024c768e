"""Checking that a column gives back what went in, since libraries convert values silently."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from itertools import repeat
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.libraries import Library
from hdpmanager.records.values import brief

#: A value counts as the first of these types that it is an instance of.
_KINDS = (bool, int, float, str, (bytes, bytearray), Decimal, datetime, date, time, timedelta)
_SIMPLE = frozenset({type(None), bool, int, float, str, bytes, Decimal, datetime, date})
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def refuse_changes(
    column: str, values: Iterable[Any], stored: Iterable[Any], advice: str, casts: bool = False
) -> None:
    for value, came_back in zip(values, stored):
        if not is_kept(value, came_back, casts):
            raise RecordError(
                f"in the column {column!r}, {brief(value)} would become {brief(came_back)}. "
                + advice
            )


def is_kept(value: Any, came_back: Any, casts: bool = False) -> bool:
    """Return whether a value came back equal and of the same type.

    These changes are allowed: a tuple or an array to a list, numpy's scalar to Python's, a whole
    number to an equal float, an aware time to the same instant, and an absent field to None.
    With `casts`, any number may also become an equal one, and a dict the pairs of a map.
    """
    is_simple = type(value) in _SIMPLE and not getattr(value, "tzinfo", None)
    if is_simple and type(value) is type(came_back) and value == came_back:
        return True
    if _is_same_vector(value, came_back):
        return True
    value, came_back = _from_numpy(value), _from_numpy(came_back)
    if casts and isinstance(value, Mapping) and isinstance(came_back, list):
        value = list(value.items())
    if isinstance(value, (list, tuple)):
        is_alike = isinstance(came_back, (list, tuple)) and len(value) == len(came_back)
        return is_alike and all(map(is_kept, value, came_back, repeat(casts)))
    if isinstance(value, Mapping):
        is_alike = isinstance(came_back, dict) and value.keys() <= came_back.keys()
        return is_alike and all(
            is_kept(value.get(name), each, casts) for name, each in came_back.items()
        )
    kinds = _kind(value), _kind(came_back)
    is_cast = kinds == (int, float) or (casts and {int, float, Decimal}.issuperset(kinds))
    if kinds[0] != kinds[1] and not is_cast:
        return False
    if isinstance(value, datetime) and value.tzinfo and came_back.tzinfo:
        # In Python, a time in the hour that a zone repeats never equals a time in another zone.
        return bool(value - _EPOCH == came_back - _EPOCH)
    return bool(value == came_back or (value != value and came_back != came_back))


def _is_same_vector(value: Any, came_back: Any) -> bool:
    """Compare an array of floats in one step, since a model gives hundreds for each record."""
    is_vector = type(value).__name__ == "ndarray" and value.ndim == 1 and value.dtype.kind == "f"
    return bool(is_vector and value.tolist() == came_back and {*map(type, came_back)} == {float})


def _kind(value: Any) -> Any:
    return next((kind for kind in _KINDS if isinstance(value, kind)), type(value))


def _from_numpy(value: Any) -> Any:
    if type(value).__module__ != "numpy":
        return value
    if value.shape:
        return list(value)
    if value.dtype.kind in "mM" and isinstance(value.item(), int):
        pandas = Library("pandas", "pandas").load()  # Python has no type for nanoseconds

        return pandas.Timestamp(value) if value.dtype.kind == "M" else pandas.Timedelta(value)
    return value.item()
