"""The driver's time zone, in a form that a node with no zone files can use."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from contextlib import suppress
from datetime import timezone, tzinfo

#: This zone file has no transitions, so a rule that is appended to it holds for all time.
_EMPTY_ZONE_FILE = 2 * (b"TZif2" + bytes(31) + b"\0\0\0\1\0\0\0\1" + bytes(7))


def zone_file(environment: Mapping[str, str]) -> bytes:
    """Return the zone that the C library takes from these variables, as a zone file's bytes."""
    import zoneinfo

    name = environment.get("TZ", "/etc/localtime").removeprefix(":")
    for folder in "/", *zoneinfo.TZPATH:
        with suppress(OSError), open(os.path.join(folder, name), "rb") as file:
            return file.read()
    # TZ is then a rule, such as CET-1CEST,M3.5.0,M10.5.0/3.
    return _EMPTY_ZONE_FILE + f"\n{name}\n".encode()


def load_zone(data: bytes | None) -> tzinfo:
    """Return the zone in a zone file, or this process's zone if `data` is None."""
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo.from_file(io.BytesIO(data or zone_file(os.environ)))
    except ValueError:  # the C library also treats an unknown zone as UTC
        return timezone.utc
