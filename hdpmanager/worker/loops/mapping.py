"""The record loop of a mapper that is a class or a function."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from hdpmanager.records.formats.base import Batch
from hdpmanager.records.sinks import Sink
from hdpmanager.records.splits import Split
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.held_records import HeldRecords
from hdpmanager.worker.loops.step import Step
from hdpmanager.worker.protocol.outcome import SKIPPED_EXAMPLES
from hdpmanager.worker.usercode.tracebacks import describe_error

SKIPPED_COUNTER = "error lines"


def map_batches(
    context: Context, split: Split, batches: Iterable[Batch], step: Step, sink: Sink
) -> None:
    held = HeldRecords(context) if context.settings.options.max_errors else None
    for batch in batches:
        if held:
            _map_one_by_one(context, batch, step, sink, held)
        else:
            step.map(batch, sink)
        split.report_progress()
    context.tally.input_records += context.position.records
    step.finish(sink)
    if held:
        step.pass_on(held.taken(), sink)


def _map_one_by_one(
    context: Context, batch: Batch, step: Step, sink: Sink, held: HeldRecords
) -> None:
    context.holds_writes = True
    while True:
        try:
            if not (record := list(islice(batch, 1))):
                break
            context.position.keep_as_read()
            step.map(record, held)
        except Exception as error:
            if not _skip(context, step, error):
                raise
            held.records.clear()
        else:
            step.pass_on(held.taken(), sink)
            context.commit_writes()
    context.holds_writes = False


def _skip(context: Context, step: Step, error: Exception) -> bool:
    context.raise_if_broken()
    context.named_outputs().drop()
    if context.settings.keeps_skipped:
        position = context.position
        facts = {"path": position.path, "offset": position.offset, "error": describe_error(error)}
        context.named_outputs().add_skipped({**facts, "record": position.whole_record()})
    tally = context.tally
    tally.skipped_records += 1
    context.count_freely(step.group, SKIPPED_COUNTER, 1)
    if len(tally.skipped_examples) < SKIPPED_EXAMPLES:
        tally.skipped_examples.append(context.failure(error))
    return tally.skipped_records <= context.settings.options.max_errors
