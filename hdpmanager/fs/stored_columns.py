"""What the driver reads of a table: its files' columns, and the types of its partition columns."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress

from hdpmanager.errors import HadoopRunException, HdpError
from hdpmanager.fs.paths import child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.records.codecs import decompressed
from hdpmanager.records.formats.base import Reading, RecordFormat
from hdpmanager.records.formats.tables import TableFormat
from hdpmanager.records.input_table import InputTable
from hdpmanager.records.partitions import texts_in
from hdpmanager.records.parts import TABLE_NAME
from hdpmanager.records.splits import Split
from hdpmanager.records.text_values import TYPES

_FORMAT_VERSION = 1

#: This maps each partition column, in order, to the name of its type, or to None if all its values
#: so far have been None.
PartitionTypes = Mapping[str, "str | None"]


def table_file(types: PartitionTypes) -> bytes:
    columns = [{"name": name, "type": kind} for name, kind in types.items()]
    return (
        json.dumps({"version": _FORMAT_VERSION, "partition_by": columns}, indent=1).encode() + b"\n"
    )


def read_table_file(store: Store, folder: str) -> PartitionTypes | None:
    if not (file := store.stat(child(folder, TABLE_NAME))):
        return None
    with closing(store.read([file])) as streams, suppress(ValueError, LookupError, TypeError):
        table = json.load(next(streams))
        types = {each["name"]: each["type"] for each in table["partition_by"]}
        if table["version"] == _FORMAT_VERSION and {None, *TYPES}.issuperset(types.values()):
            return types
    raise HadoopRunException(
        f"{file.path} is damaged, or is from a later release of hdpmanager, so the types of the "
        "partition columns are unknown"
    )


def written_table(types: PartitionTypes | None, columns: Sequence[str]) -> InputTable:
    """Return how a job's partitioned output is read. A column with no known type is text."""
    return InputTable({name: (types or {}).get(name) or "str" for name in columns})


def stored_columns(store: Store, file: File, form: TableFormat, reading: Reading) -> str | None:
    with closing(store.read([file])) as streams:
        return form.stored_columns(Split(decompressed(file.path, next(streams))), reading)


def columns_in_any(
    store: Store, files: Sequence[File], form: RecordFormat, reading: Reading
) -> frozenset[str]:
    """Return the columns that the user has named and that at least one of the files has.

    Other files may then lack them. The search ends once all are found. It tries the smallest file
    first, since a file may have to be copied whole, and then goes from newest to oldest.
    """
    files = [file for file in files if file.size]
    if not isinstance(form, TableFormat) or len(files) < 2:
        return frozenset()
    in_folders = texts_in(parent(files[0].path))
    wanted = frozenset(form.required_columns).difference(in_folders)
    unseen = set(wanted)
    newest_first = sorted(files, key=lambda file: (file.modified, file.path), reverse=True)
    for file in min(files, key=lambda file: file.size), *newest_first:
        if not unseen:
            break
        with suppress(HdpError, OSError):  # A task will say what is wrong with the file.
            if columns := stored_columns(store, file, form, reading):
                unseen -= form.column_types(columns).keys()
    return wanted - unseen
