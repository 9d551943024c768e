"""One task alone, from lines to lines, as in a shell pipe."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.worker.context import Context
from hdpmanager.worker.formats.base import RawFormat, brief
from hdpmanager.worker.lines import Block, Write, read_blocks, split_lines, with_lf
from hdpmanager.worker.mapping import MapLoop
from hdpmanager.worker.phases import make_step, run_reduce
from hdpmanager.worker.reducing import groups
from hdpmanager.worker.settings import Input, Settings
from hdpmanager.worker.stderr_lines import counter_lines, status_line
from hdpmanager.worker.tasks import Task
from hdpmanager.worker.writers import KeyedWriter


def make_context(settings: Settings, phase: str) -> Context:
    return Context(settings, phase, lambda text: print(status_line(text), file=sys.stderr))


def run_alone(context: Context, blocks: Iterable[Block], write: Write) -> None:
    """A mapper or combiner writes the format between map and reduce, one record to a line."""
    settings = context.settings
    if context.phase == "reduce":
        run_reduce(context, _checked_pairs(context, blocks), write)
    else:
        sink = KeyedWriter(context, write, pairs_only=False)
        if context.phase == "map":
            source = settings.inputs[0]
            MapLoop(context, source, make_step(context, source.mapper, "map"), sink).run(blocks)
        else:
            step = make_step(context, settings.combiner, "combine")
            calls = groups(context, _checked_pairs(context, blocks))
            step.run(((key, list(values)) for key, values in calls), sink)
            step.finish(sink)
        sink.close()
        context.raise_if_broken()
    for line in counter_lines(context.tally.counters):
        print(line, file=sys.stderr)


def _checked_pairs(context: Context, blocks: Iterable[Block]) -> Iterator[bytes]:
    """The reduce loop trusts its lines, but these come from outside."""
    form, number = context.inter, 0
    first_keys: set[str] = set()
    last = None
    for block in blocks:
        pairs = []
        for data in split_lines(block.data):
            number += 1
            line = data.decode("utf-8", "surrogateescape")
            if form.skips_blank_lines and not line.strip():
                continue
            try:
                fields = (line.removesuffix("\t") if form.skips_blank_lines else line).split("\t")
                if len(fields) != 2 and not (isinstance(form, RawFormat) and len(fields) == 1):
                    raise RecordError("it must be a key, a tab and a value")
                key, value = map(form.loads, [*fields, ""][:2])
            except RecordError as error:
                raise RecordError(f"input line {number}, {brief(line)}: {error}") from None
            text = form.dumps_key(key)
            if text != last and text in first_keys and context.phase == "reduce":
                raise RecordError(
                    f"input line {number}: the key {brief(key)} has come before. "
                    "A reducer needs sorted lines: pass them through LC_ALL=C sort."
                )
            last = text
            if len(first_keys) < 10_000:
                first_keys.add(text)
            pairs.append(f"{text}\t{form.dumps(value)}")
        if pairs:
            yield form.to_bytes(pairs)


def run_instance(task: Task, lines: Iterable[Any] | None, output: Any) -> None:
    """`Task.parse_input`."""
    settings = Settings(inputs=(Input(mapper=task),), combiner=task, reducer=task)
    source: Any = getattr(sys.stdin, "buffer", sys.stdin) if lines is None else lines
    if output is None:
        sys.stdout.flush()
        output = getattr(sys.stdout, "buffer", sys.stdout)
    is_binary = isinstance(output, (io.RawIOBase, io.BufferedIOBase))

    def write(block: bytes) -> None:
        output.write(block if is_binary else block.decode("utf-8", "surrogateescape"))

    chunks = (
        with_lf(line if isinstance(line, bytes) else line.encode("utf-8", "surrogateescape"))
        for line in source
    )
    with redirect_stdout(sys.stderr):
        run_alone(
            make_context(settings, task._phase), read_blocks(lambda _: next(chunks, b"")), write
        )
