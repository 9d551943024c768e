"""The mapper's buffer: it groups values by key, runs the combiner, and writes the shuffle's lines.

A line is a key and one or more values, so a repeated key is hashed and sorted once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from hdpmanager import core
from hdpmanager.errors import RecordError
from hdpmanager.records.lines import BLOCK_BYTES, MB, Write
from hdpmanager.records.sinks import Sink
from hdpmanager.records.values import SCALARS, brief
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.step import Step

# Between flushes, fewer values are not worth a call of the combiner.
_WORTH_COMBINING = 8
# One call of the combiner gets about this many bytes of a key's encoded values at most.
_COMBINED_BYTES = 4 * BLOCK_BYTES
# A few keys with many values are combined long before the buffer is full: once its size passes the
# first number, plus the second for each key.
_EARLY_SIZE, _EARLY_SIZE_FOR_A_KEY = 16 * MB, 600
# Keys are rare if they have fewer values each than this when the buffer is full. With no combiner
# they are judged sooner: so few repeats among the first keys mean 100,000 keys or more.
_RARE_WHEN_FULL = 2
_FIRST_KEYS, _RARE_AT_FIRST = 20_000, 1.1


class GroupBuffer(Sink):
    def __init__(self, context: Context, write: Write, combiner: Step | None) -> None:
        self._context = context
        self._write = write
        self._combiner = combiner
        self._capacity = context.spec.buffer_bytes
        encoding = context.inter.shuffle_encoding()
        self._groups = core.Groups(encoding, self._capacity, self._make_room)
        if combiner and encoding.json_values and context.load(context.spec.combiner) is sum:
            self._groups.start_adding()
        self._is_judged = self._keys_are_rare = False
        self._combined_size = 0

    def emitter(self) -> Callable[[Any, Any], None]:
        return self._groups.emit

    def consume(self, records: Iterable[Any]) -> None:
        self._groups.consume(records)

    def combine_early(self) -> None:
        worth_it = _EARLY_SIZE + _EARLY_SIZE_FOR_A_KEY * len(self._groups)
        if self._combiner and self._groups.size > max(worth_it, 2 * self._combined_size):
            self._make_room()

    def gives_up(self) -> bool:
        """Tell whether keys have proved too rare to be worth grouping. If so, flush the buffer."""
        if not self._combiner and len(self._groups) >= _FIRST_KEYS:
            self._judge_keys(_RARE_AT_FIRST)
        if not self._keys_are_rare:
            return False
        self._keys_are_rare = False
        self._flush()
        return True

    def _judge_keys(self, least_values_each: float) -> None:
        if not self._is_judged:
            self._is_judged = True
            least = least_values_each * len(self._groups)
            self._keys_are_rare = self._groups.count_values() < least

    def close(self) -> None:
        self._combine(least_values=2)
        combiner, self._combiner = self._combiner, None
        if combiner:
            self._context.phase = "combine"
            combiner.finish(_Counting(self._context, self))
            self._context.phase = "map"
        self._flush()
        numbers, totals = self._groups.count_added()
        self._context.tally.combine_input += numbers
        self._context.tally.combine_output += totals

    def _make_room(self) -> None:
        with self._context.critical():
            self._judge_keys(_RARE_WHEN_FULL)
            self._combine(_WORTH_COMBINING)
            if self._groups.size > 0.8 * self._capacity:
                self._flush()
            self._combined_size = self._groups.size

    def _flush(self) -> None:
        self._combine(least_values=2)
        lines = self._groups.take(1)
        self._groups.clear()
        self._is_judged = False
        most = BLOCK_BYTES if self._context.spec.shuffle.packs_values else 0
        for block in _blocks(lines, most, least_values=1):
            self._write(block)

    def _combine(self, least_values: int) -> None:
        if self._combiner:
            self._context.phase = "combine"
            combined = _Combined(self._context, self._groups)
            self._combiner.run(combined.calls(self._groups.take(least_values)), combined)
            self._context.phase, self._context.key = "map", None


def _blocks(lines: bytes, most: int, least_values: int) -> Iterator[bytes]:
    """Cut lines into blocks. A line with over `most` bytes of values goes on in the next block."""
    start = 0
    while start < len(lines):
        if (end := lines.rfind(b"\n", start, start + most) + 1) > start:
            yield lines[start:end]
        else:
            end = lines.index(b"\n", start) + 1
            yield from _pieces(lines, start, end - 1, most, least_values)
        start = end


def _pieces(lines: bytes, start: int, end: int, most: int, least_values: int) -> Iterator[bytes]:
    tab = lines.index(b"\t", start)
    key = lines[start:tab]
    while tab < end:
        cut = tab + most
        for _ in range(least_values):
            found = lines.find(b"\t", cut + 1, end)
            cut = end if found < 0 else found
        yield b"%s%s\n" % (key, lines[tab:cut])
        tab = cut


class _Counting(Sink):
    def __init__(self, context: Context, sink: Sink) -> None:
        self._tally = context.tally
        self._sink = sink

    def emit(self, key: Any, value: Any) -> None:
        self._tally.combine_output += 1
        self._sink.emit(key, value)


class _Combined(Sink):
    """Hands values to the combiner, and puts its results back under the same key."""

    def __init__(self, context: Context, groups: core.Groups) -> None:
        self._context = context
        self._add = groups.add
        self._value_bytes = context.inter.shuffle_encoding().value_bytes
        #: This is the current key if it is immutable, so that getting it back needs no check.
        self._key: Any = self
        self._key_bytes = b""

    def calls(self, lines: bytes) -> Iterator[tuple[Any, list[Any]]]:
        context = self._context
        for block in _blocks(lines, _COMBINED_BYTES, least_values=2):
            texts, joined = core.by_key(block)
            keys = context.decode_all(context.inter.load_keys, texts, texts)
            lists = context.decode_all(context.inter.split_values, joined, texts)
            context.tally.combine_input += sum(map(len, lists))
            for text, key, values in zip(texts, keys, lists):
                context.key, self._key = text, key if type(key) in SCALARS else self
                self._key_bytes = text.encode("utf-8", "surrogateescape")
                yield key, values

    def emit(self, key: Any, value: Any) -> None:
        if key is not self._key and self._context.inter.key_bytes(key) != self._key_bytes:
            raise RecordError(
                f"a combiner must keep its key, but this one gave {brief(key)}. "
                "Change keys in the mapper or the reducer."
            )
        self._context.tally.combine_output += 1
        self._add(self._key_bytes + b"\t" + self._value_bytes(value))
