"""What a file system must do. Paths are absolute, and literal unless they are called patterns."""

from __future__ import annotations

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from hdpmanager import globs
from hdpmanager.fs.paths import base_name, child, is_object_store, parent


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

    def move_into(self, paths: Sequence[str], folder: str) -> None:
        """Move paths into an existing `folder`, where their names are free."""
        for path in paths:
            self.rename(path, child(folder, base_name(path)))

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

    def endings(self, files: Sequence[File], size: int) -> list[bytes]:
        """Return the last `size` bytes of each file. `size` is at most a kilobyte."""
        endings: list[bytes] = []
        for stream in self.read(files):
            if stream.seekable():
                stream.seek(max(0, files[len(endings)].size - size))
            ending = b""
            while data := stream.read(2**20):
                ending = (ending + data)[-size:]
            endings.append(ending)
        return endings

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

    @abstractmethod
    def stat(self, path: str) -> File | None: ...

    @abstractmethod
    def children(self, folder: str, matches: Callable[[str], object] = bool) -> list[File]:
        """Return the entries of a folder whose names `matches` accepts."""

    def open(self, path: str, mode: str) -> Any:
        """Open a file to read ("rb") or a new one to write ("xb"), for `open_sized` and `put`."""
        raise NotImplementedError

    def open_sized(self, path: str, size: int) -> Any:
        """Open a file of known size for reading."""
        return self.open(path, "rb")

    def may_list(self, path: str) -> bool:
        """Return whether `children` can be asked about a path."""
        return bool((file := self.stat(path)) and file.is_dir)

    def leads_back(self, folder: str) -> bool:
        """Return whether `folder` links to one of its parents, so that a walk would never end."""
        return False

    def can_seek(self, path: str) -> bool:
        return True

    def glob(self, patterns: Sequence[str]) -> list[File]:
        found = {
            file.path: file
            for pattern in patterns
            for names in globs.alternatives(pattern)
            for file in self._matches(globs.split_origin(pattern)[0] + "/", names)
        }
        return list(found.values())

    def _matches(self, path: str, names: list[globs.Name]) -> Iterator[File]:
        while names and names[0].literal is not None:
            path, names = child(path, names[0].literal), names[1:]
        if not names:
            yield from filter(None, [self.stat(path)])
        elif self.may_list(path):
            for each in self.children(path, names[0].matches):
                yield from self._matches(each.path, names[1:]) if names[1:] else [each]

    def walk(self, patterns: Sequence[str], visible_only: bool = False) -> list[File]:
        waiting = self.glob(patterns)
        found = {file.path: file for file in waiting if not file.is_dir}
        while waiting:
            file = waiting.pop()
            is_passed_over = visible_only and globs.is_hidden(base_name(file.path))
            if (
                file.is_dir
                and not is_passed_over
                and not (file.path in found and self.leads_back(file.path))
            ):
                children = self.children(file.path)
                found.update((each.path, each) for each in children)
                waiting += children
        return list(found.values())

    def read(self, files: Sequence[File]) -> Generator[Any, None, None]:
        for file in files:
            with self.open_sized(file.path, file.size) as stream:
                yield stream

    def put(self, local: Path, path: str) -> None:
        if local.is_dir():
            entries = [entry for entry in local.iterdir() if str(entry) != path]
            self.mkdir(path)
            for entry in entries:
                self.put(entry, child(path, entry.name))
        else:
            with local.open("rb") as source, self.open(path, "xb") as target:
                shutil.copyfileobj(source, target, 2**20)
