"""Old dates in files that Spark wrote in its former calendar, which was Julian before 1583."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

SHIFTED_DATES = (
    "Spark wrote this file in its legacy calendar, so dates before 1583 are off by days, and times "
    "before 1900 may be off by minutes. Let Spark read it, and write it again with "
    "datetimeRebaseModeInWrite=CORRECTED."
)


def has_legacy_calendar(metadata: Mapping[str, str]) -> bool:
    is_marked = any(name.startswith("org.apache.spark.legacy") for name in metadata)
    return is_marked or metadata.get("org.apache.spark.version", "").startswith(("1.", "2."))


def holds_shifted_date(value: Any) -> bool:
    if isinstance(value, date):
        return value.year < (1900 if isinstance(value, datetime) else 1583)
    if isinstance(value, (dict, list, tuple)):
        return any(map(holds_shifted_date, value.values() if isinstance(value, dict) else value))
    return False
