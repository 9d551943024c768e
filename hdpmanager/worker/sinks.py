"""Where the records go that user code gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from hdpmanager.errors import RecordError
from hdpmanager.worker.formats.base import SCALARS, Format, brief, is_flat_tuple
from hdpmanager.worker.lines import BLOCK_BYTES, Write

if TYPE_CHECKING:
    from hdpmanager.worker.context import Context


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

    def close(self) -> None:
        pass


def not_a_pair(record: Any) -> RecordError:
    if isinstance(record, tuple) and len(record) > 2:
        advice = "Put the other fields in a tuple: yield key, (a, b)"
    else:
        advice = "Write: yield key, value"
    return RecordError(
        f"what goes to a reducer must be exactly a key and a value, not {brief(record)}. {advice}"
    )


class LineWriter(Sink):
    """Writes each record as a line, in blocks."""

    def __init__(
        self,
        context: Context,
        write: Write,
        form: Format,
        separator: str = "\t",
        dumps_first: Callable[[Any], str] | None = None,
    ) -> None:
        self._context = context
        self._write = write
        self._format = form
        self._separator = separator
        self._dumps = form.dumps
        self._dumps_first = dumps_first or form.dumps_first
        self._lines: list[str] = []
        self._size = 0

    def emit(self, key: Any, value: Any) -> None:
        self.add(f"{self._dumps_first(key)}{self._separator}{self._dumps(value)}")

    def consume(self, records: Iterable[Any]) -> None:
        dumps, dumps_first, add = self._dumps, self._dumps_first, self.add
        for record in records:
            if not isinstance(record, tuple):
                add(dumps(record))
            elif len(record) == 2:
                add(f"{dumps_first(record[0])}\t{dumps(record[1])}")
            elif len(record) > 2:
                add("\t".join([dumps_first(record[0]), *map(dumps, record[1:])]))
            elif record:
                add(dumps(record[0]))
            else:
                raise RecordError("an empty tuple is a record with no fields, which has no line")

    def add(self, line: str) -> None:
        self._lines.append(line)
        self._size += len(line) + 1
        if self._size > BLOCK_BYTES:
            self.close()

    def close(self) -> None:
        with self._context.critical():
            self._write(self._format.to_bytes(self._lines))
        self._lines.clear()
        self._size = 0


class HeldRecords(Sink):
    """Keeps what one call gives, so that all of it can be dropped if the call fails."""

    def __init__(self) -> None:
        from copy import deepcopy

        self._copy = deepcopy
        self.records: list[Any] = []

    def emit(self, key: Any, value: Any) -> None:
        self.records.append((self._snapshot(key), self._snapshot(value)))

    def consume(self, records: Iterable[Any]) -> None:
        self.records.extend(map(self._snapshot, records))

    def _snapshot(self, value: Any) -> Any:
        if type(value) in SCALARS or is_flat_tuple(value):
            return value
        return tuple(map(self._snapshot, value)) if type(value) is tuple else self._copy(value)
