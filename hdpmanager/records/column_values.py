"""The values that a table's column can hold and JSON cannot, such as dates and decimals."""

from __future__ import annotations

import decimal
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from hdpmanager.errors import RecordError
from hdpmanager.records.values import brief

#: The usual context would round a decimal to 28 digits.
EXACT = decimal.Context(decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
#: In a key, 1E+3 is written out as 1000. With more zeros than this, the exponent stays.
_MOST_ZEROS = 80


def spelled(value: Any) -> tuple[str, str] | None:
    """Return a value's type and its exact text, or None if it is no column value."""
    if isinstance(value, (datetime, time)):
        _refuse_nanoseconds(value)
        name = "datetime" if isinstance(value, datetime) else "time"
        return name, f"{value.isoformat()} {value.fold} {_zone_name(value)}"
    if isinstance(value, date):
        return "date", value.isoformat()
    if isinstance(value, timedelta):
        _refuse_nanoseconds(value)
        return "timedelta", f"{value.days} {value.seconds} {value.microseconds}"
    if isinstance(value, bytes):
        return "bytes", b2a_base64(value, newline=False).decode()
    if isinstance(value, (Decimal, UUID)):
        return "Decimal" if isinstance(value, Decimal) else "UUID", str(value)
    return None


def _refuse_nanoseconds(value: Any) -> None:
    """Raise for those of pandas' times that Python's own types cannot hold."""
    if value != value:
        raise RecordError("NaT cannot go from map to reduce. Give None in its place.")
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        raise RecordError(
            f"{brief(value)} has nanoseconds, which would be lost between map and reduce. "
            'Round it with .floor("us"), or give its .value, which is a whole number.'
        )


def _zone_name(value: datetime | time) -> str:
    """Return the name of a zone that has rules. A fixed offset needs no name."""
    zone = value.tzinfo
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # pytz says "zone".
        return str(name)
    if zone and zone.utcoffset(None) is None:
        raise RecordError(
            f"the zone of {brief(value)} has no name by which a reducer could find it. "
            "Convert the time first, as with .astimezone(datetime.timezone.utc)."
        )
    return ""


def _time_from(kind: type[datetime] | type[time], text: str) -> datetime | time:
    iso, fold, zone = text.split(" ")
    value = kind.fromisoformat(iso).replace(fold=int(fold))
    if not zone:
        return value
    # When clocks go back, an hour occurs twice, and pytz does not set `fold` to say which is meant.
    # So take the fold that gives the written offset, or else keep that offset with no zone.
    choices = (value.replace(tzinfo=ZoneInfo(zone), fold=each) for each in (value.fold, 1))
    return next((each for each in choices if each.utcoffset() == value.utcoffset()), value)


_READERS: dict[str, Callable[[str], Any]] = {
    "date": date.fromisoformat,
    "datetime": lambda text: _time_from(datetime, text),
    "time": lambda text: _time_from(time, text),
    "timedelta": lambda text: timedelta(*map(int, text.split(" "))),
    "bytes": a2b_base64,
    "Decimal": Decimal,
    "UUID": UUID,
}


def restored(type_name: str, text: str) -> Any:
    """Return the value that `spelled` gave this type and text for."""
    return _READERS[type_name](text)


def key_form(value: Any) -> Any:
    """Return the form that all equal values share, so that equal keys get the same text.

    `value` must be of a type that `restored` returns.
    """
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc) if value.tzinfo else value.replace(fold=0)
    if isinstance(value, time):
        if value.utcoffset() is None:
            return value.replace(tzinfo=None, fold=0)
        return datetime.combine(date(2000, 1, 1), value).astimezone(timezone.utc).timetz()
    if isinstance(value, Decimal) and value.is_finite():
        value = value.normalize(EXACT) or Decimal(0)
        has_few_zeros = 0 < value.as_tuple().exponent <= _MOST_ZEROS
        return value.quantize(1, context=EXACT) if has_few_zeros else value
    return value
