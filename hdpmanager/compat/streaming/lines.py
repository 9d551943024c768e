"""Lines as Streaming gives them to a program, and takes them from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from hdpmanager.compat.streaming.key_fields import KeyFields, split_key
from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.options import streaming as names
from hdpmanager.records.lines import BOM, Write, join_lines, read_chunks, split_lines
from hdpmanager.records.splits import Split
from hdpmanager.records.streams import chunks_of
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.destinations import counted
from hdpmanager.worker.spec import Spec

#: Each item is a record's offset and its bytes.
_Records = Iterable[tuple[Any, bytes]]


def with_streamings_shuffle(spec: Spec) -> Spec:
    key_fields, sorts_values = KeyFields.of(spec.streaming), spec.options.sort_values
    if key_fields and sorts_values:
        raise InvalidJobError("sort_values and Streaming's key fields both set the order. Use one.")
    shuffle = spec.shuffle._replace(whole_lines=sorts_values, key_fields=key_fields)
    return spec._replace(shuffle=shuffle)


def input_blocks(context: Context, split: Split) -> Iterator[bytes]:
    """Return a split's lines in blocks, as Streaming would give them to a mapper."""
    options, most = context.spec.streaming, context.spec.max_line_bytes
    is_trusted = context.spec.inputs[split.input_index].is_trusted
    blocks = split.blocks if is_trusted else split.text_blocks
    input_format = options.get("-inputformat")
    has_keys = not options.truth(names.IGNORE_KEY, default=not input_format)
    batches: Iterable[_Records]
    if names.RECORD_DELIMITER in options:
        if split.has_finished_lines:  # a CR is then a part of its record
            return read_chunks(split.stream.read, most)
        batches = _delimited(split, options.separator(names.RECORD_DELIMITER), most)
    elif split.has_finished_lines or not (has_keys or input_format):
        return (block.data for block in blocks(most))
    else:
        batches = (zip(block.offsets, split_lines(block.data)) for block in blocks(most, True))
    between = options.separator(names.MAP_INPUT_SEPARATOR)
    key_end = options.separator(names.KEY_VALUE_SEPARATOR)[:1]

    def line(offset: int, record: bytes) -> bytes:
        key, value = b"%d" % offset, record
        if input_format == names.KEY_VALUE_INPUT:
            key, _, value = record.partition(key_end)
        return key + between + value if has_keys else value

    return (join_lines([line(*each) for each in batch]) for batch in batches)


def _delimited(split: Split, delimiter: bytes, most: int) -> Iterator[_Records]:
    waiting, offset = bytearray(), 0
    for chunk in chunks_of(split.stream.read):
        waiting += chunk
        if waiting.find(delimiter, max(len(waiting) - len(chunk) - len(delimiter), 0)) >= 0:
            *records, rest = bytes(waiting).split(delimiter)
            waiting, batch = bytearray(rest), []
            for record in records:
                batch.append((offset, record if offset else record.removeprefix(BOM)))
                offset += len(record) + len(delimiter)
            yield batch
        if len(waiting) > most:
            raise RecordError(f"a record is longer than max_line_mb. Is {delimiter!r} its end?")
    if waiting:
        yield [(offset, bytes(waiting if offset else waiting.removeprefix(BOM)))]


def to_shuffle(spec: Spec, write: Write) -> Write:
    """Wrap `write` to end each line that has no tab with one, as Streaming's shuffle does."""
    if spec.shuffle.whole_lines or spec.shuffle.key_fields:
        return write
    return lambda block: write(
        join_lines([line if b"\t" in line else line + b"\t" for line in split_lines(block)])
    )


def from_combiner(spec: Spec, write: Write) -> Write:
    """Wrap `write` to cut a combiner's lines as a reducer's, and rejoin them as a mapper's."""
    if not spec.shuffle.key_fields:
        return write
    options = spec.streaming
    return _rejoining(options.key_cut("reduce"), options.key_cut("map")[0], write, False)


def reducers_pairs(context: Context, block: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the key and value of each line. A tab follows each key, which may hold tabs itself."""
    separator, count = context.spec.streaming.key_cut("map")
    for line in split_lines(block):
        key, value = split_key(line, b"\t", count if separator == b"\t" else 1)
        yield (key.removesuffix(b"\t"), b"") if value is None else (key, value)


def to_output(context: Context, write: Write) -> Write:
    options, write = context.spec.streaming, counted(context, write)
    key_cut, between = options.key_cut(context.phase), options.separator(names.OUTPUT_SEPARATOR)
    # With a stream.PHASE.output property, Hadoop itself joins the key and the value.
    if key_cut[0] == between or f"stream.{context.phase}.output" in options:
        return write
    return _rejoining(key_cut, between, write, True)


def _rejoining(key_cut: tuple[bytes, int], between: bytes, write: Write, even_empty: bool) -> Write:
    def rejoined(line: bytes) -> bytes:
        key, value = split_key(line, *key_cut)
        return key if value is None or not (value or even_empty) else key + between + value

    return lambda block: write(join_lines(list(map(rejoined, split_lines(block)))))
