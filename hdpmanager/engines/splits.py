"""Cutting the input into byte ranges."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain, islice
from typing import Optional

from hdpmanager.errors import InvalidJobError
from hdpmanager.options.properties import smallest_split
from hdpmanager.options.streaming import LINES_PER_MAP, N_LINE_INPUT, RECORD_DELIMITER
from hdpmanager.records.codecs import codec_of
from hdpmanager.records.formats.base import Cutter
from hdpmanager.records.lines import MB, limited, read_blocks
from hdpmanager.records.splits import OpenPiece, Piece
from hdpmanager.worker.spec import Spec

_SMALLEST_SHARE, _LARGEST_SHARE = MB // 2, 256 * MB
# Opening a file and making its mapper take about as long as this many bytes of records.
_FILE_COST = 500

CutterOf = Callable[[Piece], Optional[Cutter]]


def cut_input(
    spec: Spec,
    files: list[Piece],
    open_piece: OpenPiece,
    workers: int,
    share: int | None,
    is_far: Callable[[Piece], bool] = lambda _: False,
) -> list[list[Piece]]:
    """Return each map task's pieces, so that each worker gets the same number of bytes.

    `share` is the bytes per task, if the user has set it. A file that `is_far` is never read
    to find its cuts.
    """
    if spec.streaming.get("-inputformat") == N_LINE_INPUT:
        count = max(spec.streaming.number(LINES_PER_MAP, 1), 1)
        return [[piece] for file in files for piece in _by_lines(file, count, open_piece)]
    if files and share is None:
        total = sum(file.end + _FILE_COST for file in files)
        rounds = -(-total // (workers * _LARGEST_SHARE))
        share = max(-(-total // (workers * rounds)), _SMALLEST_SHARE)

    def cutter_of(file: Piece) -> Cutter | None:
        return cutter_for(spec, file, None if is_far(file) else open_piece)

    tasks = share_out(spec, files, cutter_of, share or 0, _FILE_COST)
    ranges = [each for task in tasks for each in task]
    # Hadoop gives each split a process. Splits share one here only when that would be slow.
    return [[each] for each in ranges] if len(ranges) <= 4 * workers else tasks


def cutter_for(spec: Spec, file: Piece, open_piece: OpenPiece | None) -> Cutter | None:
    source = spec.inputs[file.input_index]
    if not spec.options.split or codec_of(file.path) or RECORD_DELIMITER in spec.streaming:
        return None
    return source.bare_format.cutter(file, source.reading(spec.max_line_bytes), open_piece)


def share_out(
    spec: Spec, files: list[Piece], cutter_of: CutterOf, share: int, file_cost: int
) -> list[list[Piece]]:
    """Cut whole `files` into tasks of about `share` bytes. Each piece counts `file_cost` more."""
    smallest = smallest_split(spec.options.properties)
    tasks: list[list[Piece]] = []
    room = 0
    for file in files:
        start, cutter = 0, None
        while True:
            if room <= share // 20:
                tasks.append([])
                room = share
            size = max(room, smallest)
            end = file.end
            if end - start > size + share // 20 and (cutter := cutter or cutter_of(file)):
                end = cutter(start + size)
            tasks[-1].append(file._replace(start=start, end=end))
            room -= end - start + file_cost
            start = end
            if end == file.end:
                break
    return tasks


def _by_lines(file: Piece, count: int, open_piece: OpenPiece) -> list[Piece]:
    """Cut a file into pieces of `count` lines, as NLineInputFormat does."""
    if codec_of(file.path):
        raise InvalidJobError(f"NLineInputFormat cannot cut the compressed file {file.path}")
    with open_piece(file) as stream:
        blocks = read_blocks(limited(stream.read, file.end), with_offsets=True)
        starts = islice(chain.from_iterable(block.offsets for block in blocks), count, None, count)
        # A piece that starts at byte 0 owns the first line, so no cut may fall there.
        cuts = [start - 1 for start in starts if start > 1]
    return [
        file._replace(start=start, end=end)
        for start, end in zip([0, *cuts], [*cuts, file.end])
        if file.end
    ]
