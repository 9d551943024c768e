"""Grouping a mapper's lines by key for its combiner."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from hdpmanager import core
from hdpmanager.compat.mrjob.bulk import are_pairs
from hdpmanager.core.encoding import Encoding
from hdpmanager.records.lines import BLOCK_BYTES, split_lines
from hdpmanager.worker.shuffle.line_order import LineOrder

#: Each value takes this many extra bytes of memory while its key's values are split apart.
_VALUE_COST = 48


class LinesByKey:
    """Collects lines, and gives them back grouped by key.

    The core takes each tab for the start of a value. So a line with several tabs, or with none, is
    stored in disguise: as its key, a tab, a CR, and the rest with CRs for its tabs.
    """

    def __init__(self) -> None:
        self._groups = core.Groups(Encoding(bytes, bytes, bytes), 0, lambda: None)
        self._count = 0

    @property
    def size(self) -> int:
        return self._groups.size + _VALUE_COST * self._count

    def add(self, block: bytes) -> None:
        lines = split_lines(block)
        self._count += len(lines)
        deque(map(self._groups.add, lines if are_pairs(block) else map(_disguised, lines)), 0)

    def take(self, sorts_values: bool) -> Iterator[bytes]:
        """Remove all lines, and yield them in blocks, in the order of their keys."""
        groups = split_lines(LineOrder(whole_lines=False).sorted(self._groups.take(1)))
        self._groups.clear()
        self._count = 0
        block = bytearray()
        for group in groups:
            for lines in _lines(group, sorts_values):
                block += lines
                if len(block) > BLOCK_BYTES:
                    yield bytes(block)
                    block.clear()
        if block:
            yield bytes(block)


def _disguised(line: bytes) -> bytes:
    key, tab, rest = line.partition(b"\t")
    return key + b"\t\r" + (tab + rest).replace(b"\t", b"\r")


def _lines(group: bytes, sorts_values: bool) -> Iterator[bytes]:
    key, *values = group.split(b"\t")
    start = key + b"\t"
    if b"\r" in group:
        start = key
        values = [v[1:].replace(b"\r", b"\t") if v[:1] == b"\r" else b"\t" + v for v in values]
    if sorts_values:
        values.sort()
    count = BLOCK_BYTES // (len(key) + 1) + 1  # the key is repeated for each value
    for first in range(0, len(values), count):
        yield start + (b"\n" + start).join(values[first : first + count]) + b"\n"
