"""Noticing a reducer that reads its values twice, and so gets none the second time."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any

from hdpmanager.simulation.phases import Calls
from hdpmanager.warning import warn


class SecondPassWatch:
    def __init__(self) -> None:
        self._has_warned = False

    def watching(self, calls: Calls) -> Calls:
        return ((key, Values(values, self._warn)) for key, values in calls)

    def _warn(self, reader: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warn(
                f"{reader} reads values a second time, and gets none, as they are an iterator. "
                "Work out all in one loop. If they fit in memory, start with values = list(values)."
            )


class Values(Iterator[Any]):
    def __init__(self, values: Iterator[Any], on_second_pass: Callable[[str], None]) -> None:
        self._values = values
        self._warn = on_second_pass
        self._has_ended = False

    def __iter__(self) -> Values:
        reader = sys._getframe(1)
        # A loop over batches rightly asks once more after a short one.
        if self._has_ended and "islice" not in reader.f_code.co_names:
            self._warn(f"{reader.f_code.co_name}, in line {reader.f_lineno},")
        return self

    def __next__(self) -> Any:
        try:
            return next(self._values)
        except StopIteration:
            self._has_ended = True
            raise
