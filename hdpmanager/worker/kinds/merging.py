"""The library's own map tasks that merge samples of keys, so that the driver reads only a few."""

from __future__ import annotations

from collections.abc import Iterable

from hdpmanager.records.lines import Write, join_lines, split_lines
from hdpmanager.records.splits import Split
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.base import Kind
from hdpmanager.worker.shuffle.sampling import KeySample


class Merging(Kind):
    name = "merging"

    def run_map(self, context: Context, splits: Iterable[Split], write: Write) -> None:
        sample = KeySample(context.spec.shuffle.sampled_ranges)
        for split in splits:
            for line in split_lines(split.stream.read()):
                sample.add(line)
            split.report_progress()
        write(join_lines(sample.lines()))
