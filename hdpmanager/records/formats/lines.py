"""One record on each line, with a serializer for its fields."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from hdpmanager.records.encodings import decode_line, is_wide
from hdpmanager.records.formats.base import Batch, Cutter, Reading, RecordFormat, Writing, anywhere
from hdpmanager.records.formats.line_writer import OutputWriter
from hdpmanager.records.lines import Write, decode_lines, split_lines
from hdpmanager.records.position import Position
from hdpmanager.records.serializers.base import FieldSerializer, RawSerializer
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import OpenPiece, Piece, Split
from hdpmanager.records.values import as_record


class LineFormat(RecordFormat):
    is_lines = is_text = True

    def __init__(self, serializer: FieldSerializer) -> None:
        self._serializer = serializer

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece | None) -> Cutter | None:
        return anywhere if self.can_be_piped(reading) else None

    def can_be_piped(self, reading: Reading) -> bool:
        return not is_wide(reading.encoding)

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
        split, reading = reading.in_utf8(split)
        blocks = split.blocks if reading.is_trusted else split.text_blocks
        for block in position.watching(
            blocks(reading.max_line_bytes, reading.with_offsets or reading.keeps_offsets)
        ):
            position.offsets = block.offsets if reading.keeps_offsets else ()
            lines: list[Any]
            try:
                lines = decode_lines(block.data, reading.encoding, reading.encoding_errors)
                texts = position.enter(lines)
            except UnicodeDecodeError:
                lines = split_lines(block.data)
                texts = _decoded_one_by_one(position.enter(lines), reading)
            position.records += len(lines)
            if self._serializer.skips_blank_lines:
                position.records -= sum(not line.strip() for line in lines)
            yield (
                zip(block.offsets, texts) if reading.with_offsets else self._records(texts, reading)
            )
            position.leave()

    def _records(self, lines: Iterator[str], reading: Reading) -> Batch:
        """Return the lines' records by map and filter, which unlike a generator survive errors."""
        if reading.wanted:
            lines = filter(reading.wanted, lines)
        if self._serializer.skips_blank_lines:
            lines = filter(str.strip, lines)
        if not isinstance(self._serializer, RawSerializer):
            return map(self._serializer.read_record, lines)
        return map(_fields, lines) if reading.tab_separated else lines

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        return OutputWriter(write, self._serializer, writing.separator)


def _decoded_one_by_one(lines: Iterator[bytes], reading: Reading) -> Iterator[str]:
    if wanted := reading.wanted:  # a line that is not wanted need not decode
        lines = filter(lambda line: wanted(line.decode(reading.encoding, "replace")), lines)
    return map(decode_line, lines, repeat(reading.encoding), repeat(reading.encoding_errors))


def _fields(line: str) -> Any:
    return as_record(line.split("\t"))
