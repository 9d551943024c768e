"""The file systems that need no JVM: the disk, object stores and HDFS. Tasks use them too."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.paths import LOCAL
from hdpmanager.fs.store import DirectStore
from hdpmanager.globs import split_origin
from hdpmanager.records.libraries import Library
from hdpmanager.records.splits import Piece

HDFS_NATIVE = Library("hdfs_native", "hdfs")
_LIBRARIES = {
    **dict.fromkeys(["s3", "s3a"], Library("s3fs", "s3")),
    **dict.fromkeys(["gs", "gcs"], Library("gcsfs", "gcs")),
    **dict.fromkeys(["abfs", "abfss", "az"], Library("adlfs", "azure")),
    "hdfs": HDFS_NATIVE,
}
#: hdfs-native needs the properties that start like this, and none of them that holds a secret.
_FOR_HDFS = re.compile(
    r"(dfs|fs\.(trash|permissions)|hadoop\.(rpc|security))\.(?!.*(password|secret))"
)


def check_origin(origin: str, engine: str = "the local engine") -> None:
    library = _LIBRARIES.get(origin.partition(":")[0])
    hadoop = "HadoopManager(hadoop_home=...), or --hadoop on the command line"
    if not library:
        raise InvalidJobError(f"{engine} cannot reach {origin}. Use {hadoop}.")
    if not library.is_installed:
        raise InvalidJobError(
            f"{engine} needs {library.module} for {origin}: {library.how_to_install}. "
            f"Or use {hadoop}."
        )
    if origin.endswith("//"):
        raise InvalidJobError(f"on {engine}, {origin} needs a host or a bucket after it")


class Stores:
    """Connects to each file system on first use, and anew in each task.

    If this object has `storage_options`, it holds credentials, and goes to tasks only by a pipe.
    """

    def __init__(
        self,
        storage_options: Mapping[str, Any],
        site: Mapping[str, str] | None = None,
        default: str = LOCAL,
    ) -> None:
        """`site` stands for Hadoop's site files, and a path with no scheme is on `default`."""
        self._options, self._default = storage_options, default
        self._site = site and {name: site[name] for name in filter(_FOR_HDFS.match, site)}
        self._stores: dict[str, DirectStore] = {LOCAL: DiskStore()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Stores, (self._options, self._site, self._default)

    def of(self, origin: str) -> DirectStore:
        return self._stores.get(origin) or self._stores.setdefault(origin, self._connect(origin))

    def holding(self, path: str) -> DirectStore:
        return self.of(split_origin(path)[0] or self._default)

    def open_piece(self, piece: Piece) -> BinaryIO:
        if self._default == LOCAL and not split_origin(piece.path)[0]:
            return open(piece.path, "rb")
        return self.holding(piece.path).open_sized(piece.path, piece.file_size)

    def put_folder(self, local: str, folder: str) -> None:
        """Copy a local folder's files into a folder on HDFS, which may exist."""
        self.holding(folder).put(Path(local), folder)

    def _connect(self, origin: str) -> DirectStore:
        library = _LIBRARIES[origin.partition(":")[0]]
        library.load()
        if library.extra == "hdfs":
            from hdpmanager.fs.native import NativeStore

            return NativeStore(origin, _site(origin) if self._site is None else self._site)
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
