"""Dividing an Arrow table by the values of some columns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from hdpmanager.records.formats.arrow.columns import as_dicts, plain
from hdpmanager.records.formats.arrow.values import ARROW, COMPUTE
from hdpmanager.records.formats.tables import Row


def grouped(
    table: Any, by: Sequence[str], others: Sequence[str]
) -> Iterator[tuple[Row, Any]] | None:
    """Return each distinct key, with the other columns of its rows in their order.

    Return None if a column is missing, or is of a type that Arrow cannot group by.
    """
    if not set(by).issubset(table.column_names):
        return None
    try:
        numbers = _group_numbers(table, by)
        order = COMPUTE.load().sort_indices(numbers)
        counts = numbers.value_counts().field("counts").to_pylist()
        starts = list(accumulate(counts, initial=0))[:-1]
        keys = table.select(by).take(order.take(starts))
        # Taking rows from a table of many chunks would join those anew for each key.
        rest = table.select(others).combine_chunks()
        rest.take(order[:1])
    except ARROW.load().ArrowNotImplementedError:
        return None
    tables = (rest.take(order.slice(start, count)) for start, count in zip(starts, counts))
    return zip(as_dicts(keys), tables)


def _group_numbers(table: Any, by: Sequence[str]) -> Any:
    """Number the keys in the order in which they first come, and return the number for each row."""
    compute, numbers = COMPUTE.load(), None
    for name in by:
        column = plain(table[name]).combine_chunks()
        if column.null_count == len(column):  # Arrow gives no number to a column of the null type.
            column = column.is_null()
        own = column.dictionary_encode("encode")
        if numbers is not None:
            shifted = compute.multiply(numbers.cast("int64"), len(own.dictionary))
            own = compute.add(shifted, own.indices).dictionary_encode()
        numbers = own.indices
    return numbers
