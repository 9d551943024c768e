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

    def emitter(self) -> Callable[[Any, Any], None]:
        """The `emit` to use for the next few records."""
        return self.emit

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

    def __init__(self, context: Context, write: Write, form: Format, separator: str = "\t") -> None:
        self._context = context
        self._write = write
        self._format = form
        self._separator = separator
        self._dumps = form.dumps
        self._dumps_first = form.dumps_first
        self._lines: list[str] = []
        self._size = 0
        self.bytes_written = 0

    def emit(self, key: Any, value: Any) -> None:
        line = f"{self._dumps_first(key)}{self._separator}{self._dumps(value)}"
        self._lines.append(line)
        self._size += len(line) + 1
        if self._size > BLOCK_BYTES:
            self.close()

    def consume(self, records: Iterable[Any]) -> None:
        dumps, dumps_first, dumps_str = self._dumps, self._dumps_first, self._format.dumps_str
        lines, size = self._lines, self._size
        for record in records:
            if type(record) is tuple and len(record) == 2:
                key, value = record
                first = dumps_str(key) if type(key) is str and dumps_str else dumps_first(key)
                line = f"{first}\t{dumps(value)}"
            else:
                line = self._other_line(record)
            lines.append(line)
            size += len(line) + 1
            if size > BLOCK_BYTES:
                self.close()
                size = 0
        self._size = size

    def _other_line(self, record: Any) -> str:
        fields = record if isinstance(record, tuple) else (record,)
        if len(fields) == 1:
            return self._dumps(fields[0])
        if not fields:
            raise RecordError("an empty tuple is a record with no fields, which has no line")
        return "\t".join([self._dumps_first(fields[0]), *map(self._dumps, fields[1:])])

    def close(self) -> None:
        with self._context.critical():
            block = self._format.to_bytes(self._lines)
            self._write(block)
        self.bytes_written += len(block)
        self._lines.clear()
        self._size = 0


class KeyedWriter(LineWriter):
    """Writes lines that will be sorted, so equal keys must have equal bytes."""

    def __init__(self, context: Context, write: Write, pairs_only: bool) -> None:
        super().__init__(context, write, context.inter)
        self._dumps_first = context.inter.dumps_key
        self._pairs_only = pairs_only

    def _other_line(self, record: Any) -> str:
        if self._pairs_only and not (isinstance(record, tuple) and len(record) == 2):
            raise not_a_pair(record)
        return super()._other_line(record)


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
