"""Keys as bytes that sort as the keys do in Python, since Hadoop sorts only bytes.

No key's bytes begin another's, so they can be joined, and inverting them reverses the order.
"""

from __future__ import annotations

import math
from datetime import date, datetime
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.values import brief

_INVERTED = bytes(range(255, -1, -1))


def ordered_bytes(key: Any) -> bytes:
    """Encode a key as bytes that sort alike. The first byte tells incomparable types apart."""
    if isinstance(key, str):
        return b"t" + _ended(key.encode("utf-8", "surrogatepass"))
    if isinstance(key, (int, float)):
        return b"n" + _number(key)
    if isinstance(key, (tuple, list)):
        return b"%c%s\0" % (b"(["[isinstance(key, list)], b"".join(map(ordered_bytes, key)))
    if isinstance(key, bytes):
        return b"b" + _ended(key)
    if type(key) is date:
        return b"d" + key.isoformat().encode()
    if type(key) is datetime and not key.tzinfo:
        return b"m" + key.isoformat(timespec="microseconds").encode()
    if key is None:
        return b"z"
    raise RecordError(
        f"sort_keys cannot order {brief(key)}. It takes numbers, text, bytes, dates, and tuples "
        "of these."
    )


def inverted(data: bytes) -> bytes:
    return data.translate(_INVERTED)


def _ended(data: bytes) -> bytes:
    return data.replace(b"\0", b"\0\xff") + b"\0\1"


def _number(number: float) -> bytes:
    """Encode a number exactly: its sign, the place of its first binary digit, and its digits."""
    if number != number:
        raise RecordError("sort_keys cannot order NaN. Leave it out, or replace it with math.inf.")
    if number in (-math.inf, 0, math.inf):
        return b"0" if number < 0 else b"4" if number else b"2"
    digits, denominator = abs(number).as_integer_ratio()
    length = digits.bit_length()
    place = (length - denominator.bit_length() + 2**31).to_bytes(4, "big")
    aligned = (digits << -length % 8).to_bytes((length + 7) // 8, "big").rstrip(b"\0")
    size = place + _ended(aligned)
    return b"3" + size if number > 0 else b"1" + inverted(size)
