"""Short cuts past the JSON library, whose every call has a high fixed cost."""

from __future__ import annotations

from collections.abc import Callable
from json.encoder import encode_basestring
from typing import Any

_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_SCALARS: dict[type, Callable[[Any], str]] = {
    str: encode_basestring,
    int: repr,
    float: lambda number: _NOT_FINITE.get(text := repr(number), text),
    bool: lambda truth: "true" if truth else "false",
    type(None): lambda _: "null",
}


def plain_dumps(value: Any) -> str | None:
    """Return the value as compact JSON, or None if it must be left to the JSON library."""
    kind = type(value)
    if kind is not tuple and kind is not list:
        return _SCALARS[kind](value) if kind in _SCALARS else None
    texts = []
    for item in value:
        if type(item) not in _SCALARS:
            return None
        texts.append(_SCALARS[type(item)](item))
    return f"[{','.join(texts)}]"


def loads(read: Callable[[str], Any], text: str) -> Any:
    """Parse tab-separated JSON values with `read`. The C twin calls `read` only for rare cases."""
    return read(text)
