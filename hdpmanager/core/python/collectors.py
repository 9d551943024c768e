"""Collectors of the user's records. A record is encoded at once, so that it cannot change."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from hdpmanager.core.encoding import ANY_JSON, FLAT_JSON, Encoding
from hdpmanager.core.python.json_text import plain_dumps

# These estimate the bytes of memory for each key, and for each byte of text with its copies.
_KEY_COST = 300
_BYTE_COST = 3


def _with_short_cut(encode: Callable[[Any], bytes], json_level: int) -> Callable[[Any], bytes]:
    def encode_quickly(value: Any) -> bytes:
        text = plain_dumps(value) if json_level == ANY_JSON or type(value) is not list else None
        return text.encode() if text and text.isascii() and "-0.0" not in text else encode(value)

    return encode_quickly if json_level in (FLAT_JSON, ANY_JSON) else encode


class Collector:
    """Encodes records, and calls `on_full` after each one that leaves `size` above the capacity.

    `emit` takes a pair and `consume` many records. `add` takes a line, and never calls `on_full`.
    """

    def __init__(self, encoding: Encoding, capacity: int, on_full: Callable[[], None], /) -> None:
        self._key_bytes = _with_short_cut(encoding.key_bytes, encoding.json_keys)
        self._value_bytes = _with_short_cut(encoding.value_bytes, encoding.json_values)
        self._other_line = encoding.other_line
        self._capacity = capacity
        self._on_full = on_full
        self.size = 0


class LineCollector(Collector):
    """Keeps lines in the order in which they come."""

    def __init__(self, encoding: Encoding, capacity: int, on_full: Callable[[], None], /) -> None:
        super().__init__(encoding, capacity, on_full)
        self._lines: list[bytes] = []

    def add(self, line: bytes, /) -> None:
        self._lines.append(line)
        self.size += len(line) + 1

    def emit(self, key: Any, value: Any) -> None:
        line = self._key_bytes(key) + b"\t" + self._value_bytes(value)
        self._lines.append(line)
        self.size += len(line) + 1
        if self.size > self._capacity:
            self._on_full()

    def consume(self, records: Iterable[Any], /) -> None:
        emit = self.emit
        for record in records:
            if type(record) is tuple and len(record) == 2:
                emit(record[0], record[1])
                continue
            self.add(self._other_line(record))
            if self.size > self._capacity:
                self._on_full()

    def take(self) -> bytes:
        lines, self._lines, self.size = self._lines, [], 0
        return b"\n".join([*lines, b""])


class Groups(Collector):
    """Keeps one line for each key, with a tab before each of the key's values."""

    def __init__(self, encoding: Encoding, capacity: int, on_full: Callable[[], None], /) -> None:
        super().__init__(encoding, capacity, on_full)
        self._values: dict[bytes, bytearray] = {}
        #: This finds the same values by a str key itself, so that the key is encoded only once.
        self._by_text: dict[str, bytearray] = {}
        self._whole_number = int if encoding.json_values else None

    def __len__(self) -> int:
        return len(self._values)

    def add(self, line: bytes, /) -> None:
        key, tab, value = line.partition(b"\t")
        self._values_of(key).extend(tab + value)
        self.size += _BYTE_COST * len(tab + value)

    def emit(self, key: Any, value: Any) -> None:
        self.consume([(key, value)])

    def consume(self, records: Iterable[Any], /) -> None:
        # Counting words is the commonest job, and a call for each word would double its time.
        find, whole_number = self._by_text.get, self._whole_number
        for record in records:
            if type(record) is tuple and len(record) == 2:
                key, value = record
                values = find(key) if type(key) is str and type(value) is whole_number else None
                if values is None:
                    self._add_pair(key, value)
                else:
                    values += (text := b"\t1" if value == 1 else b"\t%d" % value)
                    self.size += _BYTE_COST * len(text)
            else:
                self.add(self._other_line(record))
            if self.size > self._capacity:
                self._on_full()

    def _add_pair(self, key: Any, value: Any) -> None:
        key_bytes, text = self._key_bytes(key), b"\t" + self._value_bytes(value)
        values = self._values_of(key_bytes)
        values += text
        self.size += _BYTE_COST * len(text)
        if type(key) is str:
            self._by_text[key] = values

    def _values_of(self, key: bytes) -> bytearray:
        if key not in self._values:
            self._values[key] = bytearray()
            self.size += _KEY_COST + _BYTE_COST * len(key)
        return self._values[key]

    def count_values(self) -> int:
        return sum(values.count(b"\t") for values in self._values.values())

    def take(self, least_values: int, /) -> bytes:
        """Return the lines with at least `least_values` values. Their keys stay, with no values."""
        lines = []
        for key, values in self._values.items():
            if values.count(b"\t") >= least_values:
                lines.append(b"%s%s\n" % (key, values))
                self.size -= _BYTE_COST * len(values)
                values.clear()
        return b"".join(lines)

    def clear(self) -> None:
        self._values.clear()
        self._by_text.clear()
        self.size = 0
