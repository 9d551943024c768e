"""What a file system must do. Paths are absolute, and literal unless they are called patterns."""

from __future__ import annotations

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from hdpmanager import globs
from hdpmanager.fs.paths import base_name, child, is_object_store, parent
from hdpmanager.fs.side_by_side import REQUESTS_AT_ONCE, side_by_side

_FILES_IN_MEMORY = 200


class File(NamedTuple):
    """Describes a file or folder, as `HadoopFs.ls` yields it."""

    #: The permissions are as ``ls -l`` shows them, such as ``drwxr-xr-x``.
    permissions: str
    #: A folder has 0 replicas.
    replicas: int
    user: str
    group: str
    #: The size is in bytes.
    size: int
    #: The time is naive, and local.
    modified: datetime
    path: str

    @property
    def is_dir(self) -> bool:
        """Whether this is a folder."""
        return self.permissions.startswith("d")


def mode_of(file: File) -> int:
    """Return a file's permissions as a number for ``chmod``."""
    return int("".join("0" if each in "-ST" else "1" for each in file.permissions[1:10]), 2)


class Store(ABC):
    """Reaches one file system. Missing paths are omitted, and failures raise `HdpError`."""

    @abstractmethod
    def glob(self, patterns: Sequence[str]) -> list[File]:
        """Return the files and folders that match."""

    @abstractmethod
    def walk(self, patterns: Sequence[str], visible_only: bool = False) -> list[File]:
        """Return the files that match, and everything below the folders that match.

        With `visible_only`, a store may skip the contents of hidden folders.
        """

    @abstractmethod
    def read(self, files: Sequence[File]) -> Generator[Any, None, None]:
        """Yield a binary stream for each file, which is good until the next one is asked for."""

    @abstractmethod
    def put(self, local: Path, path: str) -> None:
        """Copy a file or folder to a new name in an existing folder."""

    @abstractmethod
    def mkdir(self, path: str, private: bool = False) -> None:
        """Make a folder and its parents. A private one is new, and for its owner alone."""

    @abstractmethod
    def rename(self, source: str, target: str) -> None:
        """Rename a file or folder. Raise `OutputExistsError` if the target exists."""

    @abstractmethod
    def remove(self, paths: Sequence[str], trash: bool = False) -> None:
        """Remove recursively what exists, to the site's trash if asked and if there is one."""

    @abstractmethod
    def lines_of(self, pattern: str) -> Generator[bytes, None, None]:
        """Yield the lines of all the small files that match. Each must end with a line break."""

    @abstractmethod
    def move_into(self, paths: Sequence[str], folder: str) -> None:
        """Move paths into an existing `folder`, where their names are free."""

    def stat(self, path: str) -> File | None:
        return next(iter(self.glob([globs.escape(path)])), None)

    def read_bytes(self, file: File) -> bytes:
        with closing(self.read([file])) as streams:
            return b"".join(stream.read() for stream in streams)

    def put_bytes(self, content: bytes, path: str) -> None:
        """Make a small file under a new name in an existing folder."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "content").write_bytes(content)
            self.put(Path(folder, "content"), path)

    def publish(self, staging: str, target: str) -> None:
        """Rename something whose name is unique, while others may be racing for the target."""
        self.rename(staging, target)

    def copy_access(self, model: File, path: str) -> None:
        """Give `path` the permissions of `model`, where the store has any."""
        return

    def make_parents(self, path: str) -> None:
        self.mkdir(parent(path))

    def remove_if_empty(self, folder: str) -> None:
        """Remove a folder if it is empty. Only object stores need this."""
        raise NotImplementedError

    def replace(self, source: str, target: str) -> None:
        """Rename a file over another, in one step if the store can."""
        self.remove([target], trash=True)
        self.rename(source, target)

    def milliseconds(self, files: Sequence[File]) -> list[int]:
        """Return when each file was modified, in milliseconds since the epoch."""
        return [round(file.modified.timestamp() * 1000) for file in files]

    def has_rename(self, path: str) -> bool:
        return not is_object_store(path)

    def can_seek(self, path: str) -> bool:
        """Return whether a few bytes from anywhere in the file are cheap to read."""
        return False

    def identity(self, path: str) -> object:
        """Return a value that changes when another file takes this name, or None if unknown."""
        return None

    def is_link(self, path: str) -> bool:
        return False

    def resolve_links(self, path: str) -> str:
        return path


class DirectStore(Store):
    """Matches globs and walks trees in Python, for a file system whose calls are cheap."""

    #: Up to this many independent requests are made at the same time.
    at_once = REQUESTS_AT_ONCE

    @abstractmethod
    def stat(self, path: str) -> File | None: ...

    @abstractmethod
    def children(self, folder: str, matches: Callable[[str], object] = bool) -> list[File]:
        """Return the entries of a folder whose names `matches` accepts."""

    @abstractmethod
    def open_sized(self, path: str, size: int) -> BinaryIO:
        """Open a file of known size, as a stream that can seek."""

    def create(self, path: str) -> AbstractContextManager[BinaryIO]:
        """Open a new file, for `put`."""
        raise NotImplementedError

    def may_list(self, path: str) -> bool:
        """Return whether `children` can be asked about a path."""
        return bool((file := self.stat(path)) and file.is_dir)

    def leads_back(self, folder: str) -> bool:
        """Return whether `folder` links to one of its parents, so that a walk would never end."""
        return False

    def can_seek(self, path: str) -> bool:
        return True

    def glob(self, patterns: Sequence[str]) -> list[File]:
        found: dict[str, File] = {}
        level = [
            (globs.split_origin(pattern)[0] + "/", names)
            for pattern in patterns
            for names in globs.alternatives(pattern)
        ]
        while level:
            steps, level = side_by_side(self._step, level, self.at_once), []
            for files, names in steps:
                if names:
                    level += [(file.path, names) for file in files if file.is_dir]
                else:
                    found.update((file.path, file) for file in files)
        return list(found.values())

    def _step(self, place: tuple[str, list[globs.Name]]) -> tuple[list[File], list[globs.Name]]:
        """Follow a glob's names through the next wildcard. Return its matches, and the rest."""
        path, names = place
        while names and names[0].literal is not None:
            path, names = child(path, names[0].literal), names[1:]
        if not names:
            return list(filter(None, [self.stat(path)])), []
        return self.children(path, names[0].matches) if self.may_list(path) else [], names[1:]

    def walk(self, patterns: Sequence[str], visible_only: bool = False) -> list[File]:
        level = self.glob(patterns)
        found = {file.path: file for file in level if not file.is_dir}
        while level:
            folders = [
                file.path
                for file in level
                if file.is_dir
                and not (visible_only and globs.is_hidden(base_name(file.path)))
                and not (file.path in found and self.leads_back(file.path))
            ]
            level = list(chain.from_iterable(side_by_side(self.children, folders, self.at_once)))
            found.update((file.path, file) for file in level)
        return list(found.values())

    def lines_of(self, pattern: str) -> Generator[bytes, None, None]:
        files = sorted(self.glob([pattern]), key=lambda file: file.path)
        for start in range(0, len(files), _FILES_IN_MEMORY):
            some = files[start : start + _FILES_IN_MEMORY]
            for content in side_by_side(self.read_bytes, some, self.at_once):
                yield from content.splitlines(True)

    def move_into(self, paths: Sequence[str], folder: str) -> None:
        def move(path: str) -> None:
            self.rename(path, child(folder, base_name(path)))

        side_by_side(move, paths, self.at_once)

    def read(self, files: Sequence[File]) -> Generator[Any, None, None]:
        for file in files:
            with self.open_sized(file.path, file.size) as stream:
                yield stream

    def put(self, local: Path, path: str) -> None:
        leaves = list(leaves_of(local, path))
        files = [(source, target) for source, target in leaves if not source.is_dir()]
        if local.is_dir():
            empty = {target for _, target in leaves}.difference(target for _, target in files)
            folders = empty.union(parent(target) for _, target in files)
            side_by_side(self.mkdir, sorted(folders), self.at_once)
        side_by_side(self._put_file, files, self.at_once)

    def _put_file(self, pair: tuple[Path, str]) -> None:
        with pair[0].open("rb") as source, self.create(pair[1]) as target:
            shutil.copyfileobj(source, target, 2**20)


def leaves_of(local: Path, path: str) -> Iterator[tuple[Path, str]]:
    """Yield the files and the empty folders in `local`, each with its new path."""
    entries = list(local.iterdir()) if local.is_dir() else []
    if not entries:
        yield local, path
    for entry in entries:
        yield from leaves_of(entry, child(path, entry.name))
