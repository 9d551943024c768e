"""The local engine's shuffle: lines are partitioned, sorted, spilled to disk and merged."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from typing import NamedTuple

from hdpmanager import core
from hdpmanager.records.lines import BLOCK_BYTES, MB, limited, read_chunks
from hdpmanager.worker.shuffle.merging import FAN_IN, merge_in_passes, merge_lines
from hdpmanager.worker.shuffle.rules import ShuffleRules

# Lines sort twice as fast while they fit in the processor's cache.
_QUICK_SORT_BYTES = 16 * MB


def cost_of_sorting(block: bytes) -> int:
    """Estimate the bytes of memory needed: a few copies of the text, and an entry for each line."""
    return 3 * len(block) + 56 * block.count(b"\n")


class Segment(NamedTuple):
    """Locates the sorted lines of one partition in a spill file."""

    path: str
    start: int
    size: int
    #: No line in the segment has more bytes than this.
    line_limit: int = 0


class Spiller:
    """Sorts a map task's lines into spill files. Each holds all partitions, so few are open."""

    def __init__(
        self, rules: ShuffleRules, buffer_bytes: int, folder: str, task_number: int
    ) -> None:
        self._rules = rules
        self._order = rules.order(task_number)
        self._folder = folder
        self._capacity = min(buffer_bytes, _QUICK_SORT_BYTES)
        if rules.key_fields:  # A line's rank may be several times as long as the line.
            self._capacity //= 4
        self._blocks: list[bytes] = []
        self._size = 0
        self._spills = count()
        self.segments: list[list[Segment]] = [[] for _ in range(rules.reducers)]

    def write(self, block: bytes) -> None:
        self._blocks.append(block)
        self._size += cost_of_sorting(block)
        if self._size > self._capacity:
            self.spill()

    def spill(self) -> None:
        line_limit = max(map(len, self._blocks), default=0)
        parts = self._rules.divided(b"".join(self._blocks))
        self._blocks, self._size = [], 0
        path = os.path.join(self._folder, f"spill-{next(self._spills)}")
        with open(path, "wb") as file:
            for segments in self.segments:
                if lines := core.sort_lines(self._order.sortable(parts.pop(0))):
                    segments.append(Segment(path, file.tell(), len(lines), line_limit))
                    file.write(lines)


def merged_blocks(
    rules: ShuffleRules,
    buffer_bytes: int,
    segments: list[Segment],
    folder: str,
    on_read: Callable[[int], None],
) -> Iterator[bytes]:
    """Yield one partition's lines in order, as a reducer gets them."""
    if not segments:
        return
    # A round of merging takes up to two blocks of each segment, and decoding multiplies their size.
    round_bytes = min(buffer_bytes // 200, 4 * BLOCK_BYTES)
    block_bytes = min(max(round_bytes // min(len(segments), FAN_IN), 256), BLOCK_BYTES)
    # However small the blocks, each segment holds a whole line, which a round copies a few times.
    longest = max(segment.line_limit for segment in segments)
    fan_in = min(max(buffer_bytes // (4 * longest), 2), FAN_IN)
    names = count()

    def store(run: Iterator[bytes]) -> Iterator[bytes]:
        path = os.path.join(folder, f"merged-{next(names)}")
        with open(path, "wb") as file:
            file.writelines(run)
            return _read(Segment(path, 0, file.tell()), block_bytes)

    runs = [_read(each, block_bytes) for each in segments]
    merged = merge_in_passes(runs, partial(merge_lines, least_bytes=block_bytes), store, fan_in)
    for block in map(rules.order().restored, merged):
        on_read(len(block))
        yield block


def _read(segment: Segment, block_bytes: int) -> Iterator[bytes]:
    with open(segment.path, "rb", buffering=0) as file:
        file.seek(segment.start)
        left = segment.size
        for block in read_chunks(limited(file.read, left), block_bytes=block_bytes):
            if block.endswith(b"\n"):
                left -= len(block)
                yield block
        if left:
            raise OSError(f"the scratch file {segment.path} has been cut short")
