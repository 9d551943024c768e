"""Making one output from the parts that tasks have written independently."""

from __future__ import annotations

from hdpmanager import globs
from hdpmanager.engines.base import Work
from hdpmanager.errors import TaskError
from hdpmanager.fs.listing import listing_of
from hdpmanager.fs.paths import child, parent
from hdpmanager.fs.store import Store
from hdpmanager.records.codecs import compressing
from hdpmanager.records.parts import LISTING_NAME, part_name
from hdpmanager.worker.outcome import Columns, Tally
from hdpmanager.worker.spec import Spec


def finish_output(work: Work, tally: Tally, store: Store) -> None:
    spec = work.plan.spec
    _refuse_different_columns(spec, tally)
    if tally.named_records or tally.skipped_records:
        files = [file for file in store.walk([globs.escape(work.staging)]) if not file.is_dir]
        if folders := {parent(file.path).removeprefix(work.staging)[1:] for file in files} - {""}:
            _put(work, LISTING_NAME, listing_of(folders), store)
    # Other tools need a file, but beside named outputs they would take columns from an empty one.
    if spec.omits_empty_parts and not (tally.output_records or tally.named_records):
        form = spec.bare_output_format
        _put(work, part_name(0, form, spec.options.compression), form.empty_part(), store)


def _put(work: Work, name: str, content: bytes, store: Store) -> None:
    with (work.folder / name).open("wb") as file, compressing(name, file) as stream:
        stream.write(content)
    store.put(work.folder / name, child(work.staging, name))


def _refuse_different_columns(spec: Spec, tally: Tally) -> None:
    form = spec.bare_output_format
    for name, by_part in sorted(tally.columns.items()):
        if len(by_part) > 1:
            one, other, *_ = (by_part[part] for part in sorted(by_part))
            where = f" to {name!r}" if name else ""
            raise TaskError(
                f"the tasks wrote different tables{where}: {_difference(one, other)}. "
                f"Say what all should write: {type(form).__name__}({form.columns_argument}=...).",
                phase="reduce" if spec.shuffle.reducers else "map",
            )


def _difference(one: Columns, other: Columns) -> str:
    for name in {**one, **other}:
        if one.get(name) != other.get(name):
            first, second = (each.get(name, "missing") for each in (one, other))
            return f"the column {name!r} is {first} in one part and {second} in another"
    return f"one part has its columns in the order {list(one)}, and another {list(other)}"
