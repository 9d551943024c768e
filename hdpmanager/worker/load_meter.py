"""Counting what a reducer is given, and which of its keys are the largest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from heapq import heappush, heappushpop

from hdpmanager.records.lines import MB, split_lines
from hdpmanager.worker.outcome import LARGEST_KEYS, ReducerLoad, Tally


class LoadMeter:
    def __init__(self) -> None:
        self._bytes = self._values = 0
        #: This heap holds tuples of a number of values, a negated serial and an encoded key.
        self._largest: list[tuple[int, int, str]] = []
        self._serial = 0
        #: This holds the last key so far and its count, since the key may go on in the next block.
        self._open: tuple[str | None, int] = (None, 0)

    def watching(self, blocks: Iterable[bytes], counts_lines: bool) -> Iterator[bytes]:
        """Yield the blocks unchanged, and count their bytes, values and keys.

        If `counts_lines` is false, only bytes are counted, and the caller passes keys to `add`.
        """
        for block in blocks:
            if counts_lines and block:
                self._add_lines(block)
            self._bytes += len(block)
            yield block

    def add(self, keys: list[str], counts: list[int]) -> None:
        """Count the keys of one block, each with its number of values."""
        self._values += sum(counts)
        self._rank(keys, counts)

    def _add_lines(self, block: bytes) -> None:
        self._values += block.count(b"\n")
        if self._bytes < MB:
            counts = Counter(line.partition(b"\t")[0] for line in split_lines(block))
        else:  # Reading each line would slow the job, and large keys cross the ends of blocks.
            ends = block[: block.find(b"\n")], block[block.rfind(b"\n", 0, -1) + 1 : -1]
            keys = (line.partition(b"\t")[0] for line in ends)
            counts = Counter({key: (b"\n" + block).count(b"\n%s\t" % key) for key in keys})
        self._rank([key.decode("utf-8", "replace") for key in counts], list(counts.values()))

    def _rank(self, keys: list[str], counts: list[int]) -> None:
        if keys[0] == self._open[0]:
            counts[0] += self._open[1]
        else:
            self._offer(*self._open)
        self._open = keys[-1], counts.pop()
        if counts and max(counts) > self._least:
            least = self._least
            for index in [index for index, count in enumerate(counts) if count > least]:
                self._offer(keys[index], counts[index])

    @property
    def _least(self) -> int:
        return self._largest[0][0] if len(self._largest) == LARGEST_KEYS else 0

    def _offer(self, key: str | None, count: int) -> None:
        if key is not None and count > self._least:
            self._serial += 1
            push = heappushpop if self._least else heappush
            push(self._largest, (count, -self._serial, key))

    def report(self, tally: Tally, number: int, key_repr: Callable[[str], str]) -> None:
        self._offer(*self._open)
        tally.reduce_input, tally.shuffled_bytes = self._values, self._bytes
        ranked = sorted(self._largest, reverse=True)
        largest = [(key_repr(key)[:5000], count) for count, _, key in ranked]
        tally.loads.append(ReducerLoad(number, self._values, largest))
