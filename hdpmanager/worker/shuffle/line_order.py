"""Orders of lines. Each order turns a line into bytes that sort plainly, and later restores it."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import count

from hdpmanager import core
from hdpmanager.records.lines import join_lines, split_lines


class LineOrder:
    """Turns Hadoop's order of lines, by key or whole, into the plain order of bytes.

    With the tab moved below every other byte, lines sort as their keys do, with no key function.
    """

    def __init__(self, whole_lines: bool) -> None:
        natural, tab_first = bytes(range(10)), bytes([*range(1, 10), 0])
        self._there = None if whole_lines else bytes.maketrans(natural, tab_first)
        self._back = None if whole_lines else bytes.maketrans(tab_first, natural)

    def sortable(self, block: bytes) -> bytes:
        return block.translate(self._there)

    def restored(self, block: bytes) -> bytes:
        return block.translate(self._back)

    def sorted(self, block: bytes) -> bytes:
        return self.restored(core.sort_lines(self.sortable(block)))


class FieldOrder(LineOrder):
    """Orders lines by key fields. `ranked` puts a rank and a space before a line."""

    def __init__(self, ranked: Callable[[bytes], bytes]) -> None:
        self._ranked = ranked

    def sortable(self, block: bytes) -> bytes:
        return join_lines(list(map(self._ranked, split_lines(block))))

    def restored(self, block: bytes) -> bytes:
        return re.sub(rb"(?m)^[^ ]* ", b"", block)


class InputOrder(LineOrder):
    """Orders lines by key and then as they came, by a serial number after the first tab."""

    def __init__(self, task_number: int) -> None:
        super().__init__(whole_lines=False)
        self._serials = count(task_number << 40)

    def sortable(self, block: bytes) -> bytes:
        lines = zip(split_lines(block), self._serials)
        marked = [line.replace(b"\t", b"\t%015x" % serial, 1) for line, serial in lines]
        return super().sortable(join_lines(marked))

    def restored(self, block: bytes) -> bytes:
        lines = (line.partition(b"\t") for line in split_lines(super().restored(block)))
        return join_lines([key + tab + rest[15:] for key, tab, rest in lines])
