"""An output as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.handover.rows import another_shape, as_rows
from hdpmanager.records.values import LARGEST_EXACT_FLOAT


def data_frame(records: Iterable[Any], written: Any, names: tuple[str, ...] | None) -> Any:
    try:
        import pandas
    except ImportError:
        raise InvalidJobError("to_pandas needs pandas: pip install pandas") from None
    rows = list(as_rows(records, written, names))
    if len({isinstance(row, Mapping) for row in rows}) > 1:
        raise RecordError("some records are dicts and some are not. Name their columns.")
    # Beside a record of several fields, pandas would spread a text's letters over the columns.
    has_fields = [isinstance(row, (tuple, list)) for row in rows]
    if len(set(has_fields)) > 1:
        raise another_shape(rows[has_fields.index(not has_fields[0])])
    frame = pandas.DataFrame(rows, columns=names)
    # Beside None or a fraction, pandas makes floats of whole numbers, which rounds large ones.
    floats = frame.select_dtypes("float")
    if rounded := [name for name in floats if floats[name].abs().max() >= LARGEST_EXACT_FLOAT]:
        exact = pandas.DataFrame(rows, columns=names, dtype=object)
        for name in rounded:
            if any(isinstance(value, int) for value in exact[name]):
                frame[name] = exact[name]
    return frame
