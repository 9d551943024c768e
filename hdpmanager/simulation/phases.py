"""Do an engine's work in memory: set up tasks, shuffle, run reducers and read the output."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from hdpmanager.fs.stored_columns import written_table
from hdpmanager.records.formats import make_format, read_records
from hdpmanager.records.input_table import InputTable
from hdpmanager.records.lines import Write, read_chunks
from hdpmanager.records.parts import SKIPPED_FOLDER
from hdpmanager.records.splits import Split
from hdpmanager.records.values import brief_record
from hdpmanager.running.one_schema import odd_parts, partition_types
from hdpmanager.worker.context import Context
from hdpmanager.worker.host import SharedInputs
from hdpmanager.worker.hosts.memory import MemoryHost, MemoryRun
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.loops.reducing import groups
from hdpmanager.worker.outcome import Outcome
from hdpmanager.worker.work import task_output

Calls = Iterable[tuple[Any, Any]]


@contextmanager
def task_in(run: MemoryRun, phase: str, number: int = 0) -> Iterator[tuple[Context, Write]]:
    """Give a task its context and its output, and commit the task unless the block raises."""
    context = Context(MemoryHost(run, phase, number))
    with task_output(context) as write:
        yield context, write
    context.raise_if_broken()
    context.host.commit(Outcome(context.tally))


@contextmanager
def noting_place(context: Context) -> Iterator[None]:
    """Add the record or the key to the user's exception, as a note that Python 3.11 shows."""
    try:
        yield
    except Exception as error:
        position, notes = context.position, vars(error).setdefault("__notes__", [])
        line, record = position.current()
        if context.key is not None:
            notes.append(f"at the key {context.key_repr(context.key)[:200]}")
        elif position.last:
            last_line, last = position.last.current()
            notes.append(
                f"in {position.path or 'the input'}, {position.unit}s {line} to {last_line}: "
                f"{brief_record(record)} to {brief_record(last)}"
            )
        elif position.path and line:
            notes.append(f"in {position.path}, {position.unit} {line}: {brief_record(record)}")
        raise


def reduce_all(kind: PythonKind, run: MemoryRun, watching: Callable[[Calls], Calls] = iter) -> None:
    """Run each reducer that has lines from the mappers."""
    rules = run.spec.shuffle
    for number, lines in enumerate(rules.divided(b"".join(run.shuffled))):
        if lines:
            ordered = io.BytesIO(rules.order().sorted(lines))
            with task_in(run, "reduce", number) as (context, write), noting_place(context):
                calls = groups(context, read_chunks(ordered.read))
                kind.reduce_groups(context, watching(calls), write)


class WrittenOutput(NamedTuple):
    """Holds one output of a run in memory."""

    #: This holds the content of each part, in order, by its path below the output.
    parts: dict[str, bytes]
    table: InputTable = InputTable()


def outputs_of(run: MemoryRun) -> dict[str, WrittenOutput]:
    """Give each output one schema, and return them by name. The main output has the empty name."""
    _rewrite(run, odd_parts(run.spec, run.tally))
    columns = run.spec.options.partition_by
    table = (
        written_table(partition_types(run.spec, run.tally), columns) if columns else InputTable()
    )
    outputs = {"": WrittenOutput({}, table)}
    for path, content in sorted(run.files.items(), key=lambda item: item[0].split("/")):
        folder = path.rpartition("/")[0]
        name = "" if columns and "=" in folder.partition("/")[0] else folder
        outputs.setdefault(name, WrittenOutput({})).parts[path] = content
    return outputs


def _rewrite(run: MemoryRun, odd: dict[str, str]) -> None:
    if odd:
        again = run.again(run.spec.rewriting)
        again.shared = SharedInputs(rewrites={name: (name, each) for name, each in odd.items()})
        splits = (Split(io.BytesIO(run.files[name]), name) for name in odd)
        with task_in(again, "map") as (context, write):
            kind_named(again.spec.kind).run_map(context, splits, write)
        run.files.update(again.files)


def read_back(run: MemoryRun, output: WrittenOutput, name: str = "") -> list[Any]:
    chosen = MemoryHost(run, "reduce").load(run.spec.output)
    form = make_format("json" if name == SKIPPED_FOLDER else chosen).as_written()
    form = form.without(list(output.table.types or ()))
    return [
        record
        for path, part in output.parts.items()
        for record in read_records(
            form,
            Split(io.BytesIO(part), "the output"),
            output.table.reading(run.spec.output_reading, path),
        )
    ]
