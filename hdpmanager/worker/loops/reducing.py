"""The record loop of a reducer: sorted lines become keys, each with its lazy values."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import itemgetter
from typing import Any

from hdpmanager import core
from hdpmanager.errors import RecordError
from hdpmanager.records.lines import MB
from hdpmanager.worker.context import Context

# Up to this many encoded bytes of a key's unread values are kept, in case they are read late.
_KEPT_BYTES = MB // 4

#: A row is a key in one block: its text, itself, its values, and their length if more follow.
_Row = tuple[str, Any, list[Any], int]


def groups(context: Context, blocks: Iterable[bytes]) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Yield each key with its values. Values that go on past one block are read lazily."""
    if context.spec.shuffle.key_order:
        from hdpmanager.worker.shuffle.key_order import KeyOrder

        blocks = KeyOrder(
            context.spec.shuffle, context.inter, context.host.shared.key_cuts
        ).untagged(blocks)
    sorter = None
    if context.spec.options.sort_values:
        from hdpmanager.worker.loops.value_order import ValueSorter

        sorter = ValueSorter(context)
        blocks = sorter.watching(blocks)
    rows = chain.from_iterable(_rows(context, blocks))
    for text, key, values, length in rows:
        context.key = text
        if not length:
            yield key, sorter.in_order(values) if sorter else iter(values)
        elif sorter:
            yield key, sorter.sorted(_parts(values, length, rows))
        else:
            parts = _parts(values, length, rows)
            kept: list[Iterable[Any]] = []
            # These names keep the iterators alive. With two threads, chain would free one mid-use.
            lists = map(itemgetter(0), parts)
            all_lists = chain(lists, kept)
            yield key, chain.from_iterable(all_lists)
            kept += _unread(context, parts)
    context.key = None


def _unread(context: Context, parts: Iterator[tuple[list[Any], int]]) -> list[Iterable[Any]]:
    """Pass over the rest of a key's values, and return what a late reader gets for them."""
    kept: list[Iterable[Any]] = []
    size = 0
    for values, length in parts:
        size += length
        if size > _KEPT_BYTES:
            deque(parts, maxlen=0)
            return [_gone(context)]
        kept.append(values)
    return kept


def _gone(context: Context) -> Iterator[Any]:
    with context.critical():
        raise RecordError(
            "a key's values were read after its call of reduce had ended, and so many are not "
            "kept. Read them in that call, or store list(values)."
        )
    yield


def _parts(values: list[Any], length: int, rows: Iterator[_Row]) -> Iterator[tuple[list[Any], int]]:
    yield values, length
    while length:
        # If the rows have failed, the context holds their error.
        _, _, values, length = next(rows, ("", None, [], 0))
        yield values, length


def _rows(context: Context, blocks: Iterable[bytes]) -> Iterator[Iterable[_Row]]:
    form = context.inter
    with context.critical():
        for block, next_block in _with_next(blocks):
            context.note_progress()
            texts, joined = core.by_key(block)
            lengths = [0] * len(texts)
            if next_block.startswith(texts[-1].encode("utf-8", "surrogateescape") + b"\t"):
                lengths[-1] = len(joined[-1]) + 1
            keys = context.decode_all(form.load_keys, texts, texts)
            lists = context.decode_all(form.split_values, joined, texts)
            context.load_meter.add(texts, list(map(len, lists)))
            yield zip(texts, keys, lists, lengths)


def _with_next(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    rest = filter(None, blocks)
    block = next(rest, b"")
    while block:
        following = next(rest, b"")
        yield block, following
        block = following
