"""A whole map or reduce task, from blocks of lines to blocks of lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from hdpmanager.worker.context import Context, Position
from hdpmanager.worker.formats import make_format
from hdpmanager.worker.lines import Split, Write
from hdpmanager.worker.mapping import MapLoop, numbered_on_error
from hdpmanager.worker.reducing import groups
from hdpmanager.worker.settings import CLASSES, COMMANDS
from hdpmanager.worker.shuffling import ShuffleSink
from hdpmanager.worker.sinks import Sink
from hdpmanager.worker.steps import ClassStep, Step
from hdpmanager.worker.tasks import Mapper, Reducer
from hdpmanager.worker.writers import LineWriter


def run_map(context: Context, splits: Iterable[Split], write: Write) -> None:
    """Each split gets a mapper of its own, as on Hadoop. They share the buffer."""
    if context.settings.kind == COMMANDS:
        _map_with_commands(context, splits, write)
        return
    sink = map_sink(context, write)
    for split in splits:
        context.position = Position(split.path, split.start)
        source = context.settings.inputs[split.input_index]
        MapLoop(context, source, make_step(context, source.mapper, "map"), sink).run(split.blocks)
    sink.close()
    context.raise_if_broken()


def run_reduce(context: Context, blocks: Iterable[bytes], write: Write) -> None:
    """`blocks` holds sorted lines. With none, no user code runs: Hadoop would drop its work."""
    rest = iter(blocks)
    first = next(rest, None)
    if first is None:
        return
    blocks = chain([first], rest)
    if context.settings.kind == COMMANDS:
        from hdpmanager.worker.commands import pipe

        pipe(context, context.settings.reducer, blocks, _counting(context, write))
        return
    sink = output_sink(context, write)
    step = make_step(context, context.settings.reducer, "reduce")
    step.run(groups(context, blocks), sink)
    context.raise_if_broken()
    step.finish(sink)
    sink.close()
    context.raise_if_broken()


def make_step(context: Context, reference: Any, phase: str) -> Step:
    task = context.load(reference)
    if context.settings.kind == CLASSES:
        return ClassStep(task or (Mapper if phase == "map" else Reducer), context, phase)
    from hdpmanager.worker.functions import FunctionStep, identity_mapper, identity_reducer

    return FunctionStep(task or (identity_mapper if phase == "map" else identity_reducer), context)


def map_sink(context: Context, write: Write) -> Sink:
    if not context.settings.num_reducers:
        return output_sink(context, write)
    combiner = None
    if context.settings.combiner:
        context.phase = "combine"
        combiner = make_step(context, context.settings.combiner, "combine")
        context.phase = "map"
    return ShuffleSink(context, write, combiner)


def output_sink(context: Context, write: Write) -> Sink:
    form = make_format(context.load(context.settings.output))
    return LineWriter(context, _counting(context, write), form, context.settings.output_separator)


def _counting(context: Context, write: Write) -> Write:
    def counted(block: bytes) -> None:
        context.tally.output_records += block.count(b"\n")
        write(block)

    return counted


def _map_with_commands(context: Context, splits: Iterable[Split], write: Write) -> None:
    from hdpmanager.worker.commands import CombiningCommand, pipe, with_tabs

    settings = context.settings
    for_shuffle = (lambda write: write) if settings.sorts_whole_lines else with_tabs
    write = for_shuffle(write) if settings.num_reducers else _counting(context, write)
    combiner = CombiningCommand(context, write) if settings.combiner else None
    for split in splits:
        context.position = Position(split.path, split.start)
        mapper = settings.inputs[split.input_index].mapper
        lines = _counted_input(context, split)
        pipe(context, mapper, lines, for_shuffle(combiner.write) if combiner else write)
    if combiner:
        combiner.close()


def _counted_input(context: Context, split: Split) -> Iterator[bytes]:
    for block in numbered_on_error(split.blocks, context):
        count = block.data.count(b"\n")
        context.tally.input_records += count
        context.position.leave(count)
        yield block.data
