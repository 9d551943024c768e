"""`sort_values`: a key's values in Python's order, on disk if need be."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, count
from operator import itemgetter
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.values import brief, from_numpy
from hdpmanager.worker.context import Context
from hdpmanager.worker.shuffle.value_runs import ValueRuns

# A character of encoded values takes at most this many bytes once decoded, as in "[0],[1],".
_DECODED_BYTES = 24


class ValueSorter:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._key = context.load(context.spec.value_key)
        self._may_meet_nan = self._key is not None
        self._serials = count()

    def watching(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the blocks, and look for NaN in them. The slow check of the order waits for one."""
        for block in blocks:
            self._may_meet_nan = self._may_meet_nan or self._context.inter.nan_mark in block
            yield block

    def in_order(self, values: list[Any]) -> Iterator[Any]:
        if self._key is not None:
            return self.sorted([(values, 0)])
        self._sort(values)
        return iter(values)

    def _sort(self, values: list[Any]) -> None:
        try:
            values.sort()
        except TypeError as error:
            raise _unsortable(error) from None
        if self._may_meet_nan:
            _check_order(values)

    def sorted(self, parts: Iterable[tuple[list[Any], int]]) -> Iterator[Any]:
        """Return the values in order. `parts` holds lists of them, each with its encoded length."""
        most = self._context.spec.buffer_bytes // _DECODED_BYTES
        values: list[Any] = []
        size = 0
        runs = None
        for more, length in parts:
            values += self._keyed(more)
            size += length
            if size > most:
                runs = runs or ValueRuns(self._context.note_progress, self._bare, self._keyed)
                self._sort(values)
                runs.add(values)
                values, size = [], 0
        self._sort(values)
        found = chain.from_iterable(self._merged(runs, values)) if runs else iter(values)
        return found if self._key is None else map(itemgetter(2), found)

    def _keyed(self, values: list[Any]) -> list[Any]:
        """Put a sort key and a serial number before each value, so values are never compared."""
        if self._key is None:
            return values
        return [(self._key(each), next(self._serials), each) for each in values]

    def _bare(self, values: list[Any]) -> list[Any]:
        """Strip the sort keys, which may not be picklable."""
        return values if self._key is None else [each[2] for each in values]

    def _merged(self, runs: ValueRuns, last: list[Any]) -> Iterator[list[Any]]:
        before: list[Any] = []
        with self._context.critical():
            try:
                for values in runs.merged(last):
                    if self._may_meet_nan:
                        _check_order(before + values)
                    before = values[-1:]
                    yield values
            except TypeError as error:
                raise _unsortable(error) from None


def _check_order(values: list[Any]) -> None:
    """Raise if neighbours have no order. `list.sort` takes them for a tie, and leaves them be."""
    for left, right in zip(values, values[1:]):
        if not left < right and (culprit := _without_order(left, right)):
            raise RecordError(
                f"sort_values cannot order {brief(left)} and {brief(right)}, as {culprit}. "
                "Leave such values out, or replace them, as NaN with math.inf."
            )


def _without_order(left: Any, right: Any) -> str | None:
    if isinstance(left, (tuple, list)) and isinstance(right, (tuple, list)):
        differing = ((a, b) for a, b in zip(left, right) if a is not b and a != b)
        return _without_order(*next(differing, (None, None)))
    if isinstance(left, (set, frozenset)) and left != right:
        return "sets have no order"
    left, right = from_numpy(left), from_numpy(right)
    has_nan = any((each != each) is True for each in (left, right))
    return "NaN and NaT are neither less nor greater than anything" if has_nan else None


def _unsortable(error: TypeError) -> RecordError:
    return RecordError(
        f"sort_values needs values that can be compared with each other: {error}. "
        "Give each kind of value its own first item, such as (0, place) and (1, product, sale). "
        "Or sort by a part of each value, with a function: sort_values=operator.itemgetter(0)."
    )
