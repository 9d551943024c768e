"""Streaming's key fields, with KeyFieldBasedPartitioner and KeyFieldBasedComparator."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable
from typing import NamedTuple

from hdpmanager.errors import InvalidJobError
from hdpmanager.options import streaming as names
from hdpmanager.options.streaming import StreamingOptions
from hdpmanager.records.lines import join_lines, split_lines
from hdpmanager.worker.shuffle.ordered_bytes import inverted, ordered_bytes

_SPEC = re.compile(r"0*([1-9]\d*)(?:\.0*([1-9]\d*))?([nr]*)(?:,(\d+)(?:\.(\d+))?([nr]*))?")
_NUMBER = re.compile(rb"(-?)(\d*)(?:\.(\d*)|(.?))", re.DOTALL)


class KeyRange(NamedTuple):
    """Describes one ``-k`` option. Fields and bytes count from 1, and an end of 0 is open."""

    first_field: int = 1
    first_byte: int = 1
    last_field: int = 0
    last_byte: int = 0
    flags: str = ""

    def cut(self, key: bytes, lengths: list[int], separator: bytes) -> bytes | None:
        """Return the selected bytes of a key with these field lengths, or None if it is short."""

        def place(field: int) -> int:
            return sum(lengths[: field - 1]) + (field - 1) * len(separator)

        start = place(self.first_field) + self.first_byte - 1
        if self.first_field > len(lengths) or start >= len(key):
            return None
        if not 0 < self.last_field <= len(lengths):
            return key[start:]
        return key[
            start : place(self.last_field) + (self.last_byte or lengths[self.last_field - 1])
        ]


def parse_ranges(name: str, text: str) -> tuple[KeyRange, ...]:
    words = re.sub(r"-k\s+", "-k", text).split()
    shared = "".join(word[1:] for word in words if word in ("-n", "-r", "-nr"))
    ranges = []
    for word in (word for word in words if word.startswith("-k")):
        if not (found := _SPEC.fullmatch(word[2:])):
            raise InvalidJobError(
                f"{name} has {word}, which is not of the form -k2,3nr or -k1.2,1.5"
            )
        field, byte, flags, last_field, last_byte, more_flags = found.groups("")
        start, end = (int(field), int(byte or 1)), (int(last_field or 0), int(last_byte or 0))
        ranges.append(KeyRange(*start, *end, flags + more_flags or shared))
    return tuple(ranges or [KeyRange(flags=shared)] * bool(words))


def split_key(line: bytes, separator: bytes, count: int) -> tuple[bytes, bytes | None]:
    """Return a line's key and value. The value is None if the line has too few separators."""
    *fields, rest = line.split(separator, count)
    return (separator.join(fields), rest) if len(fields) == count else (line, None)


class KeyFields(NamedTuple):
    #: This holds the separator in a mapper's lines, and how many fields make up the key.
    key_cut: tuple[bytes, int] = (b"\t", 1)
    #: This separates the fields that ``-k`` options count.
    field_separator: bytes = b"\t"
    #: This separates the key from the value in a reducer's input.
    reducer_separator: bytes = b"\t"
    #: These select the bytes that pick a key's reducer. None means the default partitioner.
    partition_ranges: tuple[KeyRange, ...] | None = None
    order_ranges: tuple[KeyRange, ...] = ()

    @classmethod
    def of(cls, options: StreamingOptions) -> KeyFields | None:
        """Return the key fields that the options set, or None if all are at their defaults."""
        found = cls(options.key_cut("map"), options.separator(names.FIELD_SEPARATOR))
        found = found._replace(reducer_separator=options.separator(names.REDUCE_INPUT_SEPARATOR))
        if options.get(names.COMPARATOR) in names.KEY_FIELD_COMPARATORS:
            name = names.COMPARATOR_OPTIONS
            found = found._replace(order_ranges=parse_ranges(name, options.get(name, "")))
        if options.get("-partitioner") == names.KEY_FIELD_PARTITIONER:
            name = names.PARTITIONER_OPTIONS
            ranges = parse_ranges(name, options.get(name, ""))
            if names.PARTITION_FIELDS in options:
                count = options.number(names.PARTITION_FIELDS, 0)
                ranges = (KeyRange(last_field=count),) if count else ()
            found = found._replace(partition_ranges=ranges)
        return None if found == cls() else found

    def divided(self, block: bytes, reducers: int) -> list[bytes]:
        parts: list[list[bytes]] = [[] for _ in range(reducers)]
        for line in split_lines(block):
            parts[self._hash(split_key(line, *self.key_cut)[0]) % reducers].append(line)
        return list(map(join_lines, parts))

    def _hash(self, key: bytes) -> int:
        if self.partition_ranges is None:
            return _java_hash(array("b", key), 1)
        text = key.decode("utf-8", "replace")
        if not self.partition_ranges:  # Hadoop then hashes the key as a Java string
            return _java_hash(array("H", text.encode("utf-16"))[1:], 0)
        pieces = self._cuts(text.encode(), self.partition_ranges)
        return _java_hash(array("b", b"".join(filter(None, pieces))), 0)

    def _cuts(self, key: bytes, ranges: Iterable[KeyRange]) -> list[bytes | None]:
        # Hadoop resumes its search one byte after a separator's start, however long the separator.
        lengths, start = [], 0
        while (found := key.find(self.field_separator, start)) >= 0:
            lengths.append(found - start)
            start = found + 1
        lengths.append(len(key) - start)
        return [key_range.cut(key, lengths, self.field_separator) for key_range in ranges]

    def rank(self, key: bytes) -> bytes:
        """Return bytes that sort in the order that Hadoop's comparator gives the keys.

        The comparator stops at the first range that a key lacks, so later ranges are left out.
        """
        pieces = self._cuts(key, self.order_ranges)
        if None in pieces:
            del pieces[pieces.index(None) + 1 :]
        return b"".join(map(_rank, self.order_ranges, pieces))

    def ranked(self, line: bytes) -> bytes:
        """Return the key's rank in hex, a space, and the line as a reducer gets it."""
        key, value = split_key(line, *self.key_cut)
        rank = (self.rank(key) + key).hex().encode()
        return b"%s %s%s%s" % (rank, key, self.reducer_separator, value or b"")


def _java_hash(numbers: Iterable[int], value: int) -> int:
    for number in numbers:
        value = (31 * value + number) & 0x7FFFFFFF
    return value


def _rank(key_range: KeyRange, piece: bytes | None) -> bytes:
    rank = (
        b"\0"
        if piece is None
        else _numeric(piece)
        if "n" in key_range.flags
        else ordered_bytes(piece)
    )
    return inverted(rank) if "r" in key_range.flags else rank


def _numeric(piece: bytes) -> bytes:
    """Return bytes that sort by the number that `piece` begins with.

    Pieces that begin with no number count as 0, and sort among themselves by their first byte.
    """
    found = _NUMBER.match(piece)
    assert found
    sign, whole, fraction, after = found.groups(b"")
    whole, fraction = whole.lstrip(b"0"), fraction.rstrip(b"0")
    size = ordered_bytes((len(whole), whole, fraction, b"" if found[2] else after))
    return b"-" + inverted(size) if sign and (whole or fraction) else b"0" + size
