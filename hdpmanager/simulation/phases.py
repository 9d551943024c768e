"""Do an engine's work in memory: set up tasks, shuffle, run reducers and read the output."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from hdpmanager.records.formats import make_format, read_records
from hdpmanager.records.lines import Write, read_chunks
from hdpmanager.records.parts import SKIPPED_FOLDER
from hdpmanager.records.splits import Split
from hdpmanager.records.values import brief_record
from hdpmanager.worker.context import Context
from hdpmanager.worker.hosts.memory import MemoryHost, MemoryRun
from hdpmanager.worker.kinds.base import PythonKind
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


def parts_by_output(run: MemoryRun) -> dict[str, list[bytes]]:
    """Return the content of each output's parts, in order. The main output has the empty name."""
    parts: dict[str, list[bytes]] = {"": []}
    for path, content in sorted(run.files.items()):
        parts.setdefault(path.rpartition("/")[0], []).append(content)
    return parts


def read_back(run: MemoryRun, parts: list[bytes], name: str = "") -> list[Any]:
    output = MemoryHost(run, "reduce").load(run.spec.output)
    form = make_format("json" if name == SKIPPED_FOLDER else output).as_written()
    splits = (Split(io.BytesIO(part), "the output") for part in parts)
    return [each for split in splits for each in read_records(form, split, run.spec.output_reading)]
