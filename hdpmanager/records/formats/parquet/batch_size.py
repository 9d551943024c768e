"""How many rows of a row group may be decoded at once."""

from __future__ import annotations

from collections.abc import Callable
from operator import sub
from typing import Any

from hdpmanager.records.formats.arrow_values import leaves
from hdpmanager.records.lines import MB

_MOST_ROWS = 4096
#: What a batch takes on average, and at worst.
_USUAL_BYTES, _MOST_BYTES = MB, 8 * MB
#: Every value takes about this much as a Python object.
_LEAST_VALUE_BYTES = 32


def batch_rows(group: Any, columns: list[str], first_row: Callable[[list[str]], Any]) -> int:
    """Return the number of rows for a batch.

    A group's own size says little, since a dictionary stores a long value once for any number of
    rows. `first_row` reads one row, and keeps the dictionaries of the given columns.
    """
    chunks = [group.column(index) for index in range(group.num_columns)]
    chunks_of = {name: [each for each in chunks if _is_in(each, name)] for name in columns}
    rows = min(_USUAL_BYTES * group.num_rows // max(group.total_byte_size, 1), _MOST_ROWS)
    # No value is longer than its chunk, which spares small files the look at their dictionaries.
    wanted = [chunk for each in chunks_of.values() for chunk in each]
    bound = sum(chunk.num_values * chunk.total_uncompressed_size for chunk in wanted)
    if bound > _MOST_BYTES:
        with_dictionary = [chunk.path_in_schema for chunk in wanted if _has_dictionary(chunk)]
        row = first_row(with_dictionary)
        group_bytes = sum(
            max(chunk.num_values for chunk in chunks_of[name]) * _longest_value(row[name])
            for name in columns
        )
        rows = min(rows, _MOST_BYTES * group.num_rows // group_bytes)
    return int(max(rows, 1))


def _is_in(chunk: Any, column: str) -> bool:
    return f"{chunk.path_in_schema}.".startswith(f"{column}.")


def _has_dictionary(chunk: Any) -> bool:
    is_mixed = any(name.startswith("DELTA") for name in chunk.encodings)  # Arrow cannot keep those
    return chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page and not is_mixed


def _longest_value(column: Any) -> int:
    return sum(max(_longest_in(array), _LEAST_VALUE_BYTES) for array in leaves(column))


def _longest_in(array: Any) -> int:
    kind = str(array.type)
    if kind not in ("string", "binary", "large_string", "large_binary") or not len(array):
        return int(array.nbytes // max(len(array), 1))
    offsets = memoryview(array.buffers()[1]).cast("q" if kind.startswith("large") else "i")
    offsets = offsets[array.offset : array.offset + len(array) + 1]
    return int(max(map(sub, offsets[1:], offsets)))
