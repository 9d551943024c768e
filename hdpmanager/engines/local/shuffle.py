"""From mappers to reducers: lines are partitioned, sorted, spilled to disk and merged."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from hdpmanager.engines.local.partition import partitions
from hdpmanager.worker.lines import BLOCK_BYTES, join_lines, limited, read_chunks, split_lines
from hdpmanager.worker.settings import MB, Settings
from hdpmanager.worker.sorting import FAN_IN, LINE_COST, LineOrder, Run, merge_many

# Lines sort twice as fast while they fit in the processor's cache.
_QUICK_SORT_BYTES = 8 * MB


class Segment(NamedTuple):
    """Sorted lines of one partition, in a spill file."""

    path: str
    start: int
    size: int


class Spiller:
    """Takes a mapper's lines. A spill is one file for all partitions, so few files are open."""

    def __init__(self, settings: Settings, folder: str) -> None:
        self._folder = folder
        self._capacity = min(settings.buffer_bytes, _QUICK_SORT_BYTES)
        self._order = LineOrder(settings.sorts_whole_lines)
        self._seed = 0 if settings.sorts_whole_lines else 1
        self._lines: list[list[bytes]] = [[] for _ in range(settings.num_reducers)]
        self._size = 0
        self._spills = count()
        self.segments: list[list[Segment]] = [[] for _ in self._lines]

    def write(self, block: bytes) -> None:
        lines = self._order.sortable(block)
        if len(self._lines) == 1:
            self._lines[0] += lines
        elif lines:
            parts = self._lines
            for part, line in zip(partitions(block, len(parts), self._seed), lines):
                parts[part].append(line)
        self._size += len(block) + LINE_COST * len(lines)
        if self._size > self._capacity:
            self.spill()

    def spill(self) -> None:
        path = os.path.join(self._folder, f"spill-{next(self._spills)}")
        with open(path, "wb") as file:
            for lines, segments in zip(self._lines, self.segments):
                if lines:
                    lines.sort()
                    start = file.tell()
                    file.write(join_lines(lines))
                    segments.append(Segment(path, start, file.tell() - start))
                    lines.clear()
        self._size = 0


def merged_blocks(
    settings: Settings, segments: list[Segment], folder: str, on_read: Callable[[int], None]
) -> Iterator[bytes]:
    """One partition's lines in order, as a reducer gets them."""
    # A round of merging takes up to a block from each run, and decoding multiplies its size.
    round_bytes = min(settings.buffer_bytes // 100, 8 * BLOCK_BYTES)
    block_bytes = min(max(round_bytes // min(len(segments), FAN_IN), 256), BLOCK_BYTES)
    names = count()

    def store(run: Run) -> Run:
        path = os.path.join(folder, f"merged-{next(names)}")
        with open(path, "wb") as file:
            file.writelines(map(join_lines, run))
            return _read(Segment(path, 0, file.tell()), block_bytes)

    order = LineOrder(settings.sorts_whole_lines)
    for lines in merge_many([_read(segment, block_bytes) for segment in segments], store):
        block = order.restored(join_lines(lines))
        on_read(len(block))
        yield block


def _read(segment: Segment, block_bytes: int) -> Run:
    with open(segment.path, "rb", buffering=0) as file:
        file.seek(segment.start)
        read = limited(file.read, segment.size)
        yield from map(split_lines, read_chunks(read, block_bytes=block_bytes))
        if file.tell() != segment.start + segment.size:
            raise OSError(f"the scratch file {segment.path} has been cut short")
