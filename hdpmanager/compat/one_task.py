"""Running one task alone, from lines to lines, as in a shell pipe."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.interpreter import integers_of_any_size
from hdpmanager.records.formats.line_writer import LineWriter, record_encoding
from hdpmanager.records.lines import Write, join_lines, split_lines, with_lf
from hdpmanager.records.serializers.base import RawSerializer
from hdpmanager.records.splits import Split
from hdpmanager.records.streams import as_stream
from hdpmanager.records.values import brief
from hdpmanager.worker.context import Context
from hdpmanager.worker.hosts.memory import MemoryHost, MemoryRun
from hdpmanager.worker.hosts.streaming.stderr_lines import counter_lines, status_line
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.kinds.classes import Classes
from hdpmanager.worker.loops.reducing import groups
from hdpmanager.worker.spec import Source, Spec


class _PipeHost(MemoryHost):
    lacks_folder = "needs an output folder, which a task alone has not. Use simulate."

    def status(self, text: str) -> None:
        print(status_line(text), file=sys.stderr)


def make_context(spec: Spec, phase: str) -> Context:
    return Context(_PipeHost(MemoryRun(spec), phase))


@integers_of_any_size()
def run_alone(kind: PythonKind, context: Context, split: Split, write: Write) -> None:
    """Run one task on a split. A mapper or combiner writes one pair a line, as for a shuffle."""
    if context.phase == "reduce":
        kind.run_reduce(context, _checked_pairs(context, split), write)
    else:
        encoding = record_encoding(context.inter, context.inter.dumps_key)
        sink = LineWriter(context.guarded(write), encoding)
        if context.phase == "map":
            kind.map_split(context, split, sink)
        else:
            step = kind.step(context, context.spec.combiner, "combine")
            calls = groups(context, _checked_pairs(context, split))
            step.run(((key, list(values)) for key, values in calls), sink)
            step.finish(sink)
        sink.close()
        context.raise_if_broken()
    for line in counter_lines(context.tally.counters):
        print(line, file=sys.stderr)


def _checked_pairs(context: Context, split: Split) -> Iterator[bytes]:
    """Yield the split's lines, checked and encoded anew, since the reduce loop trusts them."""
    serializer, number = context.inter, 0
    encoding = serializer.shuffle_encoding()
    first_keys: set[bytes] = set()
    last = None
    for block in split.blocks(context.spec.max_line_bytes):
        pairs = []
        for data in split_lines(block.data):
            number += 1
            line = data.decode("utf-8", "surrogateescape")
            if serializer.skips_blank_lines and not line.strip():
                continue
            try:
                fields = (line.removesuffix("\t") if serializer.skips_blank_lines else line).split(
                    "\t"
                )
                if len(fields) != 2 and not (
                    isinstance(serializer, RawSerializer) and len(fields) == 1
                ):
                    raise RecordError("it must be a key, a tab and a value")
                key, value = map(serializer.loads, [*fields, ""][:2])
            except RecordError as error:
                error.args = (f"input line {number}, {brief(line)}: {error}",)
                raise
            text = encoding.key_bytes(key)
            if text != last and text in first_keys and context.phase == "reduce":
                raise RecordError(
                    f"input line {number}: the key {brief(key)} has come before. "
                    "A reducer needs sorted lines: pass them through LC_ALL=C sort."
                )
            last = text
            if len(first_keys) < 10_000:
                first_keys.add(text)
            pairs.append(text + b"\t" + encoding.value_bytes(value))
        if pairs:
            yield join_lines(pairs)


def run_instance(job_code: Any, lines: Iterable[Any] | None, output: Any) -> None:
    """Run a task object on the lines or on standard input, for `Task.parse_input`."""
    spec = Spec(inputs=(Source(mapper=job_code),), combiner=job_code, reducer=job_code)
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
        split = Split(as_stream(chunks))
        run_alone(Classes(), make_context(spec, job_code._phase), split, write)
