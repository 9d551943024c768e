"""Records to lines."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from hdpmanager import core
from hdpmanager.core.encoding import Encoding
from hdpmanager.errors import RecordError
from hdpmanager.records.lines import BLOCK_BYTES, Write
from hdpmanager.records.serializers.base import FieldSerializer
from hdpmanager.records.sinks import PartWriter


class LineWriter(PartWriter):
    """Writes each record as a line, in blocks."""

    def __init__(self, write: Write, encoding: Encoding) -> None:
        self._write = write
        self._lines = core.LineCollector(encoding, BLOCK_BYTES, self.flush)
        self.bytes_written = 0

    def emitter(self) -> Callable[[Any, Any], None]:
        return self._lines.emit

    def consume(self, records: Iterable[Any]) -> None:
        self._lines.consume(records)

    def close(self) -> None:
        self.flush()

    def flush(self) -> None:
        block = self._lines.take()
        self._write(block)
        self.bytes_written += len(block)
        self.records += block.count(b"\n")


class OutputWriter(LineWriter):
    """Writes a job's output as lines, with `separator` between a function's key and value."""

    def __init__(self, write: Write, serializer: FieldSerializer, separator: str) -> None:
        super().__init__(write, record_encoding(serializer, serializer.dumps_first))
        self._serializer = serializer
        self._separator = separator

    def emitter(self) -> Callable[[Any, Any], None]:
        return self.emit

    def emit(self, key: Any, value: Any) -> None:
        form = self._serializer
        self._lines.add(form.encode(f"{form.dumps_first(key)}{self._separator}{form.dumps(value)}"))
        if self._lines.size > BLOCK_BYTES:
            self.flush()


def record_encoding(serializer: FieldSerializer, dumps_first: Callable[[Any], str]) -> Encoding:
    """Return the `Encoding` for records with any number of fields."""
    return Encoding(
        lambda key: serializer.encode(dumps_first(key)),
        serializer.value_bytes,
        partial(_line, serializer, dumps_first),
        serializer.json_level,
        serializer.json_level,
    )


def _line(serializer: FieldSerializer, dumps_first: Callable[[Any], str], record: Any) -> bytes:
    fields = record if isinstance(record, tuple) else (record,)
    if len(fields) == 1:
        return serializer.value_bytes(fields[0])
    if not fields:
        raise RecordError("an empty tuple is a record with no fields, which has no line")
    texts = [dumps_first(fields[0]), *map(serializer.dumps, fields[1:])]
    return serializer.encode("\t".join(texts))
