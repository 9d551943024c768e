"""A task's way to the cluster's files, for what Streaming's pipes cannot carry.

It opens a file directly where it can. Hadoop's shell takes over wherever that fails.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Protocol, TypeVar

from hdpmanager import globs
from hdpmanager.errors import HdpError
from hdpmanager.records.splits import Piece
from hdpmanager.records.streams import chunks_of
from hdpmanager.worker.hosts.process import merge_folder

if TYPE_CHECKING:
    from hdpmanager.worker.hosts.streaming.shell import HadoopShell

T = TypeVar("T")

_DISK = "file://"
_FILES_FOR_ONE_CALL = 200


class Stores(Protocol):
    def open_piece(self, piece: Piece) -> BinaryIO: ...

    def put_folder(self, local: str, folder: str) -> None: ...


class Reach(NamedTuple):
    """Holds what the driver tells tasks about the file systems."""

    #: The file system of the paths that name none.
    origin: str = _DISK
    #: The driver's ``hadoop fs`` command. An exported job has no driver, and so has none.
    hadoop_fs: tuple[str, ...] = ()
    #: These reach the file systems in `direct` with no JVM.
    stores: Stores | None = None
    direct: tuple[str, ...] = ()
    #: The distributed cache has put these files into the task's folder. Each name is keyed by URI.
    cached: Mapping[str, str] = {}


class ClusterFiles:
    def __init__(self, reach: Reach, folder: str) -> None:
        self._reach, self._folder = reach, folder
        self._direct = set(reach.direct)
        self._copies = {
            uri: path
            for uri, name in reach.cached.items()
            if os.path.exists(path := os.path.join(folder, name))
        }
        self._copying = Lock()
        self._is_uploading = False
        #: This says why direct access has failed, if it has.
        self.problem = ""

    @cached_property
    def _shell(self) -> HadoopShell:
        from hdpmanager.worker.hosts.streaming.shell import HadoopShell

        return HadoopShell(self._reach.hadoop_fs, self._folder)

    @property
    def shell_calls(self) -> int:
        return self._shell.calls if "_shell" in vars(self) else 0

    def pulse(self) -> float:
        """Return a number that changes while files are on their way."""
        if self._is_uploading:
            return time.monotonic()
        return self._shell.steps if self.shell_calls else 0

    def uri(self, path: str) -> str:
        return path if globs.split_origin(path)[0] else self._reach.origin + path

    def _local_path(self, uri: str) -> str | None:
        origin, path = globs.split_origin(uri)
        return path if origin == _DISK else self._copies.get(uri)

    def needs_shell(self, piece: Piece) -> bool:
        uri = self.uri(piece.path)
        return not (self._local_path(uri) or globs.split_origin(uri)[0] in self._direct)

    def _directly(self, uri: str, action: Callable[[Stores], T]) -> T | None:
        """Return what `action` does, or None if the shell must serve this file system."""
        origin = globs.split_origin(uri)[0]
        if self._reach.stores and origin in self._direct:
            try:
                return action(self._reach.stores)
            except HdpError as error:
                self._direct.discard(origin)
                self.problem = str(error)
        return None

    def open_directly(self, piece: Piece) -> BinaryIO | None:
        uri = self.uri(piece.path)
        if path := self._local_path(uri):
            return open(path, "rb")

        def opened(stores: Stores) -> BinaryIO:
            file = stores.open_piece(piece._replace(path=uri))
            file.read(1)  # Opening asks only the NameNode, and a DataNode may still refuse.
            file.seek(0)
            return file

        return self._directly(uri, opened)

    def open(self, piece: Piece, with_others: Sequence[Piece] = ()) -> BinaryIO:
        """Open a file that can seek. If that takes a copy, one JVM copies the others too."""
        if file := self.open_directly(piece):
            return file
        with self._copying:
            missing = list(filter(self.needs_shell, dict.fromkeys([piece, *with_others])))
            for stream, each in self.streams(missing):
                path = f"{self._folder}/_hdpmanager_{os.urandom(6).hex()}"
                with open(path, "xb") as copy:
                    copy.writelines(chunks_of(stream.read))
                self._copies[self.uri(each.path)] = path
        return open(self._copies[self.uri(piece.path)], "rb")

    def streams(self, pieces: Sequence[Piece]) -> Iterator[tuple[BinaryIO, Piece]]:
        """Yield a stream of each piece's whole file, through the shell."""
        for start in range(0, len(pieces), _FILES_FOR_ONE_CALL):
            some = pieces[start : start + _FILES_FOR_ONE_CALL]
            yield from zip(self._shell.read([(self.uri(p.path), p.file_size) for p in some]), some)

    def top_of(self, uri: str) -> AbstractContextManager[BinaryIO]:
        return self.open_directly(Piece.whole(0, uri, 0)) or self._shell.top_of(uri)

    def ending(self, uri: str, size: int) -> bytes:
        """Return a file's last bytes. `size` is at most a kilobyte."""
        if not (file := self.open_directly(Piece.whole(0, uri, 0))):
            return self._shell.tail(uri)[-size:]
        with file:
            file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
            return file.read(size)

    def publish(self, folder: str, target: str) -> None:
        """Copy a local folder's files into a folder on the cluster, which may exist."""

        def put(stores: Stores) -> bool:
            stores.put_folder(folder, target)
            return True

        self._is_uploading = True  # Each request has its own deadline, so this cannot hide a hang.
        if path := self._local_path(target):
            merge_folder(folder, path)
        elif not self._directly(target, put):
            self._shell.put_folder(folder, target)
