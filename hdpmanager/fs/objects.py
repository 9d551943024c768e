"""S3 and other object stores, through fsspec.

Some of fsspec's calls expand globs. They are avoided, since a name may hold ``*`` or ``[``.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import fsspec

from hdpmanager.errors import (
    HadoopFileNotFoundError,
    HadoopRunException,
    HdpError,
    OutputExistsError,
)
from hdpmanager.fs.paths import base_name, child
from hdpmanager.fs.ranges import open_by_ranges
from hdpmanager.fs.side_by_side import side_by_side
from hdpmanager.fs.store import DirectStore, File, leaves_of
from hdpmanager.records.lines import MB

#: An empty folder exists only as an object of this name inside it. Listings leave it out.
_PLACEHOLDER = ".hdpmanager-folder"
_LARGE_FILES_AT_ONCE = 3
_SMALL_FILE_BYTES = 2 * MB
#: These are S3's limits for an upload in blocks.
_LEAST_BLOCK_MB, _MOST_BLOCKS = 5, 10_000
_SAME_SCHEMES = {"s3a": "s3", "gcs": "gs", "abfss": "abfs", "az": "abfs"}
# S3, GCS and Azure each have their own name for an object's time and version.
_TIMES = ("LastModified", "mtime", "last_modified")
_VERSIONS = ("ETag", "generation", "etag")


class ObjectStore(DirectStore):
    def __init__(self, origin: str, options: Mapping[str, Any]) -> None:
        self._origin = origin
        #: This holds the version that each object had when it was last listed.
        self._versions: dict[str, object] = {}
        uncached = {"use_listings_cache": False, "skip_instance_cache": True}
        with _errors(f"reach {origin}"):
            self._fs, bucket = fsspec.core.url_to_fs(origin, **{**options, **uncached})
        self._bucket: str = bucket.rstrip("/")

    def _key(self, path: str) -> str:
        return _literal(self._bucket + path.removeprefix(self._origin).removesuffix("/"))

    def _file(self, path: str, info: dict[str, Any]) -> File:
        is_dir = info["type"] == "directory"
        version = next(filter(None, map(info.get, _VERSIONS)), None)
        # Before 2026.5, adlfs quotes an ETag in `info`, but not in `ls`.
        self._versions[path] = version and str(version).strip('"')
        time = next(filter(None, map(info.get, _TIMES)), None)
        modified = datetime.fromtimestamp(time.timestamp() if isinstance(time, datetime) else 0)
        if is_dir:
            return File("drwxrwxrwx", 0, "-", "-", 0, modified, path)
        return File("-rw-rw-rw-", 1, "-", "-", int(info["size"]), modified, path)

    def stat(self, path: str) -> File | None:
        with _errors(f"look at {path}"), suppress(FileNotFoundError):
            file = self._file(path, self._fs.info(self._key(path)))
            if file.is_dir or file.size or not self.children(path):
                return file
            # Some programs mark a folder by an empty object of the same name.
            return self._file(path, {"type": "directory"})
        return None

    def may_list(self, path: str) -> bool:
        """Return True without a request, since listing a file or a missing path is harmless."""
        return True

    def children(self, folder: str, matches: Callable[[str], object] = bool) -> list[File]:
        infos, prefix = [], self._key(folder) + "/"
        with _errors(f"list {folder}"), suppress(FileNotFoundError):
            infos = self._fs.ls(self._key(folder), detail=True)
        files: dict[str, File] = {}
        for info in sorted(infos, key=lambda info: info["type"] == "directory"):
            name, is_dir = (
                info["name"].removeprefix(prefix).rstrip("/"),
                info["type"] == "directory",
            )
            if not info["name"].startswith(prefix) or name == _PLACEHOLDER:
                continue
            if (not name and (is_dir or info["size"])) or (name in files and files[name].size):
                raise HadoopRunException(
                    f"{child(folder, name)}/ cannot be read as a folder, as an object has that "
                    "name too, or has two slashes in a row. Rename that object with another tool."
                )
            if name and matches(name):
                files[name] = self._file(_literal(child(folder, name)), info)
        return list(files.values())

    def read(self, files: Sequence[File]) -> Generator[Any, None, None]:
        for file in files:
            version = self.identity(file.path)
            with self.open_sized(file.path, file.size) as stream:
                yield stream
            if not self.stat(file.path) or version not in (None, self.identity(file.path)):
                raise HadoopRunException(f"{file.path} was replaced while it was read")

    def resolve_links(self, path: str) -> str:
        scheme, rest = path.split(":", 1)
        return f"{_SAME_SCHEMES.get(scheme, scheme)}:{rest}"

    def identity(self, path: str) -> object:
        return self._versions.get(path)

    def open_sized(self, path: str, size: int) -> BinaryIO:
        def fetch(start: int, end: int) -> bytes:
            with _errors(f"read {path}"):
                data: bytes = self._fs.cat_file(self._key(path), start=start, end=end)
            if len(data) != end - start:
                raise HadoopRunException(f"{path} was replaced while it was read")
            return data

        return open_by_ranges(fetch, size)

    def put(self, local: Path, path: str) -> None:
        leaves = list(leaves_of(local, path))
        with _errors(f"copy {local} to {path}"):
            large = [pair for pair in leaves if pair[0].stat().st_size > _SMALL_FILE_BYTES]
            side_by_side(self._put_small, set(leaves).difference(large))
            side_by_side(self._put_large, large, _LARGE_FILES_AT_ONCE)

    def _put_small(self, pair: tuple[Path, str]) -> None:
        if pair[0].is_dir():
            self.mkdir(pair[1])
        else:
            self._fs.put_file(str(pair[0]), self._key(pair[1]))

    def _put_large(self, pair: tuple[Path, str]) -> None:
        """Upload a file in blocks. fsspec's `put_file` holds hundreds of megabytes at once."""
        local, path = pair
        # GCS wants blocks in multiples of 256 KB, which any whole number of megabytes is.
        block_size = MB * max(_LEAST_BLOCK_MB, local.stat().st_size // (_MOST_BLOCKS * MB) + 1)
        with local.open("rb") as source, self._fs.open(self._key(path), "wb", block_size) as target:
            shutil.copyfileobj(source, target, MB)

    def mkdir(self, path: str, private: bool = False) -> None:
        if not self.stat(path):
            with _errors(f"make the folder {path}"):
                self._fs.pipe_file(self._key(child(path, _PLACEHOLDER)), b"")

    def make_parents(self, path: str) -> None:
        """Do nothing, since an object's name implies its folders."""

    def rename(self, source: str, target: str) -> None:
        if self.stat(target):
            raise OutputExistsError(f"{target} already exists")
        self.replace(source, target)

    def replace(self, source: str, target: str) -> None:
        self._move({source: target})

    def move_into(self, paths: Sequence[str], folder: str) -> None:
        self._move({path: child(folder, base_name(path)) for path in paths})

    def _move(self, targets: Mapping[str, str]) -> None:
        """Copy each source to its target, and delete the sources only when all are copied."""
        with _errors(f"move {min(targets, default='')}"):
            copies = {
                key: self._key(targets[source]) + key.removeprefix(self._key(source))
                for source, keys in zip(targets, side_by_side(self._keys, targets))
                for key in keys
            }
            if targets and not copies:
                raise FileNotFoundError
            # Other tools mark a folder by an empty object whose name ends in a slash.
            wanted = [key for key in copies if not key.endswith("/")]
            side_by_side(lambda key: self._fs.cp_file(key, copies[key]), wanted)
            side_by_side(self._fs.rm_file, copies)
            side_by_side(
                self._remove_real_folders,
                [each for each in targets if self._key(each) not in copies],
            )

    def remove(self, paths: Sequence[str], trash: bool = False) -> None:
        with _errors(f"remove {min(paths, default='')}"), suppress(FileNotFoundError):
            keys = {key for keys in side_by_side(self._keys, paths) for key in keys}
            side_by_side(self._fs.rm_file, keys)
            side_by_side(self._remove_real_folders, [p for p in paths if self._key(p) not in keys])

    def remove_if_empty(self, folder: str) -> None:
        own = {f"{self._key(folder)}/{name}" for name in ("", _PLACEHOLDER)}
        with _errors(f"remove {folder}"):
            side_by_side(self._fs.rm_file, own.intersection(self._keys(folder)))
            self._remove_real_folders(folder)

    def _remove_real_folders(self, path: str) -> bool:
        """Remove the empty folders at and below `path`, and return whether nothing is left there.

        With a hierarchical namespace, Azure and GCS have folders that outlive their files.
        """
        scheme = self.resolve_links(path).partition(":")[0]
        if scheme == "s3" or self._key(path) == self._bucket:
            return False
        is_gone = [
            each.is_dir and self._remove_real_folders(each.path) for each in self.children(path)
        ]
        if all(is_gone):
            with suppress(FileNotFoundError):
                (self._fs.rmdir if scheme == "gs" else self._fs.rm_file)(self._key(path))
        return all(is_gone)

    def _keys(self, path: str) -> list[str]:
        """Return the key of the object at `path`, or the keys of all objects below it."""
        key = self._key(path)
        found = self._fs.find(key)
        return [_literal(each) for each in found if each == key or each.startswith(key + "/")]


def _literal(name: str) -> str:
    """Refuse a name with ``?versionId=``, which s3fs would cut off and so use another object."""
    if "?versionId=" in name:
        raise HadoopRunException(
            f"cannot use {name}. Versions of an object are not read, and no name may hold "
            "?versionId=. Copy it to a plain name with another tool."
        )
    return name


@contextmanager
def _errors(action: str) -> Iterator[None]:
    try:
        yield
    except HdpError:
        raise
    except FileNotFoundError:
        raise HadoopFileNotFoundError(f"cannot {action}: no such file, folder or bucket") from None
    except Exception as error:  # Each store's library has errors of its own.
        raise HadoopRunException(
            f"cannot {action}: {type(error).__name__}: {error}. Check the credentials and the "
            "endpoint, in the environment or in storage_options."
        ) from None
