"""Cutting the input into byte ranges, and reading the lines that belong to one."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import BinaryIO, NamedTuple

from hdpmanager.errors import RecordError
from hdpmanager.worker.compression import decompressed, is_compressed
from hdpmanager.worker.lines import BLOCK_BYTES, Block, read_blocks
from hdpmanager.worker.settings import FUNCTIONS, MB, Settings

_SMALLEST_SHARE, _LARGEST_SHARE = MB // 2, 256 * MB
# Opening a file and making its mapper take about as long as this many bytes of records.
_FILE_COST = 500


class FileRange(NamedTuple):
    """As on Hadoop, it owns each line that starts in ``(start, end]``, and the one at 0."""

    input_index: int
    path: str
    start: int
    end: int
    file_size: int


def plan_tasks(files: list[FileRange], workers: int, share: int | None) -> list[list[FileRange]]:
    """Give each worker the same number of bytes. `files` has one whole range for each file."""
    if share is None:
        total = sum(file.end + _FILE_COST for file in files)
        rounds = -(-total // (workers * _LARGEST_SHARE))
        share = max(-(-total // (workers * rounds)), _SMALLEST_SHARE)
    tasks: list[list[FileRange]] = []
    room = 0
    for file in files:
        start = 0
        while True:
            if room <= share // 20:
                tasks.append([])
                room = share
            takes_rest = is_compressed(file.path) or file.end - start <= room + share // 20
            end = file.end if takes_rest else start + room
            tasks[-1].append(file._replace(start=start, end=end))
            room -= end - start + _FILE_COST
            start = end
            if takes_rest:
                break
    ranges = [each for task in tasks for each in task]
    # A process for each range is what Hadoop does. Ranges share one only when that would be slow.
    return [[each] for each in ranges] if len(ranges) <= 4 * workers else tasks


def read_range(
    part: FileRange, settings: Settings, on_read: Callable[[int], None]
) -> Iterator[Block]:
    limit, with_offsets = settings.max_line_bytes, settings.kind == FUNCTIONS
    with open(part.path, "rb") as file:
        start = _next_line(file, part.start, part.end + 1) if part.start else 0
        if start > part.end:
            return
        is_last = part.end == part.file_size
        end = None if is_last else _next_line(file, part.end, part.end + limit + 2)
        file.seek(start)
        read_content = decompressed(part.path, file)

        def read(size: int) -> bytes:
            before = file.tell()
            data = read_content(size if end is None else min(size, end - before))
            on_read(file.tell() - before)
            return data

        yield from read_blocks(read, start, limit, with_offsets)
        if os.fstat(file.fileno()).st_size < part.file_size:
            raise RecordError("the file has shrunk since the job began")


def _next_line(file: BinaryIO, position: int, give_up: int) -> int:
    """Where the line after the first line end at or past `position` starts."""
    for start in count(position, BLOCK_BYTES):
        file.seek(start)
        data = file.read(BLOCK_BYTES + 1)  # one more, to see the LF of a CRLF
        match = re.search(rb"\r\n?|\n", data)
        if match and match.start() < BLOCK_BYTES:
            return start + match.end()
        if len(data) <= BLOCK_BYTES or start + BLOCK_BYTES > give_up:
            break
    return start + len(data)
