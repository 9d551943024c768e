"""Where the records go that user code gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.worker.context import Context
from hdpmanager.worker.formats.base import SCALARS, brief, is_flat_tuple


class Sink:
    """Takes records from a class (`consume`) or a function (`emit`), as they are at that moment."""

    def emit(self, key: Any, value: Any) -> None:
        raise NotImplementedError

    def consume(self, records: Iterable[Any]) -> None:
        emit = self.emit
        for record in records:
            if not isinstance(record, tuple) or len(record) != 2:
                raise not_a_pair(record)
            emit(*record)

    def emitter(self) -> Callable[[Any, Any], None]:
        """The `emit` to use for the next few records."""
        return self.emit

    def close(self) -> None:
        pass


def not_a_pair(record: Any) -> RecordError:
    if isinstance(record, tuple) and len(record) > 2:
        advice = "Put the other fields in a tuple: yield key, (a, b)"
    else:
        advice = "The job needs a mapper that does: yield key, value"
    return RecordError(
        f"what goes to a reducer must be exactly a key and a value, not {brief(record)}. {advice}"
    )


class HeldRecords(Sink):
    """Keeps what one call gives, so that all of it can be dropped if the call fails."""

    def __init__(self, context: Context) -> None:
        from copy import deepcopy

        self._context = context
        self._copy = deepcopy
        self.records: list[Any] = []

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
