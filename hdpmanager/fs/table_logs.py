"""Tables whose log says which of the files in their folder count, and which they have removed."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Sequence
from contextlib import closing, suppress

from hdpmanager.errors import HadoopRunException, InvalidJobError
from hdpmanager.fs.markers import behind_links, find_beside_or_above
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape, is_within
from hdpmanager.warning import warn

_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_TRANSACTIONAL = re.compile(r"/(base_\d{7,}|(delete_)?delta_\d{7,}_\d{7,})(_v?\d+)*/")
_DATA_SUFFIXES = (".parquet", ".orc")


def refuse_logged_tables(
    store: Store, found: Sequence[File], read: Sequence[File], patterns: Sequence[str]
) -> None:
    """Raise if a file in `read` lies in a table, such as Delta Lake's, that may keep removed files.

    `found` lists the input, with hidden names. A file that a pattern names outright is allowed.
    """
    named = set(patterns)
    _refuse_transactional(read, named)
    files = [f for f in read if f.path.endswith(_DATA_SUFFIXES) and escape(f.path) not in named]
    if not files:
        return
    real = behind_links(store, files)
    data = [file.path for file in real]
    _refuse_iceberg(store, data)
    logs = find_beside_or_above(store, [*found, *real], _FORMATS)
    for log in sorted({each.path for each in behind_links(store, logs)}):
        table, name = parent(log), _FORMATS[base_name(log)]
        if not any(is_within(path, table) and not is_within(path, log) for path in data):
            continue
        if name != "Delta Lake" or _has_removed_files(store, log):
            raise _keeps_removed(table, f"a {name} table")
        warn(
            f"{table} is a Delta Lake table. Its log has removed no file yet, so all its files are "
            'read, even those of a write that never finished. Read it as "delta".'
        )


def _keeps_removed(table: str, kind: str) -> InvalidJobError:
    advice = "Export it as plain Parquet, with a tool that knows its format."
    if "Delta" in kind:
        advice = f'Read it as "delta": Input({table!r}, "delta").'
    return InvalidJobError(
        f"{table} is {kind}, whose folder keeps files that the table has removed, so rows would be "
        f"read twice. {advice}"
    )


def _refuse_transactional(files: Sequence[File], named: Collection[str]) -> None:
    for file in files:
        if (found := _TRANSACTIONAL.search(file.path)) and escape(file.path) not in named:
            raise _keeps_removed(file.path[: found.start()], "a transactional table of Hive's")


def _refuse_iceberg(store: Store, paths: Sequence[str]) -> None:
    folders = {parent(path) + "/" for path in paths}
    tables = {
        each[: found.start()] for each in folders for found in re.finditer("/data(?=/)", each)
    }
    with suppress(HadoopRunException):  # The user may not be allowed to look above the input.
        for file in store.glob([f"{escape(each)}/metadata/*.metadata.json" for each in tables]):
            raise _keeps_removed(parent(parent(file.path)), "an Iceberg table")


def _has_removed_files(store: Store, log: str) -> bool:
    files = [file for file in store.glob([child(escape(log), "*")]) if not file.is_dir]
    if any("checkpoint" in base_name(file.path) for file in files):
        return True  # The commits before a checkpoint may be gone.
    with closing(store.read([file for file in files if file.path.endswith(".json")])) as streams:
        return any(
            "remove" in json.loads(line) for each in streams for line in each if b'"remove"' in line
        )
