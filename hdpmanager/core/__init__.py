"""The work that is done for every record: encoding, grouping, hashing and sorting.

`python/` is the reference, and `c/` is an optional twin that gives the same bytes.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

NO_SPEEDUPS = "HDPMANAGER_NO_SPEEDUPS"

__all__ = [
    "Gate",
    "Groups",
    "LineCollector",
    "by_key",
    "loads",
    "partition",
    "plain_dumps",
    "sort_lines",
]

USES_C = False
# An egg carries the extension to any Python, but its ABI needs 3.10 or newer, with the GIL.
_has_stable_abi = sys.version_info >= (3, 10) and "t" not in getattr(sys, "abiflags", "")
if not TYPE_CHECKING and _has_stable_abi and os.environ.get(NO_SPEEDUPS, "0") in ("", "0"):
    with suppress(ImportError):
        from hdpmanager.core._c import (
            Gate,
            Groups,
            LineCollector,
            by_key,
            loads,
            partition,
            plain_dumps,
            sort_lines,
        )

        USES_C = True
if not USES_C:
    from hdpmanager.core.python.blocks import by_key, partition, sort_lines
    from hdpmanager.core.python.collectors import Groups, LineCollector
    from hdpmanager.core.python.gate import Gate
    from hdpmanager.core.python.json_text import loads, plain_dumps
