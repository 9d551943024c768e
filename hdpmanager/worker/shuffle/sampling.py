"""Where to cut the keys into ranges.

The sample is the keys with the lowest digests, so it does not depend on how the input was split.
"""

from __future__ import annotations

from collections.abc import Iterable
from hashlib import blake2b
from heapq import nsmallest

from hdpmanager.records.lines import split_lines
from hdpmanager.worker.shuffle.key_order import KeyOrder
from hdpmanager.worker.shuffle.rules import KeyCuts

_LONGEST_KEY = 4096  # Longer keys are left out, as the sample's size is counted in keys.


class KeySample:
    """Keeps a sample of keys as lines, each with a digest, a rank and a key."""

    def __init__(self, reducers: int) -> None:
        self._size = max(4000, 100 * reducers)
        self._lines: set[bytes] = set()
        self._highest = b"\xff"

    def add_keys(self, order: KeyOrder, block: bytes) -> None:
        for line in split_lines(block):
            key = line.partition(b"\t")[0]
            digest = blake2b(key, digest_size=8).hexdigest().encode()
            if digest <= self._highest and len(key) < _LONGEST_KEY:
                self.add(b"\t".join([digest, order.rank(key), key]))

    def add(self, line: bytes) -> None:
        self._lines.add(line)
        if len(self._lines) > 2 * self._size:
            self._highest = self.lines()[-1]

    def lines(self) -> list[bytes]:
        lowest = nsmallest(self._size, self._lines)
        self._lines = set(lowest)
        return lowest


def find_cuts(reducers: int, lines: Iterable[bytes]) -> KeyCuts:
    """Merge the lines of the mappers' samples, and cut them into a range for each reducer."""
    sample = KeySample(reducers)
    for line in lines:
        sample.add(line.removesuffix(b"\n"))
    keys = sorted((rank, key) for _, rank, key in (line.split(b"\t") for line in sample.lines()))
    return tuple(keys[len(keys) * part // reducers] for part in range(1, reducers) if keys)
