"""Merging sorted sequences that do not fit in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from hdpmanager import core

T = TypeVar("T")

#: At most this many sequences are read at once.
FAN_IN = 64


def merge_in_passes(
    runs: list[T], merge: Callable[[list[T]], T], store: Callable[[T], T], fan_in: int = FAN_IN
) -> T:
    """Merge any number of sorted sequences. `store` writes one out, and returns it unread."""
    while len(runs) > fan_in:
        runs = [*runs[fan_in:], store(merge(runs[:fan_in]))]
    return merge(runs)


def merge_lines(runs: Iterable[Iterator[bytes]], least_bytes: int) -> Iterator[bytes]:
    """Merge sorted streams of blocks. Each round takes the lowest lines of all, and sorts them."""
    heads = dict.fromkeys(runs, b"")
    while True:
        for run, head in heads.items():
            if len(head) < least_bytes:
                heads[run] += next(run, b"")
        if not (heads := {run: head for run, head in heads.items() if head}):
            return
        # No line that is still unread is below this bound.
        bound = min(head[head.rfind(b"\n", 0, -1) + 1 : -1] for head in heads.values())
        ready = []
        for run, head in heads.items():
            if cut := _first_above(head, bound):
                ready.append(head[:cut])
                heads[run] = head[cut:]
        yield core.sort_lines(b"".join(ready)) if len(ready) > 1 else ready[0]


def _first_above(block: bytes, bound: bytes) -> int:
    """Return the offset of the first line that is greater than `bound`."""
    # The first line is tried first, as the streams often do not overlap.
    low, high, start = 0, len(block), 0
    while low < high:
        end = block.index(b"\n", start)
        low, high = (low, start) if block[start:end] > bound else (end + 1, high)
        start = block.rfind(b"\n", 0, (low + high) // 2) + 1
    return low
