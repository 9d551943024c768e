"""Keys as bytes that sort as the keys do in Python, since Hadoop sorts only bytes.

No key's bytes begin another's, so they can be joined, and inverting them reverses the order.
"""

from __future__ import annotations

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.values import brief

_INVERTED = bytes(range(255, -1, -1))


def ordered_bytes(key: Any) -> bytes:
    """Encode a key as bytes that sort alike. The first byte tells incomparable types apart."""
    if isinstance(key, str):
        return b"t" + _ended(key.encode("utf-8", "surrogatepass"))
    if isinstance(key, (int, float, Decimal)):
        return b"n" + _number(key)
    if isinstance(key, (tuple, list)):
        return b"%c%s\0" % (b"(["[isinstance(key, list)], b"".join(map(ordered_bytes, key)))
    if isinstance(key, bytes):
        return b"b" + _ended(key)
    if type(key) is date:
        return b"d" + key.isoformat().encode()
    if type(key) in (datetime, time):  # In a key, an aware time is in UTC.
        first = {datetime: "mM", time: "hH"}[type(key)][bool(key.tzinfo)]
        return f"{first}{key.isoformat(timespec='microseconds')}".encode()
    if type(key) is timedelta:
        return b"s" + _number(key // timedelta(microseconds=1))
    if type(key).__module__ == "uuid":  # Importing that module would slow every job's start.
        return b"u" + bytes(key.bytes)
    if key is None:
        return b"z"
    raise RecordError(
        f"sort_keys cannot order {brief(key)}. It takes numbers, text, bytes, dates, times, "
        "UUIDs, and tuples of these."
    )


def inverted(data: bytes) -> bytes:
    return data.translate(_INVERTED)


def _ended(data: bytes) -> bytes:
    return data.replace(b"\0", b"\0\xff") + b"\0\1"


def _number(number: float | Decimal) -> bytes:
    """Encode a number exactly: its sign, the place of its first binary digit, and its digits."""
    if number != number:
        raise RecordError("sort_keys cannot order NaN. Leave it out, or replace it with math.inf.")
    if number in (-math.inf, 0, math.inf):
        return b"0" if number < 0 else b"4" if number else b"2"
    numerator, denominator = number.as_integer_ratio()
    digits = abs(numerator)
    place = digits.bit_length() - denominator.bit_length()
    if isinstance(number, Decimal):
        place -= digits << max(-place, 0) < denominator << max(place, 0)
        aligned = _decimal_digits(digits, denominator, place)
    else:
        length = digits.bit_length()
        aligned = (digits << -length % 8).to_bytes((length + 7) // 8, "big").rstrip(b"\0")
    size = (place + 2**31).to_bytes(4, "big") + _ended(aligned)
    return b"3" + size if number > 0 else b"1" + inverted(size)


def _decimal_digits(numerator: int, denominator: int, place: int) -> bytes:
    """Return more binary digits than a float or an int of this size has, then the rest in decimal.

    A decimal's binary digits may never end, and these are enough to order it among other numbers.
    """
    size = max(8, place // 8 + 1)
    binary, rest = divmod(numerator << 8 * size - 1 - place, denominator)
    if not rest:
        return binary.to_bytes(size, "big").rstrip(b"\0")
    count = denominator.bit_length()
    tail = str(rest * 10**count // denominator).zfill(count).rstrip("0")
    return binary.to_bytes(size, "big") + tail.encode()
