"""Under `max_errors`, what a call gives waits until the call has succeeded."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.sinks import Sink
from hdpmanager.records.values import SCALARS, brief, is_flat_tuple
from hdpmanager.worker.context import Context


class HeldRecords(Sink):
    """Keeps what one call gives, so that all of it can be dropped if the call fails."""

    def __init__(self, context: Context) -> None:
        from copy import deepcopy

        self._context = context
        self._copy = deepcopy
        self.records: deque[Any] = deque()

    def taken(self) -> Iterator[Any]:
        """Yield each record and drop it. One that a thread adds meanwhile is not lost."""
        while self.records:
            yield self.records.popleft()

    def emit(self, key: Any, value: Any) -> None:
        self.records.append((self._snapshot(key), self._snapshot(value)))

    def consume(self, records: Iterable[Any]) -> None:
        self.records.extend(map(self._snapshot, records))

    def _snapshot(self, value: Any) -> Any:
        if type(value) in SCALARS or is_flat_tuple(value):
            return value
        if type(value) is tuple:
            return tuple(map(self._snapshot, value))
        try:
            return self._copy(value)
        except Exception as error:
            with self._context.critical():  # the input is not at fault, so it must not be skipped
                raise RecordError(
                    f"under max_errors a record waits as a copy, and {brief(value)} cannot be "
                    f"copied ({error}). Convert it, as with list() or str()."
                ) from None
