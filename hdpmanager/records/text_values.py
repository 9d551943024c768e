"""Typed values from text, for the fields of CSV and the names of partition folders."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.records.values import brief

TYPES: dict[str, Any] = {
    kind.__name__: kind for kind in (bool, int, float, datetime, date, str, Decimal)
}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
# What `fromisoformat` takes differs between versions of Python, so these patterns decide.
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATETIME = re.compile(
    r"(?P<day>\d{4}-\d\d-\d\d)(?:[ T](?P<minute>\d\d:\d\d)"
    r"(?::(?P<second>\d\d)(?:\.(?P<fraction>\d{1,6})0*)?)?"
    r" ?(?:(?P<utc>Z|UTC)|(?P<hours>[-+]\d\d):?(?P<minutes>\d\d)?)?)?"
)


def checked_types(owner: str, types: Any) -> dict[str, str]:
    """Check a user's dict of columns and types, and return it with each type as its name."""
    if not isinstance(types, Mapping) or not all(
        isinstance(name, str) and kind in TYPES.values() for name, kind in types.items()
    ):
        raise InvalidJobError(
            f"{owner} must be a dict that gives columns the types {', '.join(TYPES)}, as in "
            f'{{"day": datetime.date}}, not {brief(types)}'
        )
    return {name: kind.__name__ for name, kind in types.items()}


def from_text(text: str, type_name: str) -> Any:
    """Return the value of that type. Empty text is None, unless the type is text itself."""
    if type_name == "str":
        return text
    if not (bare := text.strip()):
        return None
    try:
        # Python's own numbers would take 1_000, and the digits of any script.
        if "_" not in bare and bare.isascii():
            return _PARSERS[type_name](bare)
    except (ValueError, KeyError, ArithmeticError):
        pass
    raise ValueError(f"{brief(text)} is no {type_name}{_HINTS.get(type_name, '')}")


def convert_fields(types: Mapping[str, str], record: dict[str, Any]) -> dict[str, Any]:
    """Convert the texts of a new record in place, and return it."""
    for column, type_name in types.items():
        if (text := record.get(column)) is not None:
            try:
                record[column] = from_text(text, type_name)
            except ValueError as error:
                raise RecordError(f"in the column {column!r}, {error}") from None
    return record


def _date(text: str) -> date:
    if not _DATE.fullmatch(text):
        raise ValueError
    return date.fromisoformat(text)


def _datetime(text: str) -> datetime:
    if not (found := _DATETIME.fullmatch(text)):
        raise ValueError
    zone = "+00:00" if found["utc"] else ""
    if found["hours"]:
        zone = f"{found['hours']}:{found['minutes'] or '00'}"
    seconds = f"{found['second'] or '00'}.{(found['fraction'] or '').ljust(6, '0')}"
    return datetime.fromisoformat(f"{found['day']} {found['minute'] or '00:00'}:{seconds}{zone}")


_PARSERS: dict[str, Callable[[str], Any]] = {
    "bool": lambda text: _TRUTHS[text.lower()],
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "date": _date,
    "datetime": _datetime,
}
_HINTS = {
    "bool": " (true, false, 1 or 0)",
    "date": " in the form 2024-05-01",
    "datetime": " in the form 2024-05-01 12:30:00, to the microsecond",
}
