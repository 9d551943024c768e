"""Collectors of the user's records. A record is encoded at once, so that it cannot change."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

from hdpmanager.core.encoding import ANY_JSON, FLAT_JSON, Encoding
from hdpmanager.core.python.json_text import plain_dumps

# These estimate the bytes of memory for each key, and for each byte of text with its copies.
_KEY_COST = 300
_BYTE_COST = 3
# The C twin adds in 64 bits, so larger numbers wait as text.
_TOO_LARGE = 10**18
_is_addable = re.compile(rb"\t-?[0-9]{1,18}").fullmatch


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


class _Group(bytearray):
    """Holds a key's values, each after a tab. The first `added` are not there, but in `total`."""

    __slots__ = "added", "total"

    def __init__(self) -> None:
        self.added = self.total = 0


class Groups(Collector):
    """Keeps one line for each key, with a tab before each of the key's values."""

    def __init__(self, encoding: Encoding, capacity: int, on_full: Callable[[], None], /) -> None:
        super().__init__(encoding, capacity, on_full)
        self._values: dict[bytes, _Group] = {}
        #: This finds the same values by a str key itself, so that the key is encoded only once.
        self._by_text: dict[str, _Group] = {}
        self._whole_number = int if encoding.json_values else None
        self._is_adding = False
        self._numbers_added = self._totals_taken = 0

    def __len__(self) -> int:
        return len(self._values)

    def start_adding(self) -> None:
        """From now on, add up each key's whole numbers, until it gets a value of another kind.

        `sum` would add those first too, so that the rounding of later floats stays the same.
        """
        self._is_adding = True

    def count_added(self) -> tuple[int, int]:
        """Return how many numbers went into the totals that were taken, and how many those were."""
        return self._numbers_added, self._totals_taken

    def add(self, line: bytes, /) -> None:
        key, tab, value = line.partition(b"\t")
        self._append(self._values_of(key), tab + value)

    def emit(self, key: Any, value: Any) -> None:
        self.consume([(key, value)])

    def consume(self, records: Iterable[Any], /) -> None:
        # Counting words is the commonest job, and a call for each word would double its time.
        find, whole_number, is_adding = self._by_text.get, self._whole_number, self._is_adding
        low, high = -_TOO_LARGE, _TOO_LARGE
        for record in records:
            if type(record) is tuple and len(record) == 2:
                key, value = record
                values = find(key) if type(key) is str and type(value) is whole_number else None
                if values is None:
                    self._add_pair(key, value)
                elif is_adding and not values and low < value < high and low < values.total < high:
                    values.total += value
                    values.added += 1
                else:
                    values += (text := b"\t1" if value == 1 else b"\t%d" % value)
                    self.size += _BYTE_COST * len(text)
            else:
                self.add(self._other_line(record))
            if self.size > self._capacity:
                self._on_full()

    def _add_pair(self, key: Any, value: Any) -> None:
        key_bytes, text = self._key_bytes(key), b"\t" + self._value_bytes(value)
        self._append(values := self._values_of(key_bytes), text)
        if type(key) is str:
            self._by_text[key] = values

    def _append(self, values: _Group, text: bytes) -> None:
        if self._is_adding and not values and _is_addable(text) and abs(values.total) < _TOO_LARGE:
            values.total += int(text)
            values.added += 1
        else:
            values += text
            self.size += _BYTE_COST * len(text)

    def _values_of(self, key: bytes) -> _Group:
        if key not in self._values:
            self._values[key] = _Group()
            self.size += _KEY_COST + _BYTE_COST * len(key)
        return self._values[key]

    def count_values(self) -> int:
        return sum(values.count(b"\t") + values.added for values in self._values.values())

    def take(self, least_values: int, /) -> bytes:
        """Return the lines with at least `least_values` values. Their keys stay, with no values."""
        lines = []
        for key, values in self._values.items():
            if values.count(b"\t") + bool(values.added) >= least_values:
                total = b"\t%d" % values.total if values.added else b""
                lines.append(b"%s%s%s\n" % (key, total, values))
                self._drop(values)
        return b"".join(lines)

    def _drop(self, values: _Group) -> None:
        self.size -= _BYTE_COST * len(values)
        values.clear()
        if values.added > 1:
            self._numbers_added += values.added
            self._totals_taken += 1
        values.added = values.total = 0

    def clear(self) -> None:
        self._values.clear()
        self._by_text.clear()
        self.size = 0
