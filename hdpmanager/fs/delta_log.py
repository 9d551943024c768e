"""Which files make up one version of a Delta Lake table."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from hdpmanager import globs
from hdpmanager.errors import HadoopFileNotFoundError, HdpError, InvalidJobError
from hdpmanager.fs.choosing import Choice
from hdpmanager.fs.matching import globs_for
from hdpmanager.fs.paths import LOCAL, base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.base import list_columns
from hdpmanager.records.input_table import InputTable
from hdpmanager.records.libraries import DELTALAKE

_LOG = "_delta_log"
#: A table with these features can be read as plain Parquet. Column mapping is harmless only while
#: it is switched off, which `_refuse_features` checks.
_HARMLESS = {"timestampNtz", "vacuumProtocolCheck", "v2Checkpoint", "columnMapping"}
_IN_WORDS = {"deletionVectors": "deletion vectors"}


class LiveFiles(NamedTuple):
    files: list[File]
    table: InputTable
    version: int


def live_files(store: Store, pattern: str, form: Any, choice: Choice | None = None) -> LiveFiles:
    """Return the files of the table that `pattern` names, in the version that `form` names."""
    logs = store.glob([child(pattern, _LOG)])
    if not logs:
        raise HadoopFileNotFoundError(
            f"{pattern} is no Delta Lake table, as it has no folder {_LOG}. Name the table's own "
            "folder, and choose partitions with where."
        )
    if len(logs) > 1:
        raise InvalidJobError(
            f"{pattern} matches several tables. Give each as an input of its own."
        )
    folder = parent(logs[0].path)
    with _opened(store, logs[0].path, form.version) as table:
        _refuse_features(folder, table)
        schema = ARROW.load().schema(table.schema().to_arrow())
        logged, version = _partition_values(folder, table), table.version()
    for name in form.columns or ():
        if name not in schema.names:
            raise InvalidJobError(f"{folder} has no column {name!r}. {list_columns(schema.names)}")
    if choice:
        logged = {path: values for path, values in logged.items() if choice.keeps(path, values)}
    known = InputTable(
        logged=logged, may_lack=frozenset(schema.names), schema=schema.serialize().to_pybytes()
    )
    return LiveFiles(_on_the_store(store, sorted(logged), version), known, version)


@contextmanager
def _opened(store: Store, log: str, version: int | None) -> Iterator[Any]:
    """Open a copy of the log, so that deltalake needs no access of its own to the store."""
    files = _needed([file for file in store.walk([globs.escape(log)]) if not file.is_dir], version)
    with tempfile.TemporaryDirectory() as copy:
        with closing(store.read(files)) as streams:
            for stream, file in zip(streams, files):
                path = Path(copy, _LOG + file.path.removeprefix(log))
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as target:
                    shutil.copyfileobj(stream, target)
        library = DELTALAKE.load()
        try:
            yield library.DeltaTable(copy, version=version)
        except HdpError:
            raise
        except Exception as error:  # Some of its errors are not of its own classes.
            which = "the latest version" if version is None else f"version {version}"
            reason = str(error).replace(copy, parent(log))
            raise InvalidJobError(f"cannot read {which} of {parent(log)}: {reason}") from None


def _needed(files: list[File], version: int | None) -> list[File]:
    """Return the log's files from the second newest checkpoint on, since no others are needed.

    The newest checkpoint is not relied on, because it may be only partly written. Checkpoints after
    `version` do not count.
    """
    numbers = {
        file: int(found[0])
        for file in files
        if (found := re.match(r"\d{20}(?=\.)", base_name(file.path)))
    }
    checkpoints = {
        number
        for file, number in numbers.items()
        if ".checkpoint." in base_name(file.path) and (version is None or number <= version)
    }
    oldest = sorted(checkpoints)[-2] if len(checkpoints) > 1 else 0
    return [file for file in files if numbers.get(file, -1) >= oldest or "/_sidecars/" in file.path]


def _refuse_features(folder: str, table: Any) -> None:
    features = set(table.protocol().reader_features or ()) - _HARMLESS
    used = [_IN_WORDS.get(name, name) for name in sorted(features)]
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        used.append("column mapping")
    if used:
        raise InvalidJobError(
            f"the Delta Lake table {folder} uses {' and '.join(used)}, which hdpmanager does not "
            "apply. Let Spark write a copy without that, or export the table as plain Parquet."
        )


def _partition_values(folder: str, table: Any) -> dict[str, dict[str, Any]]:
    """Return each live file's partition values, by its path."""
    actions = ARROW.load().table(table.get_add_actions(flatten=True))
    columns = table.metadata().partition_columns
    if not actions.num_rows:
        return {}
    values = (map(_in_utc, actions[f"partition.{name}"].to_pylist()) for name in columns)
    shared: dict[tuple[Any, ...], dict[str, Any]] = {}
    return {
        _absolute(folder, unquote(path)): shared.setdefault((*row,), dict(zip(columns, row)))
        for path, *row in zip(actions["path"].to_pylist(), *values)
    }


def _in_utc(value: Any) -> Any:
    """Convert a time with a zone to `timezone.utc`, since a node may lack its zone's library."""
    return value.astimezone(timezone.utc) if isinstance(value, datetime) and value.tzinfo else value


def _absolute(folder: str, path: str) -> str:
    origin, bare = globs.split_origin(path)
    if not origin:
        return path if path.startswith("/") else child(folder, path)
    return bare if origin == LOCAL and not globs.split_origin(folder)[0] else path


def _on_the_store(store: Store, paths: list[str], version: int) -> list[File]:
    found = {file.path: file for file in store.glob(globs_for(paths))}
    for path in paths:
        if path not in found:
            raise HadoopFileNotFoundError(
                f"version {version} of the table needs {path}, which is gone. After a VACUUM, only "
                "later versions can be read."
            )
    return [found[path] for path in paths]
