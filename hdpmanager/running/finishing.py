"""Making one output from the parts that tasks have written independently."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from hdpmanager import globs
from hdpmanager.fs.listing import listing_of
from hdpmanager.fs.paths import child
from hdpmanager.fs.store import Store
from hdpmanager.fs.stored_columns import table_file
from hdpmanager.records.codecs import compressing
from hdpmanager.records.parts import LISTING_NAME, TABLE_NAME, part_name
from hdpmanager.running.one_schema import partition_types
from hdpmanager.warning import warn
from hdpmanager.worker.outcome import Tally
from hdpmanager.worker.spec import Spec


def finish_output(spec: Spec, staging: str, tally: Tally, store: Store) -> None:
    parts = []
    if tally.named_records or tally.skipped_records:
        files = (file for file in store.walk([globs.escape(staging)]) if not file.is_dir)
        parts = [file.path.removeprefix(f"{staging}/") for file in files]
    for name, content in describing_files(spec, tally, parts).items():
        store.put_bytes(content, child(staging, name))
    if needs_empty_part(spec, tally):
        put_empty_part(spec, staging, store)


def describing_files(spec: Spec, tally: Tally, parts: Iterable[str]) -> dict[str, bytes]:
    """Return the files that say which folders and which partition columns the output has."""
    folders = {name.rpartition("/")[0] for name in parts} - {""}
    partitions = sorted(name for name in folders if "=" in name.partition("/")[0])
    files = {}
    if spec.options.partition_by:
        files[TABLE_NAME] = table_file(partition_types(spec, tally))
        folders.difference_update(partitions)
    elif partitions and tally.output_records:
        warn(
            f"the output has parts of its own beside folders such as {partitions[0]}. Spark takes "
            "those for partitions, and drops the other parts with no error. Use partition_by, or "
            "names with no =."
        )
    if folders:
        files[LISTING_NAME] = listing_of(folders)
    return files


def needs_empty_part(spec: Spec, tally: Tally) -> bool:
    # Other tools need a file, but beside named outputs they would take columns from an empty one.
    has_records = tally.output_records or tally.named_records
    return spec.omits_empty_parts and not (has_records or spec.options.partition_by)


def put_empty_part(spec: Spec, folder: str, store: Store, tag: str = "") -> str:
    """Write a part with no records, and return its name."""
    form = spec.bare_output_format
    name = part_name(0, form, spec.options.compression, ending=tag)
    with TemporaryDirectory() as local:
        with Path(local, name).open("wb") as file, compressing(name, file) as stream:
            stream.write(form.empty_part())
        store.put(Path(local, name), child(folder, name))
    return name
