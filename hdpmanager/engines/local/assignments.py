"""What one task's process does. The driver pickles an assignment, and the task calls it."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hdpmanager.engines.local.shuffle import Segment, Spiller, merged_blocks
from hdpmanager.engines.local.splits import FileRange, read_range
from hdpmanager.worker.compression import compressing
from hdpmanager.worker.context import Context
from hdpmanager.worker.lines import Split, Write
from hdpmanager.worker.phases import run_map, run_reduce
from hdpmanager.worker.process import Channel


class MapAssignment(NamedTuple):
    ranges: list[FileRange]
    #: Where its output goes, if the job has no reducers.
    part_path: str

    @property
    def size(self) -> int:
        return sum(each.end - each.start for each in self.ranges)

    @property
    def variables(self) -> dict[str, str]:
        """For code that reads them at import, where they can be true for the whole process."""
        return _input_variables(self.ranges[0]) if len(self.ranges) == 1 else {}

    def run(self, channel: Channel, folder: str, context: Context) -> list[list[Segment]]:
        splits = self._splits(context, _Meter(channel))
        if not context.settings.num_reducers:
            with open_part(self.part_path) as write:
                run_map(context, splits, write)
            return []
        spiller = Spiller(context.settings, folder)
        run_map(context, splits, spiller.write)
        spiller.spill()
        return spiller.segments

    def _splits(self, context: Context, meter: _Meter) -> Iterator[Split]:
        for each in self.ranges:
            os.environ.update(_input_variables(each))
            blocks = read_range(each, context.settings, meter.add)
            yield Split(blocks, each.input_index, each.path, each.start)


class ReduceAssignment(NamedTuple):
    segments: list[Segment]
    part_path: str

    @property
    def size(self) -> int:
        return sum(segment.size for segment in self.segments)

    @property
    def variables(self) -> dict[str, str]:
        return {}

    def run(self, channel: Channel, folder: str, context: Context) -> None:
        blocks = merged_blocks(context.settings, self.segments, folder, _Meter(channel).add)
        with open_part(self.part_path) as write:
            run_reduce(context, blocks, write)


@contextmanager
def open_part(path: str) -> Iterator[Write]:
    with open(path, "wb") as file, compressing(path, file) as stream:
        yield stream.write


def _input_variables(part: FileRange) -> dict[str, str]:
    values = {"file": f"file:{part.path}", "start": part.start, "length": part.end - part.start}
    return {
        f"{prefix}_input_{name}": str(value)
        for name, value in values.items()
        for prefix in ("mapreduce_map", "map")  # the second is the older name
    }


class _Meter:
    """Tells the driver how many bytes have been read, ten times a second at most."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._total = 0
        self._next_time = 0.0

    def add(self, size: int) -> None:
        self._total += size
        if time.monotonic() > self._next_time:
            self._next_time = time.monotonic() + 0.1
            self._channel.send(self._total)
