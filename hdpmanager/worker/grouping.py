"""The mapper's buffer: it groups values by key, runs the combiner, and writes the shuffle's lines.

A line is a key, a tab and one or more values, so a repeated key is encoded, hashed and sorted once.
"""

from __future__ import annotations

import marshal
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.worker.context import Context
from hdpmanager.worker.formats.base import SCALARS, brief, is_flat_tuple
from hdpmanager.worker.lines import BLOCK_BYTES, Write
from hdpmanager.worker.sinks import LineWriter, Sink, not_a_pair
from hdpmanager.worker.steps import Step

# Bytes in memory, beside the text itself: a key's list and dict entries, and a value's slot.
_KEY_COST = 260
_VALUE_COST = 40
# Between flushes, a shorter list is not worth a call of the combiner.
_WORTH_COMBINING = 8


class GroupBuffer(Sink):
    """Each value waits as encoded text, or as itself if it is a number, so it cannot change."""

    def __init__(self, context: Context, write: Write, combiner: Step | None) -> None:
        self._context = context
        self._write = write
        self._combiner = combiner
        self._format = context.inter
        self._dumps = self._format.dumps
        self._numbers = frozenset({int, float} if self._format.keeps_numbers else ())
        self._capacity = self._room = context.settings.buffer_bytes
        self._groups: dict[str, list[Any]] = {}
        # The same lists, by a token that is cheaper to get than the encoded key.
        self._by_token: dict[Any, list[Any]] = {}
        self._key_bytes = 0
        self._largest_text = 0

    def consume(self, records: Iterable[Any]) -> None:
        # The commonest case of emit() is repeated here, to save a call for each record.
        find, numbers, emit = self._by_token.get, self._numbers, self.emit
        for record in records:
            if type(record) is not tuple and not isinstance(record, tuple):
                raise not_a_pair(record)
            try:
                key, value = record
            except ValueError:
                raise not_a_pair(record) from None
            if type(key) is str and type(value) in numbers and (values := find(key)) is not None:
                values.append(value)
                self._room -= _VALUE_COST
                if self._room < 0:
                    self._make_room()
            else:
                emit(key, value)

    def emit(self, key: Any, value: Any) -> None:
        if type(value) in self._numbers:
            size = _VALUE_COST
        else:
            value = self._dumps(value)
            size = value.__sizeof__() + _VALUE_COST
            if size > self._largest_text:
                self._largest_text = size
        if type(key) is str or type(key) is int:
            token: Any = key
        else:
            try:
                token = marshal.dumps(key, 2)  # unlike a dict, it tells 1 from 1.0 and True
            except ValueError:
                token = None
        values = self._by_token.get(token)
        if values is None:
            text = self._format.dumps_key(key)
            values = self._groups.setdefault(text, [])
            # marshal takes numpy's scalars for bytes, so its token is trusted for plain keys only.
            has_token = token is key or is_flat_tuple(key) or type(key) in SCALARS
            if has_token and token is not None:
                self._by_token[token] = values
            if has_token or not values:
                cost = 2 * text.__sizeof__() + _KEY_COST
                self._key_bytes += cost
                size += cost
        values.append(value)
        self._room -= size
        if self._room < 0:
            self._make_room()

    def close(self) -> None:
        self._combine(at_least=2)
        combiner, self._combiner = self._combiner, None
        if combiner:
            self._context.phase = "combine"
            combiner.finish(self)
            self._context.phase = "map"
        self._flush()

    def _make_room(self) -> None:
        with self._context.critical():
            if self._combiner and self._key_bytes < self._capacity * 0.7:
                self._combine(at_least=_WORTH_COMBINING)
                waiting = list(chain.from_iterable(self._groups.values()))
                used = sum(map(sys.getsizeof, waiting)) + len(waiting) * 8 + self._key_bytes
                self._room = self._capacity - used
                if self._room > self._capacity * 0.2:
                    return
            self._combine(at_least=2)
            self._flush()

    def _combine(self, at_least: int) -> None:
        if self._combiner:
            self._context.phase = "combine"
            combined = _Combined(self._context, self._groups, self._numbers)
            self._combiner.run(self._combiner_calls(at_least), combined)
            self._largest_text = max(self._largest_text, combined.largest_text)
            self._context.phase, self._context.key = "map", None

    def _combiner_calls(self, at_least: int) -> Iterator[tuple[Any, list[Any]]]:
        context, form = self._context, self._format
        join = self._joiner() if self._largest_text else None
        most = max(2, 16 * self._values_per_block())
        for text, values in self._groups.items():
            if len(values) >= at_least:
                context.key = text
                waiting = values[:]
                values.clear()
                for start in range(0, len(waiting), most):
                    part = waiting[start : start + most]
                    if join:
                        (part,) = form.split_values([join(part)])
                    yield form.loads(text), part

    def _flush(self) -> None:
        self._by_token.clear()
        writer = LineWriter(self._context, self._write, self._format)
        add, join = writer.add, self._joiner()
        most = self._values_per_block() if self._context.settings.packs_values else 1
        for text, values in self._groups.items():
            if 0 < len(values) <= most:
                add(f"{text}\t{join(values)}")
            else:
                for start in range(0, len(values), most):
                    add(f"{text}\t{join(values[start : start + most])}")
        writer.close()
        self._groups.clear()
        self._room = self._capacity
        self._key_bytes = self._largest_text = 0

    def _values_per_block(self) -> int:
        return max(1, BLOCK_BYTES // max(self._largest_text, _VALUE_COST))

    def _joiner(self) -> Callable[[list[Any]], str]:
        """The quickest way to join a list of the values that are waiting now."""
        if not self._largest_text:
            return self._format.join_numbers
        join, dumps = self._format.value_separator.join, self._dumps
        if self._numbers.isdisjoint(map(type, chain.from_iterable(self._groups.values()))):
            return join
        return lambda values: join([v if type(v) is str else dumps(v) for v in values])


class _Combined(Sink):
    """Puts what the combiner gives back into the list that it came from."""

    def __init__(
        self, context: Context, groups: dict[str, list[Any]], numbers: frozenset[type]
    ) -> None:
        self._context = context
        self._groups = groups
        self._numbers = numbers
        self._format = context.inter
        self.largest_text = 0

    def emit(self, key: Any, value: Any) -> None:
        text = self._format.dumps_key(key)
        if text != self._context.key:
            raise RecordError(
                f"a combiner must keep its key, but this one gave {brief(key)}. "
                "Change keys in the mapper or the reducer."
            )
        if type(value) not in self._numbers:
            value = self._format.dumps(value)
            self.largest_text = max(self.largest_text, value.__sizeof__())
        self._groups[text].append(value)
