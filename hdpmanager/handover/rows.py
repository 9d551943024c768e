"""An output's records as rows with chosen columns, and as a DataFrame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.records.formats.csv import Csv
from hdpmanager.records.formats.json_lines import JsonLines
from hdpmanager.records.formats.rows import Flattener, another_shape
from hdpmanager.records.values import LARGEST_EXACT_FLOAT, brief


def as_rows(records: Iterable[Any], written: Any, names: tuple[str, ...] | None) -> Iterator[Any]:
    """Yield each record as a dict of just `names`, or without `names` as it is."""
    # These formats give a tuple back as a list, which holds fields and is not one value.
    if isinstance(written, (Csv, JsonLines)):
        records = (tuple(each) if isinstance(each, list) else each for each in records)
    if names is None:
        return iter(records)
    flattener = Flattener()
    return (_row(record, names, flattener) for record in records)


def _row(record: Any, names: tuple[str, ...], flattener: Flattener) -> dict[str, Any]:
    if isinstance(record, Mapping):
        for name in names:
            if name not in record:
                raise RecordError(f"the record {brief(record)} has no column {name!r}")
        return {name: record[name] for name in names}
    fields = record if isinstance(record, tuple) else (record,)
    if len(fields) != len(names):
        fields = flattener.fields(record)
    if len(fields) != len(names):
        raise RecordError(f"the record {brief(record)} does not fit the columns {list(names)}")
    return dict(zip(names, fields))


def data_frame(records: Iterable[Any], written: Any, names: tuple[str, ...] | None) -> Any:
    try:
        import pandas
    except ImportError:
        raise InvalidJobError("to_pandas needs pandas: pip install pandas") from None
    rows = list(as_rows(records, written, names))
    if len({isinstance(row, Mapping) for row in rows}) > 1:
        raise RecordError("some records are dicts and some are not. Name their columns.")
    # Beside a record of several fields, pandas would spread a text's letters over the columns.
    has_fields = [isinstance(row, Iterable) and not isinstance(row, (str, bytes)) for row in rows]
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
