"""Tables whose log says which of the files in their folder count, and which they have removed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import closing
from functools import cache

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.markers import find_beside_or_above
from hdpmanager.fs.paths import base_name, child, is_object_store, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape, is_within
from hdpmanager.warning import warn

_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_DATA_SUFFIXES = (".parquet", ".orc")


def refuse_logged_tables(
    store: Store, found: Sequence[File], read: Sequence[File], patterns: Sequence[str]
) -> None:
    """Raise if a file in `read` lies in a Delta Lake or Hudi table that may keep removed files.

    `found` is all that the walk gave. A file that one of the `patterns` names outright is allowed.
    """
    named = set(patterns)
    files = [f for f in read if f.path.endswith(_DATA_SUFFIXES) and escape(f.path) not in named]
    if not files:
        return
    # A link on the disk may lead into a table.
    real_folder = cache(lambda path: path if is_object_store(path) else store.resolve_links(path))
    data = [child(real_folder(parent(file.path)), base_name(file.path)) for file in files]
    linked = [file._replace(path=path) for file, path in zip(files, data) if path != file.path]
    logs = find_beside_or_above(store, [*found, *linked], _FORMATS)
    for log in sorted({real_folder(each.path) for each in logs}):
        table, name = parent(log), _FORMATS[base_name(log)]
        if not any(is_within(path, table) and not is_within(path, log) for path in data):
            continue
        if name != "Delta Lake" or _has_removed_files(store, log):
            raise InvalidJobError(
                f"{table} is a {name} table, whose folder keeps files that the table has removed, "
                "so rows would be read twice. Ask a library for that format which files are live, "
                "and name those, or export the table as plain Parquet."
            )
        warn(
            f"{table} is a Delta Lake table. Its log has removed no file yet, so all its files are "
            "read, even those of a write that never finished. After an update it will be refused."
        )


def _has_removed_files(store: Store, log: str) -> bool:
    files = [file for file in store.glob([child(escape(log), "*")]) if not file.is_dir]
    if any("checkpoint" in base_name(file.path) for file in files):
        return True  # The commits before a checkpoint may be gone.
    with closing(store.read([file for file in files if file.path.endswith(".json")])) as streams:
        return any(
            "remove" in json.loads(line) for each in streams for line in each if b'"remove"' in line
        )
