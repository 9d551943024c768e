"""HDFS through hdfs-native, which starts no JVM."""

from __future__ import annotations

import os
import re
import socket
import stat
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast

import hdfs_native

from hdpmanager.errors import HadoopFileNotFoundError
from hdpmanager.fs.native_calls import CannotServe, call
from hdpmanager.fs.paths import base_name, parent
from hdpmanager.fs.ranges import open_by_ranges
from hdpmanager.fs.site_files import UMASK
from hdpmanager.fs.store import DirectStore, File, Store, mode_of
from hdpmanager.globs import split_origin
from hdpmanager.records.streams import Written

T = TypeVar("T")

_DEFAULT_PORT = 8020
#: A call may take this long. While a pair of NameNodes fails over, neither answers.
_SECONDS, _SECONDS_FOR_A_PAIR = 30, 300
_TOKENS_BY_NUMBER = "hadoop.security.token.service.use_ip"


class NativeStore(DirectStore):
    def __init__(self, origin: str, site: Mapping[str, str], shell: Store | None = None) -> None:
        """Connect, or raise `CannotServe`. `shell` takes the files that hdfs-native cannot."""
        address = origin.removeprefix("hdfs://")
        is_pair = f"dfs.ha.namenodes.{address}" in site
        self._url = origin if is_pair else _with_port(address, site)
        self._seconds = _SECONDS_FOR_A_PAIR if is_pair else _SECONDS
        self._shell = shell
        self._has_refused_a_file = False
        self._client_wants_trash = site.get("fs.trash.interval", "0").strip("0.") != ""
        if not re.fullmatch("[0-7]+", umask := site.get(UMASK, "022")):
            raise CannotServe(f"cannot reach {origin}: {UMASK} is not in octal")
        self._allowed = ~int(umask, 8)
        # By default, hdfs-native would retry a lone, dead NameNode for minutes.
        config = dict(site) if is_pair else {"dfs.client.failover.max.attempts": "4", **site}
        self._client = self._call("connect", lambda: hdfs_native.Client(self._url, config))
        self._call("look at /", self._client.get_file_info, "/")

    def stat(self, path: str) -> File | None:
        origin, bare = split_origin(path)
        with suppress(HadoopFileNotFoundError):
            return _file(origin, self._call(f"look at {path}", self._client.get_file_info, bare))
        return None

    def children(self, folder: str, matches: Callable[[str], object] = bool) -> list[File]:
        origin, bare = split_origin(folder)
        listing = self._call(f"list {folder}", self._client.list_status, bare)
        files: list[File] = []
        while page := self._call(f"list {folder}", lambda: list(islice(listing, 1000))):
            files += (_file(origin, status) for status in page)
        return [file for file in files if matches(base_name(file.path))]

    def open_sized(self, path: str, size: int) -> BinaryIO:
        action = f"read {path}"
        reader = self._call(action, self._client.read, split_origin(path)[1])
        fetch = partial(self._call, action, reader.read_range)
        return open_by_ranges(lambda at, end: fetch(at, end - at), reader.size)

    @contextmanager
    def create(self, path: str) -> Iterator[BinaryIO]:
        action, mode = f"write {path}", 0o666 & self._allowed
        options = hdfs_native.WriteOptions(permission=mode)
        writer = self._call(action, self._client.create, split_origin(path)[1], options)
        yield cast(BinaryIO, Written(partial(self._call, action, writer.write)))
        self._call(action, writer.close)

    def can_seek(self, path: str) -> bool:
        return not self._has_refused_a_file

    def read(self, files: Sequence[File]) -> Generator[Any, None, None]:
        for index in range(len(files)):
            try:
                yield from super().read(files[index : index + 1])
            except CannotServe:  # This happens in an encryption zone, for example.
                if not self._shell:
                    raise
                self._has_refused_a_file = True
                yield from self._shell.read(files[index:])
                return

    def put(self, local: Path, path: str) -> None:
        try:
            super().put(local, path)
        except CannotServe:
            if not self._shell:
                raise
            self.remove([path])
            self._shell.put(local, path)

    def mkdir(self, path: str, private: bool = False) -> None:
        if private:
            self.mkdir(parent(path))
        mode, bare = 0o700 if private else 0o777 & self._allowed, split_origin(path)[1]
        self._call(f"make the folder {path}", self._client.mkdirs, bare, mode, True)

    def copy_access(self, model: File, path: str) -> None:
        bare = split_origin(path)[1]
        self._call(f"set the mode of {path}", self._client.set_permission, bare, mode_of(model))

    def rename(self, source: str, target: str) -> None:
        bare = (split_origin(source)[1], split_origin(target)[1])
        self._call(f"rename {source} to {target}", self._client.rename, *bare)

    def replace(self, source: str, target: str) -> None:
        bare = (split_origin(source)[1], split_origin(target)[1])
        self._call(f"rename {source} to {target}", self._client.rename, *bare, True)

    def remove(self, paths: Sequence[str], trash: bool = False) -> None:
        for path in paths:
            try:
                self._call(f"remove {path}", self._remove, split_origin(path)[1], trash)
            except HadoopFileNotFoundError:
                pass
            except CannotServe:
                if not self._shell:
                    raise
                self._shell.remove([path], trash)

    def _remove(self, path: str, trash: bool) -> None:
        try:
            if trash and self._client.trash(path):
                return
        # The NameNode has no trash, but the client's site files may ask for one.
        except hdfs_native.TrashNotEnabledError:
            if self._client_wants_trash:
                raise NotImplementedError("only hadoop fs can use this site's trash") from None
        self._client.delete(path, True)

    def _call(self, action: str, function: Callable[..., T], *arguments: Any) -> T:
        return call(f"{action} on {self._url}", self._seconds, function, *arguments)


def _with_port(address: str, site: Mapping[str, str]) -> str:
    """Return a lone NameNode's URL. hdfs-native takes a host without a port for a name service."""
    host, _, port = address.partition(":")
    # A token names its NameNode by number, and hdfs-native finds it only under the same spelling.
    if "HADOOP_TOKEN_FILE_LOCATION" in os.environ and site.get(_TOKENS_BY_NUMBER) != "false":
        with suppress(OSError):
            host = socket.gethostbyname(host)
    return f"hdfs://{host}:{port or _DEFAULT_PORT}"


def _file(origin: str, status: Any) -> File:
    kind = stat.S_IFDIR if status.isdir else stat.S_IFREG
    return File(
        stat.filemode(kind | status.permission & 0o7777),
        0 if status.isdir else status.replication or 0,
        status.owner,
        status.group,
        status.length,
        datetime.fromtimestamp(status.modification_time / 1000),
        origin + status.path,
    )
