"""The base of serializers, and the two that need no library: raw text and the user's own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from hdpmanager.core.encoding import NO_JSON, Encoding
from hdpmanager.errors import RecordError
from hdpmanager.records.sinks import not_a_pair
from hdpmanager.records.values import AN_ITERATOR, SCALARS, as_record, brief, without_negative_zero


class Serializer:
    """Subclass this to keep records in a format of your own. Equal keys must dump equally."""

    def dumps(self, value: Any) -> str:
        """Return one field as text with no tab, CR or LF."""
        raise NotImplementedError(f"{type(self).__name__} must define dumps(value)")

    def loads(self, text: str) -> Any:
        """Return the value that `dumps` wrote as `text`."""
        raise NotImplementedError(f"{type(self).__name__} must define loads(text)")


class FieldSerializer(Serializer):
    """Extends a serializer with what the record loops need to know about it."""

    skips_blank_lines = False
    #: Encoded values that lack these bytes hold no NaN.
    nan_mark = b""
    #: This says which values `dumps` writes as plain JSON.
    json_level = NO_JSON

    def dumps_key(self, key: Any) -> str:
        """Encode a key for the shuffle, where equal keys must have equal bytes."""
        return self.dumps(key if type(key) is str else without_negative_zero(key))

    def dumps_first(self, key: Any) -> str:
        """Encode the first of several fields of an output record."""
        return self.dumps(key)

    def read_record(self, text: str) -> Any:
        return as_record([self.loads(field) for field in text.split("\t")])

    def key_bytes(self, key: Any) -> bytes:
        return self.encode(self.dumps_key(key))

    def value_bytes(self, value: Any) -> bytes:
        return self.encode(self.dumps(value))

    def shuffle_encoding(self) -> Encoding:
        """Return the `Encoding` of the lines that `load_keys` and `split_values` read."""
        level = self.json_level
        return Encoding(self.key_bytes, self.value_bytes, self._other_pair, level, level)

    def _other_pair(self, record: Any) -> bytes:
        if not isinstance(record, tuple) or len(record) != 2:
            raise not_a_pair(record)
        encoding = self.shuffle_encoding()
        return encoding.key_bytes(record[0]) + b"\t" + encoding.value_bytes(record[1])

    def load_keys(self, texts: Sequence[str]) -> Iterable[Any]:
        """Decode keys that this library encoded."""
        return map(self.loads, texts)

    def split_values(self, texts: Sequence[str]) -> Iterable[list[Any]]:
        """Decode runs of values that have tabs between them: one list for each text."""
        loads = self.loads
        return [[loads(field) for field in text.split("\t")] for text in texts]

    def encode(self, text: str) -> bytes:
        return text.encode("utf-8", "surrogateescape")

    def _writable(self, text: str) -> str:
        """Return the text, or raise now if `encode` would later, when the record is unknown."""
        try:
            self.encode(text)
        except UnicodeEncodeError as error:
            near = text[max(0, error.start - 40) : error.start + 40]
            raise RecordError(f"a lone surrogate cannot be written as UTF-8: {near!r}") from None
        return text


class RawSerializer(FieldSerializer):
    """Keeps text as it is. In the shuffle it refuses a tab, which would end the key or value."""

    def __init__(self, in_shuffle: bool = False) -> None:
        self._in_shuffle = in_shuffle

    def dumps(self, value: Any) -> str:
        text = str(value)
        if type(value) not in SCALARS:
            _refuse_stand_in(value, text)
        if "\n" in text or "\r" in text:
            raise RecordError(
                f"a raw field cannot hold a line end: {brief(text)}. Strip it, or escape it."
            )
        if self._in_shuffle and "\t" in text:
            raise RecordError(
                f"a raw field between map and reduce cannot hold a tab: {brief(text)}. "
                'Use serialization={"inter": "json"}.'
            )
        return text if text.isascii() else self._writable(text)

    def loads(self, text: str) -> Any:
        return text

    def read_record(self, text: str) -> Any:
        return text


def _refuse_stand_in(value: Any, text: str) -> None:
    """Raise if `str` gave only an address for a lazy value, or shortened a long array."""
    kind = type(value)
    has_address = " at 0x" in text
    if has_address and isinstance(value, Iterator):
        raise RecordError(AN_ITERATOR)
    is_lazy = has_address and (hasattr(kind, "__await__") or hasattr(kind, "__anext__"))
    if is_lazy or (kind.__module__ == "numpy" and getattr(value, "shape", None) and "..." in text):
        raise RecordError(
            f"a raw field cannot hold {brief(value)} (a value of type {kind.__name__}). "
            'Convert it, or use pickle: serialization={"inter": "pickle", "output": "pickle"}.'
        )
    if kind in (tuple, list, set, dict) and (has_address or "..." in text):
        for item in value.values() if kind is dict else value:
            if (item_text := str(item)) != text:  # the same text means that it holds itself
                _refuse_stand_in(item, item_text)


class CustomSerializer(FieldSerializer):
    """Wraps a user's serializer, and checks that each text it dumps is a valid field."""

    def __init__(self, serializer: Serializer) -> None:
        self._serializer = serializer

    def dumps(self, value: Any) -> str:
        text = _call(self._serializer.dumps, value)
        if not isinstance(text, str) or "\t" in text or "\n" in text or "\r" in text:
            raise RecordError(
                f"{type(self._serializer).__name__}.dumps must return a str with no tab, "
                f"CR or LF, but returned {brief(text)}"
            )
        return self._writable(str.__str__(text))

    def loads(self, text: str) -> Any:
        return _call(self._serializer.loads, text)


def _call(method: Callable[[Any], Any], argument: Any) -> Any:
    try:
        return method(argument)
    except StopIteration as error:  # map() would take it for the end of the records
        raise RuntimeError("the serializer raised StopIteration") from error
