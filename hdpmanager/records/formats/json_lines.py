"""JSON Lines, as other tools read and write it."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, time
from functools import partial
from typing import Any

from hdpmanager import core
from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Writing
from hdpmanager.records.formats.line_writer import OutputWriter
from hdpmanager.records.formats.lines import LineFormat
from hdpmanager.records.lines import Write
from hdpmanager.records.serializers.json_codec import make_encoder, plain_value, scan_any_size
from hdpmanager.records.serializers.json_serializer import JsonSerializer
from hdpmanager.records.sinks import PartWriter


class JsonLines(LineFormat):
    """Reads and writes the format ``"jsonl"``, in which each line is one JSON value."""

    def __init__(self) -> None:
        super().__init__(_OneValue())

    def __repr__(self) -> str:
        return "JsonLines()"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JsonLines)

    def __hash__(self) -> int:
        return hash(JsonLines)

    def __reduce__(self) -> tuple[Any, ...]:
        return JsonLines, ()

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        return _ArrayWriter(write, self._serializer, writing.separator)


class _OneValue(JsonSerializer):
    advice = 'Convert it, or write a format that has its type, such as "parquet".'

    def __init__(self) -> None:
        super().__init__()
        self._read = partial(core.loads, _read_value)
        self.read_record = self._read_line  # type: ignore[method-assign,assignment]
        self._encode_quickly = make_encoder(_as_text)
        self._encode_decimals = make_encoder(_as_text, use_decimal=True)
        self._encode = self._encode_any

    def _read_line(self, line: str) -> Any:
        # The core would take a tab for the end of a field, and here it is only white space.
        return _read_value(line) if "\t" in line else self._read(line)

    def _encode_any(self, value: Any) -> str:
        try:
            return self._encode_quickly(value)
        except TypeError:
            return self._encode_decimals(value)


def _as_text(value: Any) -> Any:
    if isinstance(value, (date, time)):
        return value.isoformat() if value == value else None  # pandas' NaT is a datetime.
    return str(value) if type(value).__module__ == "uuid" else plain_value(value)


def _read_value(line: str) -> Any:
    try:
        value, position = scan_any_size(line, len(line) - len(line.lstrip(" \t")))
        if not line[position:].strip(" \t"):
            return value
    except RecursionError:
        raise RecordError("the JSON is nested too deeply") from None
    except StopIteration as stop:
        position = stop.value
    except ValueError as error:
        position = getattr(error, "pos", 0)
    raise RecordError(
        f"the line is not one JSON value (column {position + 1}). A document may not span lines. "
        'Read values with tabs between them as "json", and plain text as "raw".'
    )


class _ArrayWriter(OutputWriter):
    """Writes a tuple as an array, where other line formats give each item a field."""

    def consume(self, records: Iterable[Any]) -> None:
        super().consume(list(each) if isinstance(each, tuple) else each for each in records)
