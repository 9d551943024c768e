"""The record loop of a mapper that is a class or a function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.worker.context import Context
from hdpmanager.worker.formats import make_format
from hdpmanager.worker.formats.base import RawFormat
from hdpmanager.worker.lines import Block, decode_line, decode_lines, split_lines
from hdpmanager.worker.report import SKIPPED_EXAMPLES
from hdpmanager.worker.settings import Input
from hdpmanager.worker.sinks import HeldRecords, Sink
from hdpmanager.worker.steps import Step

SKIPPED_COUNTER = "error lines"


class MapLoop:
    def __init__(self, context: Context, source: Input, step: Step, sink: Sink) -> None:
        self._context = context
        self._step = step
        self._sink = sink
        self._decoding = (source.encoding, source.encoding_errors)
        self._format = make_format(context.load(source.serializer))
        self._wanted = step.line_filter()

    def run(self, blocks: Iterable[Block]) -> None:
        for block in numbered_on_error(blocks, self._context):
            try:
                lines: list[Any] = decode_lines(block.data, *self._decoding)
                all_text = True
            except UnicodeDecodeError:
                lines, all_text = split_lines(block.data), False
            blank = sum(not line.strip() for line in lines) if self._format.skips_blank_lines else 0
            self._context.tally.input_records += len(lines) - blank
            rest = self._context.position.enter(lines)
            if all_text and not self._context.settings.max_errors:
                self._step.run(self._calls(rest, block.offsets), self._sink)
            else:
                self._run_one_by_one(rest, block)
            self._context.position.leave()
        self._step.finish(self._sink)

    def _calls(self, lines: Iterable[str], offsets: Any) -> Iterable[tuple[Any, ...]]:
        """The arguments for each line. They are lazy, so that the position stays true."""
        if offsets:
            return zip(offsets, lines)
        if self._wanted:
            lines = filter(self._wanted, lines)
        if self._format.skips_blank_lines:
            lines = filter(str.strip, lines)
        if isinstance(self._format, RawFormat):
            return zip(lines)
        return zip(map(self._format.read_record, lines))

    def _run_one_by_one(self, lines: Iterator[Any], block: Block) -> None:
        may_skip = self._context.settings.max_errors > 0
        held = HeldRecords(self._context)
        for index, line in enumerate(lines):
            try:
                calls = self._calls(self._as_text(line), block.offsets[index : index + 1])
                self._step.run(calls, held if may_skip else self._sink)
            except Exception as error:
                if not may_skip or not self._skip(error):
                    raise
            else:
                for record in held.records:
                    if block.offsets:
                        self._sink.emit(*record)
                    else:
                        self._sink.consume((record,))
            held.records.clear()

    def _as_text(self, line: str | bytes) -> list[str]:
        """The line as text, or nothing if it does not decode and would not be wanted anyway."""
        if isinstance(line, str):
            return [line]
        if self._wanted and not self._wanted(line.decode(self._decoding[0], "replace")):
            return []
        return [decode_line(line, *self._decoding)]

    def _skip(self, error: Exception) -> bool:
        context, tally = self._context, self._context.tally
        context.raise_if_broken()
        tally.skipped_records += 1
        tally.count(self._step.group, SKIPPED_COUNTER, 1)
        if len(tally.skipped_examples) < SKIPPED_EXAMPLES:
            tally.skipped_examples.append(context.failure(error))
        return tally.skipped_records <= context.settings.max_errors


def numbered_on_error(blocks: Iterable[Block], context: Context) -> Iterator[Block]:
    """If the next line cannot even be read, make it the current one for the error's sake."""
    try:
        yield from blocks
    except RecordError:
        next(context.position.enter([None]))
        raise
