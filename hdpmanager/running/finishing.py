"""Making one output from the parts that tasks have written independently."""

from __future__ import annotations

from hdpmanager import globs
from hdpmanager.engines.base import Work
from hdpmanager.fs.listing import listing_of
from hdpmanager.fs.paths import child, parent
from hdpmanager.fs.store import Store
from hdpmanager.fs.stored_columns import table_file
from hdpmanager.records.codecs import compressing
from hdpmanager.records.parts import LISTING_NAME, TABLE_NAME, part_name
from hdpmanager.running.one_schema import partition_types
from hdpmanager.warning import warn
from hdpmanager.worker.outcome import Tally


def finish_output(work: Work, tally: Tally, store: Store) -> None:
    spec = work.plan.spec
    if tally.named_records or tally.skipped_records:
        _list_folders(work, tally, store)
    if spec.options.partition_by:
        _put(work, TABLE_NAME, table_file(partition_types(spec, tally)), store)
    # Other tools need a file, but beside named outputs they would take columns from an empty one.
    elif spec.omits_empty_parts and not (tally.output_records or tally.named_records):
        form = spec.bare_output_format
        _put(work, part_name(0, form, spec.options.compression), form.empty_part(), store)


def _list_folders(work: Work, tally: Tally, store: Store) -> None:
    files = [file for file in store.walk([globs.escape(work.staging)]) if not file.is_dir]
    folders = {parent(file.path).removeprefix(work.staging)[1:] for file in files} - {""}
    partitions = sorted(name for name in folders if "=" in name.partition("/")[0])
    if work.plan.options.partition_by:
        folders.difference_update(partitions)
    elif partitions and tally.output_records:
        warn(
            f"the output has parts of its own beside folders such as {partitions[0]}. Spark takes "
            "those for partitions, and drops the other parts with no error. Use partition_by, or "
            "names with no =."
        )
    if folders:
        _put(work, LISTING_NAME, listing_of(folders), store)


def _put(work: Work, name: str, content: bytes, store: Store) -> None:
    with (work.folder / name).open("wb") as file, compressing(name, file) as stream:
        stream.write(content)
    store.put(work.folder / name, child(work.staging, name))
