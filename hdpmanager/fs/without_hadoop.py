"""The file systems of the local engine: the disk, object stores and HDFS."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.paths import LOCAL
from hdpmanager.fs.store import DirectStore
from hdpmanager.globs import split_origin
from hdpmanager.records.libraries import Library
from hdpmanager.records.splits import Piece

_LIBRARIES = {
    **dict.fromkeys(["s3", "s3a"], Library("s3fs", "s3")),
    **dict.fromkeys(["gs", "gcs"], Library("gcsfs", "gcs")),
    **dict.fromkeys(["abfs", "abfss", "az"], Library("adlfs", "azure")),
    "hdfs": Library("hdfs_native", "hdfs"),
}


def check_origin(origin: str) -> None:
    library = _LIBRARIES.get(origin.partition(":")[0])
    hadoop = "HadoopManager(hadoop_home=...), or --hadoop on the command line"
    if not library:
        raise InvalidJobError(f"the local engine cannot reach {origin}. Use {hadoop}.")
    if not library.is_installed:
        raise InvalidJobError(
            f"the local engine needs {library.module} for {origin}: {library.how_to_install}. "
            f"Or use {hadoop}."
        )
    if origin.endswith("//"):
        raise InvalidJobError(f"on the local engine, {origin} needs a host or a bucket after it")


class Stores:
    """Connects to each file system on first use, and anew in each task.

    This object holds credentials, so it goes to tasks only through a pipe.
    """

    def __init__(self, storage_options: Mapping[str, Any]) -> None:
        self._options = storage_options
        self._stores: dict[str, DirectStore] = {LOCAL: DiskStore()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Stores, (self._options,)

    def of(self, origin: str) -> DirectStore:
        return self._stores.get(origin) or self._stores.setdefault(origin, self._connect(origin))

    def open_piece(self, piece: Piece) -> AbstractContextManager[BinaryIO]:
        if not (origin := split_origin(piece.path)[0]):
            return open(piece.path, "rb")
        stream: BinaryIO = self.of(origin).open_sized(piece.path, piece.file_size)
        return stream

    def _connect(self, origin: str) -> DirectStore:
        library = _LIBRARIES[origin.partition(":")[0]]
        library.load()
        if library.extra == "hdfs":
            from hdpmanager.fs.native import NativeStore

            return NativeStore(origin, _site(origin))
        from hdpmanager.fs.objects import ObjectStore

        for_all = {name: value for name, value in self._options.items() if name not in _LIBRARIES}
        own = [each for name, each in self._options.items() if _LIBRARIES.get(name) == library]
        return ObjectStore(origin, {**for_all, **next(iter(own), {})})


def _site(origin: str) -> dict[str, str]:
    from hdpmanager.fs.site_files import UMASK, read_site

    home = os.environ.get("HADOOP_HOME")
    folder = os.environ.get("HADOOP_CONF_DIR") or (home and os.path.join(home, "etc/hadoop"))
    site = read_site(Path(folder)) if folder else {}
    if site is None and ":" not in origin.removeprefix("hdfs:"):
        raise InvalidJobError(
            f"only Hadoop can read the site files in {folder}, which may say what {origin} is. "
            "Give the NameNode's host and port, or run on Hadoop."
        )
    # With no Hadoop to ask, take the most careful view.
    return {UMASK: "077", "fs.trash.interval": "1"} if site is None else site
