"""The parts that a task writes itself, in one folder after another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from hdpmanager.errors import RecordError
from hdpmanager.records.codecs import compressing
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.lines import BLOCK_BYTES, Write
from hdpmanager.records.parts import MOST_PARTS
from hdpmanager.records.sinks import Sink
from hdpmanager.worker.context import Context


class PartSeries(Sink):
    """Writes the records of one output as a series of parts.

    A new part begins when one reaches `part_mb`, or when a record needs a wider schema than the
    current part has.
    """

    def __init__(self, context: Context, form: RecordFormat, output: str = "") -> None:
        """`output` is the name of a named output, and is empty for the main one."""
        self._context, self._output = context, output
        self._is_lines, self._limit = form.is_lines, context.spec.part_bytes
        columns = context.host.shared.table_columns
        writing = context.spec.writing._replace(columns=columns, joins_table=columns is not None)
        self._write_block = context.guarded(self._write_lines if form.is_lines else self._write)
        self._writer = form.writer(self._write_block, writing)
        self._writer.next_part = self._end_part
        self.takes_tables = form.takes_tables
        self._folder, self._place = output, 0
        self._name = ""
        self._cleanup = ExitStack()
        self._open: tuple[BinaryIO, Write] | None = None
        self._is_full = False

    @property
    def records(self) -> int:
        return self._writer.records

    def emitter(self) -> Callable[[Any, Any], None]:
        # `emit` skips the size check in `consume`. That is safe, since only jobs that write lines
        # use it, and `_write_lines` checks their size.
        return self._writer.emitter()

    def add_table(self, table: Any) -> None:
        from hdpmanager.records.formats.arrow.columns import slices

        self._context.note_progress()
        for share in slices(table, self._limit // 16) if self._limit else [table]:
            self._writer.add_table(share)
            if self._is_full:
                self.close()

    def consume(self, records: Iterable[Any]) -> None:
        if self._is_lines or not self._limit:
            self._writer.consume(records)
            return
        rest = iter(records)
        self._writer.consume(self._until_full(rest))
        while self._is_full:
            self.close()
            self._writer.consume(self._until_full(rest))

    def _until_full(self, records: Iterator[Any]) -> Iterator[Any]:
        for record in records:
            yield record
            if self._is_full:
                return

    def fill(self, folder: str, blocks: Iterable[bytes]) -> None:
        """Write a whole folder, from the blocks that `NamedOutputs` has kept for it."""
        from hdpmanager.worker.named_outputs import unpickled

        self._context.note_progress()
        self._folder, self._place = folder, 0
        try:
            for block in blocks:
                if self._is_lines:
                    self._write_block(block)
                else:
                    self.consume_mixed(unpickled(block))
            self.close()
        except RecordError as error:
            what = "output" if self._output else "partition"
            raise RecordError(f"in the {what} {folder!r}: {error}") from None

    def close(self) -> None:
        self._writer.close()
        self._end_part()

    def _write_lines(self, block: bytes) -> None:
        if not self._limit:
            self._write(block)
            return
        start, step = 0, min(BLOCK_BYTES, self._limit // 8)
        while start < len(block):
            end = block.find(b"\n", start + step) + 1 or len(block)
            self._write(block[start:end])
            if self._is_full:
                self._end_part()
            start = end

    def _write(self, block: bytes) -> None:
        if block:
            file, write = self._open = self._open or self._begin_part()
            write(block)
            self._is_full = bool(self._limit and file.tell() >= self._limit)

    def _begin_part(self) -> tuple[BinaryIO, Write]:
        if self._place >= MOST_PARTS:
            raise RecordError(f"a task may write {MOST_PARTS:,} parts to a folder. Raise part_mb.")
        host = self._context.host
        name = host.part_name(self._place if self._place or self._limit else None)
        self._name = f"{self._folder}/{name}".removeprefix("/")
        file = self._cleanup.enter_context(host.create(self._name))
        return file, self._cleanup.enter_context(compressing(name, file)).write

    def _end_part(self) -> None:
        if self._open:
            self._cleanup.close()
            self._open, self._is_full = None, False
            self._place += 1
            if columns := self._writer.inferred_columns:
                self._context.tally.note_columns(self._output, columns, [self._name])
