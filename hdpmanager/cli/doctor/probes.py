"""The mappers of the doctor's two tiny jobs. They are shipped like a user's code."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from hdpmanager import Mapper, core
from hdpmanager.interpreter import this_python


class Facts(Mapper):
    def map(self, line: str) -> Iterator[tuple[str, tuple[str, str, bool]]]:
        yield line, (sys.executable, this_python(), core.USES_C)


class Fails(Mapper):
    def map(self, line: str) -> None:
        raise LookupError("on purpose")
