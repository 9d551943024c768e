"""The json serializer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

from hdpmanager import core
from hdpmanager.core.encoding import ANY_JSON
from hdpmanager.errors import RecordError
from hdpmanager.records.serializers.base import FieldSerializer
from hdpmanager.records.serializers.json_codec import (
    Scanner,
    make_encoder,
    make_scanner,
    plain_value,
    scan,
    scan_any_size,
)
from hdpmanager.records.values import (
    AN_ITERATOR,
    as_record,
    brief,
    from_numpy,
    without_negative_zero,
)

_ADVICE = (
    "JSON input must be one value for each line, not one document over many lines. "
    'For plain text, set serialization={"input": "raw"}, and for a table "csv".'
)


class JsonSerializer(FieldSerializer):
    skips_blank_lines = True
    nan_mark = b"NaN"
    json_level = ANY_JSON

    #: This follows the error for a value that cannot be written.
    advice = (
        'Convert it. For dates and decimals, write "jsonl": serialization={"output": "jsonl"}. For '
        'any object, use pickle: serialization={"inter": "pickle", "output": "pickle"}.'
    )

    def __init__(self) -> None:
        # A partial, unlike a method, costs no Python frame for each record.
        self.loads = self.read_record = partial(core.loads, _read_line)  # type: ignore[method-assign]
        self._encode = make_encoder(plain_value)

    # Each split makes a serializer, and most never need these scanners.

    @cached_property
    def _scan_distinct(self) -> Scanner:
        return make_scanner(object_pairs_hook=self._read_object)

    @cached_property
    def _scan_as_key(self) -> Scanner:
        return make_scanner(object_pairs_hook=self._read_object_in_key)

    def dumps(self, value: Any) -> str:
        return core.plain_dumps(value) or self._dumps_by_library(value)

    def _dumps_by_library(self, value: Any) -> str:
        try:
            text = self._encode(value)
        except (TypeError, RecursionError):
            text = self._dumps_unusual(value)
        if "{" in text and _has_converted_key(text):
            self._scan_distinct(text, 0)
        return text

    def _dumps_unusual(self, value: Any) -> str:
        try:
            return self._encode(self._with_plain_keys(value))
        except RecursionError:
            raise RecordError("the value is nested too deeply for JSON, or holds itself") from None
        except TypeError as error:
            if isinstance(value, Iterator):
                raise RecordError(AN_ITERATOR) from None
            raise RecordError(f"JSON cannot hold {brief(value)} ({error}). {self.advice}") from None

    def _with_plain_keys(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {from_numpy(key): self._with_plain_keys(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [self._with_plain_keys(item) for item in value]
        return value

    def _read_object(self, pairs: list[tuple[str, Any]]) -> Any:
        result = dict(pairs)
        if len(result) != len(pairs):
            raise RecordError(f"two keys of a dict are the same string in JSON: {brief(pairs)}")
        return result

    def _read_object_in_key(self, pairs: list[tuple[str, Any]]) -> Any:
        return self._read_object(sorted(pairs, key=itemgetter(0)))

    def dumps_key(self, key: Any) -> str:
        text = self.dumps_first(key)
        return self.dumps_first(without_negative_zero(key)) if "-0.0" in text else text

    def dumps_first(self, key: Any) -> str:
        text = self.dumps(key)
        # Reading it back makes the dicts' keys strings, which can be sorted.
        return self.dumps(self._scan_as_key(text, 0)[0]) if "{" in text else text

    def encode(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            if pair := re.search("[\ud800-\udbff][\udc00-\udfff]", text):
                raise RecordError(
                    f"JSON would read the surrogate pair {pair[0]!a} back as one character. "
                    'Join it first: text.encode("utf-16", "surrogatepass").decode("utf-16")'
                ) from None
        return text.encode("utf-8", "backslashreplace")  # this writes JSON's own \u escape

    def load_keys(self, texts: Sequence[str]) -> Iterable[Any]:
        keys: list[Any] = self.loads(f"[{','.join(texts)}]")
        return keys

    def split_values(self, texts: Sequence[str]) -> Iterable[list[Any]]:
        values: list[list[Any]] = self.loads(f"[[{'],['.join(texts)}]]".replace("\t", ","))
        return values


def _read_line(line: str) -> Any:
    try:
        value, end = scan(line, 0)
        if end == len(line):
            return value
    except (ValueError, StopIteration, RecursionError):
        pass
    return _read_fields(line)


def _read_fields(line: str) -> Any:
    """Read values with tabs between them. Spaces around a value and a last tab do not count."""
    fields = []
    position, end = 0, len(line.rstrip(" \t"))
    try:
        while True:
            value, position = scan_any_size(line, _skip_spaces(line, position))
            fields.append(value)
            position = _skip_spaces(line, position)
            if position >= end:
                return as_record(fields)
            if line[position] != "\t":
                raise StopIteration(position)
            position += 1
    except RecursionError:
        raise RecordError("the JSON is nested too deeply") from None
    except StopIteration as stop:
        position = stop.value
    except ValueError as error:
        position = getattr(error, "pos", position)
    problem = f"the line is not valid JSON (column {position + 1}). {_ADVICE}"
    raise RecordError(problem).cured_by("serialization", "input=raw")


def _skip_spaces(line: str, position: int) -> int:
    while line.startswith(" ", position):
        position += 1
    return position


#: This finds a dict key that may have been a number, a bool or None, and so may equal another.
_has_converted_key = re.compile(r'"(?:[-\d][-+.\de]*|true|false|null|NaN|-?Infinity)":').search
