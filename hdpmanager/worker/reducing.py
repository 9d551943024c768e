"""The record loop of a reducer: sorted lines become keys, each with its lazy values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.worker.context import Context
from hdpmanager.worker.lines import decode_lines
from hdpmanager.worker.sorting import ValueRuns

# The most that a character of encoded values may take once decoded, as in "[0],[1],".
_DECODED_BYTES = 24

#: One line: the encoded key, the values, and their encoded length.
_Row = tuple[str, list[Any], int]


def groups(context: Context, blocks: Iterable[bytes]) -> Iterator[tuple[Any, Iterator[Any]]]:
    loads, sort_values = context.inter.loads, context.settings.sort_values
    most = context.settings.buffer_bytes // _DECODED_BYTES
    second = itemgetter(1)
    for text, rows in groupby(chain.from_iterable(_rows(context, blocks)), itemgetter(0)):
        context.key = text
        if sort_values:
            yield loads(text), _sorted_values(context, rows, most)
        else:
            yield loads(text), chain.from_iterable(map(second, rows))
    context.key = None


def _rows(context: Context, blocks: Iterable[bytes]) -> Iterator[Iterable[_Row]]:
    with context.critical():
        for block in blocks:
            context.step()
            lines = decode_lines(block, "utf-8", "surrogateescape")
            keys, _, texts = zip(*[line.partition("\t") for line in lines])
            yield zip(keys, context.inter.split_values(texts), map(len, texts))


def _sorted_values(context: Context, rows: Iterable[_Row], most: int) -> Iterator[Any]:
    values: list[Any] = []
    size = 0
    runs = None
    try:
        for _, more, length in rows:
            values += more
            size += length + 1
            if size > most:
                runs = runs or ValueRuns(context.step)
                values.sort()
                runs.add(values)
                values, size = [], 0
        values.sort()
    except TypeError as error:
        raise _unsortable(error) from None
    return _merged(context, runs, values) if runs else iter(values)


def _merged(context: Context, runs: ValueRuns, last: list[Any]) -> Iterator[Any]:
    def lists() -> Iterator[list[Any]]:
        with context.critical():
            try:
                yield from runs.merged(last)
            except TypeError as error:
                raise _unsortable(error) from None

    return chain.from_iterable(lists())


def _unsortable(error: TypeError) -> RecordError:
    return RecordError(
        f"sort_values needs values that can be compared with each other: {error}. "
        "Give each kind of value its own first item, such as (0, place) and (1, product, sale)."
    )
