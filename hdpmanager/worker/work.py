"""The work of one task, from its host's input to its host's output, on any engine."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hdpmanager.records.formats import make_format
from hdpmanager.records.lines import Write
from hdpmanager.records.parts import SKIPPED_FOLDER
from hdpmanager.records.position import Position
from hdpmanager.records.splits import Piece, Split
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.base import Kind
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.loops.part_series import PartSeries
from hdpmanager.worker.outcome import Tally


def do_task(context: Context) -> None:
    kind = kind_named(context.spec.kind)
    if context.spec.options.resumes_files:
        _map_split_by_split(context, kind)
        return
    with task_output(context) as write:
        if context.phase == "map":
            kind.run_map(context, _splits(context, context.host.pieces()), write)
        else:
            kind.run_reduce(context, context.host.sorted_blocks(), write)


def _map_split_by_split(context: Context, kind: Kind) -> None:
    """Give each split parts and counts of its own, so that it can be kept without the others."""
    host, total = context.host, context.tally
    finished = host.finished_splits()
    pieces = [piece for piece in host.pieces() if (piece.path, piece.start) not in finished]
    for piece in pieces:
        context.tally, context.named = Tally(), None
        start = f"_at{piece.start:015d}" if piece.start else ""
        host.part_label = host.shared.file_numbers[piece.path], host.shared.part_tag + start
        with task_output(context) as write:
            kind.run_map(context, _alone(context, piece), write)
        context.raise_if_broken()
        host.finish_split(piece, context.tally)
        total.add(context.tally)
    context.tally = total


def _alone(context: Context, piece: Piece) -> Iterator[Split]:
    for split in _splits(context, [piece]):
        # The split is opened first, since the user's modules may ask for its name when imported.
        if piece != context.host.pieces()[0] and context.host.has_leftovers():
            context.start_afresh()
        yield split


def _splits(context: Context, pieces: Sequence[Piece]) -> Iterator[Split]:
    for piece in pieces:
        # An error in opening must name the file.
        context.position = Position(piece.path, piece.start)
        with context.host.split(piece) as split:
            yield split


@contextmanager
def task_output(context: Context) -> Iterator[Write]:
    """Open the task's main output, and write its named outputs once the main one is closed."""
    host = context.host
    with host.shuffle() if host.feeds_reducers else host.main_part() as write:
        yield write
    if not context.named:
        return
    context.leave_input()
    form = make_format(context.load(context.spec.output))
    for name, blocks in context.named.drain():
        if name == SKIPPED_FOLDER:
            with host.part(f"{name}/{host.part_name().partition('.')[0]}") as write:
                deque(map(context.guarded(write), blocks), maxlen=0)
        else:
            PartSeries(context, form, name).fill(name, blocks)
