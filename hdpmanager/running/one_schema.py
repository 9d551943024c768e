"""Giving all parts of an output the same columns, though each task has inferred its own."""

from __future__ import annotations

import re
from functools import reduce

from hdpmanager.errors import RecordError, TaskError
from hdpmanager.records.formats.tables import TableFormat
from hdpmanager.records.partitions import common_type
from hdpmanager.warning import warn
from hdpmanager.worker.outcome import Tally
from hdpmanager.worker.spec import Spec


def common_columns(spec: Spec, tally: Tally) -> dict[str, str]:
    """Return, for each output that has inferred its columns, those that hold all its parts."""
    form = spec.bare_output_format
    if not isinstance(form, TableFormat):
        return {}
    common = {name: _common(spec, form, name, each) for name, each in sorted(tally.columns.items())}
    _warn_of_folders(form, common)
    if spec.options.partition_by and "" in common:
        _warn_of_guesses(form, common[""], spec.options.replaces_partitions)
    return common


def odd_parts(spec: Spec, tally: Tally) -> dict[str, str]:
    """Return the parts that must be rewritten, each with the columns that it needs."""
    return {
        part: common
        for name, common in common_columns(spec, tally).items()
        for columns, parts in tally.columns[name].items()
        if columns != common
        for part in parts
    }


def partition_types(spec: Spec, tally: Tally) -> dict[str, str | None]:
    columns, found = spec.options.partition_by, tally.partition_types
    try:
        return {name: common_type(name, found.get(name, ())) for name in columns}
    except RecordError as error:
        raise TaskError(str(error), phase=_last_phase(spec)) from None


def _last_phase(spec: Spec) -> str:
    return "reduce" if spec.shuffle.reducers else "map"


def _common(spec: Spec, form: TableFormat, name: str, variants: dict[str, list[str]]) -> str:
    try:
        return reduce(form.widened, sorted(variants, key=lambda columns: min(variants[columns])))
    except RecordError as error:
        where = f" to {name!r}" if name else ""
        raise TaskError(
            f"the tasks wrote different tables{where}: {error}. Say what all should write: "
            f"{type(form).__name__}({form.columns_argument}=...).",
            phase=_last_phase(spec),
        ) from None


def _warn_of_folders(form: TableFormat, common: dict[str, str]) -> None:
    """Warn if named outputs such as ``day=1`` and ``day=2`` have different columns.

    Other tools take such folders for the partitions of one table, and expect one schema.
    """
    first: dict[str, str] = {}
    for name, columns in common.items():
        other = first.setdefault(re.sub("=[^/]*", "=", name), name)
        if common[other] != columns:
            one, another = form.column_types(common[other]), form.column_types(columns)
            for column in {**one, **another}:
                if one.get(column) != another.get(column):
                    warn(
                        f"the column {column!r} is {one.get(column, 'missing')} in {other} and "
                        f"{another.get(column, 'missing')} in {name}, so other tools may misread "
                        "these folders as one table. For one schema, use partition_by."
                    )
                    return


def _warn_of_guesses(form: TableFormat, columns: str, expects_more: bool) -> None:
    """Warn of a column whose inferred type is likely to be too narrow for later partitions."""
    for name, kind in form.column_types(columns).items():
        if re.search(r"(^|: )null\b", kind):
            problem = "is None or empty in every record, so it has no true type"
        elif expects_more and "decimal128(38," in kind:
            problem = f"is {kind}, with only as many places as this run's values have"
        else:
            continue
        warn(
            f"the column {name!r} {problem}, and later partitions may not fit. Write the table "
            f"again, with the column's type in {type(form).__name__}(schema=...)."
        )
        return
