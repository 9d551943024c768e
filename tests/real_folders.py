"""A stand-in for the drivers of Azure and GCS, on a store with a hierarchical namespace.

Folders are real there, and outlive their files. As in the drivers, Azure removes an empty one with
`rm_file` and GCS with `rmdir`, and Azure quotes an ETag in `info` but not in `ls`.
"""

import os
import shutil
from datetime import datetime
from pathlib import Path

from fsspec import AbstractFileSystem


class RealFolders(AbstractFileSystem):
    def __init__(self, root, **options):
        super().__init__(**options)
        self._root = Path(root)

    def _entry(self, key, quote=""):
        try:
            status = (self._root / key).stat()
        except NotADirectoryError:
            raise FileNotFoundError(key) from None
        is_dir = (self._root / key).is_dir()
        return {
            "name": key,
            "type": "directory" if is_dir else "file",
            "size": 0 if is_dir else status.st_size,
            "last_modified": datetime.fromtimestamp(status.st_mtime),
            "etag": f"{quote}{status.st_mtime_ns}{quote}",
        }

    def info(self, path, **_):
        return self._entry(path, quote='"')

    def ls(self, path, detail=True, **_):
        if self._entry(path)["type"] == "file":
            return [self._entry(path)]
        return [self._entry(f"{path}/{name}") for name in os.listdir(self._root / path)]

    def _open(self, path, mode="rb", **_):
        if "w" in mode:
            (self._root / path).parent.mkdir(parents=True, exist_ok=True)
        return (self._root / path).open(mode)

    def cat_file(self, path, start=None, end=None):
        return (self._root / path).read_bytes()[start:end]

    def cp_file(self, source, target):
        with self._open(source) as old, self._open(target, "wb") as new:
            shutil.copyfileobj(old, new)


class Azure(RealFolders):
    protocol = "abfs"

    def rm_file(self, path):
        (os.rmdir if (self._root / path).is_dir() else os.unlink)(self._root / path)


class Gcs(RealFolders):
    protocol = "gs"

    def rm_file(self, path):
        os.unlink(self._root / path)

    def rmdir(self, path):
        os.rmdir(self._root / path)
