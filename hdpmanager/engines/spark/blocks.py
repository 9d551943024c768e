"""A map task's sorted segments as rows for Spark's shuffle, and those rows as segments again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hdpmanager.engines.spark.shim import COLUMNS
from hdpmanager.records.lines import MB
from hdpmanager.worker.hosts.local.spills import Segment

#: This holds some rows, as a list of values for each of the `COLUMNS`.
Rows = dict[str, Sequence[Any]]

_BATCH_BYTES, _BATCH_ROWS = 4 * MB, 10_000


def as_rows(
    number: int, segments: Sequence[Sequence[Segment]], slots: Sequence[int], row_bytes: int
) -> Iterator[Rows]:
    """Yield the rows for each reducer's segments.

    The first map task adds an empty row for every reducer, so that each runs even with no input.
    """
    rows: list[tuple[Any, ...]] = []
    size = 0
    for reducer, slot in enumerate(slots):
        if not number:
            rows.append((slot, reducer, number, -1, 0, 0, 0, b""))
        for spill, segment in enumerate(segments[reducer] if segments else ()):
            place = slot, reducer, number, spill, segment.line_limit, segment.size
            with open(segment.path, "rb") as file:
                file.seek(segment.start)
                for offset in range(0, segment.size, row_bytes):
                    data = file.read(min(row_bytes, segment.size - offset))
                    rows.append((*place, offset, data))
                    size += len(data)
                    if size > _BATCH_BYTES or len(rows) > _BATCH_ROWS:
                        yield dict(zip(COLUMNS, zip(*rows)))
                        rows, size = [], 0
    if rows:
        yield dict(zip(COLUMNS, zip(*rows)))


def as_segments(batches: Iterable[Rows], path: Path) -> dict[int, list[Segment]]:
    """Write rows, which come in any order, into one file. Return each reducer's segments."""
    segments: dict[tuple[int, int, int], Segment] = {}
    end = received = 0
    with path.open("wb") as file:
        for batch in batches:
            for row in zip(*(batch[name] for name in COLUMNS)):
                _, reducer, number, spill, line_limit, size, offset, data = row
                if (key := (reducer, number, spill)) not in segments:
                    segments[key] = Segment(str(path), end, size, line_limit)
                    end += size
                file.seek(segments[key].start + offset)
                received += file.write(data)
    if received != end:
        raise OSError(f"Spark's shuffle has brought {received} bytes in place of {end}")
    inputs: dict[int, list[Segment]] = {reducer: [] for reducer, _, _ in sorted(segments)}
    for (reducer, _, _), segment in sorted(segments.items()):
        if segment.size:
            inputs[reducer].append(segment)
    return inputs
