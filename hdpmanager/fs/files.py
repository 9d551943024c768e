"""`HadoopFs`, the public file operations."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from hdpmanager import errors, globs
from hdpmanager.errors import InvalidJobError, os_errors
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.listing import warn_of_mixing
from hdpmanager.fs.markers import refuse_half_published
from hdpmanager.fs.matching import matches, unambiguous, walk
from hdpmanager.fs.moves import refuse_unfinished
from hdpmanager.fs.paths import LOCAL, PathLike, Paths, base_name, child
from hdpmanager.fs.store import File, Store
from hdpmanager.fs.stored_columns import columns_in_any
from hdpmanager.fs.table_logs import refuse_logged_tables
from hdpmanager.fs.targets import Target, exists_error, refuse_vital
from hdpmanager.records.codecs import decompressed
from hdpmanager.records.encodings import check_encoding
from hdpmanager.records.formats import FormatLike, checked_format, make_format, read_records
from hdpmanager.records.formats.base import Reading, RecordFormat
from hdpmanager.records.input_table import InputTable
from hdpmanager.records.splits import Split
from hdpmanager.warning import warn


class _Manager(Protocol):
    _store: Store
    _paths: Paths


class HadoopFs:
    """Reads, lists, copies, moves and removes files.

    It reaches the disk, and object stores and HDFS by URL. On Hadoop, it reaches every file system
    that Hadoop knows. `cat`, `ls`, `exists` and `rm` take globs, where a backslash escapes. Other
    paths are literal.
    """

    HadoopFileNotFoundError = errors.HadoopFileNotFoundError

    def __init__(self, hadoop_manager: _Manager) -> None:
        self._store: Store = hadoop_manager._store
        self._paths: Paths = hadoop_manager._paths
        #: This maps each glob that `upload` has returned to the local glob that was uploaded.
        self._uploads: dict[str, str] = {}

    def cat(
        self,
        path: PathLike,
        serializer: FormatLike = "raw",
        tab_separated: bool = False,
        *,
        encoding: str = "utf-8",
        encoding_errors: str = "strict",
    ) -> Iterator[Any]:
        """Lazily yield the records of a file, a folder's visible files or a glob, in name order.

        A record of several fields is a tuple, and a record of one is the bare value. Raw lines are
        split into fields only with `tab_separated`.
        """
        check_encoding(encoding, encoding_errors)
        pattern, form = self._paths.absolute_glob(path), make_format(checked_format(serializer))
        return self._cat_any(
            pattern, form, Reading(encoding, encoding_errors, tab_separated=tab_separated)
        )

    def _cat_any(self, pattern: str, form: RecordFormat, reading: Reading) -> Iterator[Any]:
        pattern = unambiguous(self._store, pattern)
        yield from self._cat(pattern, form, reading, partial(self._refuse_missing, pattern))

    def _cat(
        self,
        pattern: str,
        form: RecordFormat,
        reading: Reading,
        if_none: Callable[[], object],
        table: InputTable | None = None,
    ) -> Iterator[Any]:
        if form.has_log:
            from hdpmanager.fs.delta_log import live_files

            files, table, _ = live_files(self._store, pattern, form)
        else:
            files = self._readable(pattern)
            if not files:
                if_none()
            if table or not reading.is_trusted:
                in_any = columns_in_any(self._store, files, form, reading)
                table = (table or InputTable())._replace(may_lack=in_any)
        with closing(self._store.read(files)) as streams:
            for stream, file in zip(streams, files):
                split = Split(decompressed(file.path, stream), file.path)
                own = table.reading(reading, file.path) if table else reading
                yield from read_records(form, split, own)

    def _readable(self, pattern: str) -> list[File]:
        asks_for_hidden = globs.is_hidden(base_name(pattern))
        found = walk(self._store, [pattern], visible_only=not asks_for_hidden)

        def is_wanted(path: str) -> bool:
            depth = globs.depth_below(pattern, path, visible_only=not asks_for_hidden)
            if depth is None:
                return False
            return depth == 0 or not any(map(globs.is_hidden, path.split("/")[-depth:]))

        files = [file for file in found if not file.is_dir and is_wanted(file.path)]
        refuse_half_published(self._store, found)
        refuse_unfinished(self._store, found, files)
        refuse_logged_tables(self._store, found, files, [pattern])
        warn_of_mixing(found, files)
        return _by_name(files)

    def ls(self, path: PathLike, recursive: bool = False) -> Iterator[File]:
        """Yield the files that match, and what is in the folders that match, in name order."""
        pattern = self._glob(path)
        if globs.is_deep(pattern):
            found = [file for file in matches(self._store, pattern) if not file.is_dir]
            found += matches(self._store, child(pattern, "**/*" if recursive else "*"))
        elif recursive:
            found = self._store.walk([pattern])
        else:
            both = self._store.glob([pattern, child(pattern, "*")])
            found = [f for f in both if not f.is_dir or globs.depth_below(pattern, f.path) != 0]
        if not found:
            self._refuse_missing(pattern)
        yield from _by_name(list(dict.fromkeys(found)))

    def exists(self, path: PathLike) -> bool:
        """Return whether anything matches. Raise `HadoopRunException` if the store cannot tell."""
        return bool(matches(self._store, self._glob(path)))

    def rm(self, path: PathLike) -> None:
        """Remove all that matches, recursively. The root and the home folder are refused.

        Here ``**`` matches one name, as ``*`` does.
        """
        pattern = self._glob(path)
        if os.fspath(path).startswith("~/") and self._store.stat(self._paths.absolute("./~")):
            raise InvalidJobError(
                f"{path} is ambiguous, as there is a folder named ~. Write ./{path}, or {pattern}."
            )
        paths = [file.path for file in self._store.glob([pattern])]
        for each in paths:
            refuse_vital(self._store, self._paths, each)
        self._store.remove(paths, trash=True)
        if globs.is_deep(pattern) and (left := matches(self._store, pattern)):
            warn(
                f"rm takes ** for one name, so {len(left)} matches at other depths are left, "
                f"such as {left[0].path}. Remove them by name: ls lists them."
            )
        if not paths:
            raise errors.HadoopFileNotFoundError(f"no such file or folder: {pattern}")

    def _glob(self, path: PathLike) -> str:
        return unambiguous(self._store, self._paths.absolute_glob(path))

    def mkdir(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Make a folder and its parents. An existing folder is left as it is."""
        folder = self._paths.absolute(path)
        existing = self._store.stat(folder)
        if existing and not existing.is_dir:
            if not overwrite:
                raise exists_error(folder)
            self._store.remove([folder], trash=True)
        self._store.mkdir(folder)

    def put(self, local: PathLike, path: PathLike, *, overwrite: bool = False) -> None:
        """Copy a local file or folder to `path`, which is its new name. Parents are made."""
        source = _existing(DiskStore(), Paths().absolute(local))
        target = Target(self._store, self._paths, path, source, overwrite)
        if self._paths.qualified(target.path).startswith(LOCAL):
            _refuse_nested(source.path, globs.split_origin(target.path)[1])
        target.fill(lambda staging: self._store.put(Path(source.path), staging))

    def get(self, path: PathLike, local: PathLike, *, overwrite: bool = False) -> None:
        """Copy a file or folder to the local path `local`, which is its new name."""
        source = _existing(self._store, self._paths.absolute(path))
        target = Target(DiskStore(), Paths(), local, source, overwrite)
        if self._paths.qualified(source.path).startswith(LOCAL):
            _refuse_nested(globs.split_origin(source.path)[1], target.path)
        tree = [source, *(self._store.walk([globs.escape(source.path)]) if source.is_dir else ())]
        refuse_half_published(self._store, tree)
        refuse_unfinished(self._store, tree, tree)
        target.fill(lambda staging: self._download(tree, staging))

    def _download(self, tree: list[File], target: str) -> None:
        def place(file: File) -> str:
            return target + file.path.removeprefix(tree[0].path.removesuffix("/"))

        files = [file for file in tree if not file.is_dir]
        with os_errors(f"copy {tree[0].path}"), closing(self._store.read(files)) as streams:
            for folder in filter(lambda file: file.is_dir, tree):
                os.makedirs(place(folder), exist_ok=True)
            for stream, file in zip(streams, files):
                with open(place(file), "wb") as copy:
                    shutil.copyfileobj(stream, copy)

    def mv(self, source: PathLike, target: PathLike, *, overwrite: bool = False) -> None:
        """Rename a file or folder to `target`, which is its new name, on the same file system."""
        moved = _existing(self._store, self._paths.absolute(source))
        refuse_vital(self._store, self._paths, moved.path)
        if globs.split_origin(moved.path)[0] != globs.split_origin(self._paths.absolute(target))[0]:
            raise InvalidJobError(
                f"{moved.path} and {target} are on different file systems. Copy with get and put."
            )
        place = Target(self._store, self._paths, target, moved, overwrite)
        _refuse_nested(*map(self._store.resolve_links, (moved.path, place.path)))
        place.take(moved.path)

    def _refuse_missing(self, pattern: str) -> None:
        if not matches(self._store, pattern):
            raise errors.HadoopFileNotFoundError(f"no such file or folder: {pattern}")


def _by_name(files: list[File]) -> list[File]:
    return sorted(files, key=lambda file: file.path.split("/"))


def _existing(store: Store, path: str) -> File:
    file = store.stat(path)
    if not file:
        raise errors.HadoopFileNotFoundError(f"no such file or folder: {path}")
    return file


def _refuse_nested(source: str, target: str) -> None:
    if globs.is_within(source, target) or globs.is_within(target, source):
        raise InvalidJobError(f"{source} and {target} are the same, or one holds the other")
