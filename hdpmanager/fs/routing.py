"""One store made of several: each path goes to the best one for its file system."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from hdpmanager.fs.store import File, Store
from hdpmanager.globs import split_origin


class RoutingStore(Store):
    def __init__(self, store_of: Callable[[str], Store], default: str) -> None:
        """Send each path to the store that `store_of` returns for the path's file system.

        A path that names no file system is taken to be on the file system `default`.
        """
        self._store_of = store_of
        self._default = default

    def _origin(self, path: str) -> str:
        return split_origin(path)[0] or self._default

    def has_rename(self, path: str) -> bool:
        return super().has_rename(self._origin(path))

    def _for(self, path: str) -> Store:
        return self._store_of(self._origin(path))

    def _sorted_out(self, paths: Sequence[str]) -> list[tuple[Store, list[str]]]:
        shares: dict[Store, list[str]] = {}
        for path in paths:
            shares.setdefault(self._for(path), []).append(path)
        return list(shares.items())

    def glob(self, patterns: Sequence[str]) -> list[File]:
        return [file for store, share in self._sorted_out(patterns) for file in store.glob(share)]

    def walk(self, patterns: Sequence[str], visible_only: bool = False) -> list[File]:
        shares = self._sorted_out(patterns)
        return [file for store, share in shares for file in store.walk(share, visible_only)]

    def read(self, files: Sequence[File]) -> Generator[Any, None, None]:
        for store, share in groupby(files, lambda file: self._for(file.path)):
            yield from store.read(list(share))

    def milliseconds(self, files: Sequence[File]) -> list[int]:
        shares = groupby(files, lambda file: self._for(file.path))
        return [time for store, share in shares for time in store.milliseconds(list(share))]

    def lines_of(self, pattern: str) -> Generator[bytes, None, None]:
        return self._for(pattern).lines_of(pattern)

    def can_seek(self, path: str) -> bool:
        return self._for(path).can_seek(path)

    def put(self, local: Path, path: str) -> None:
        self._for(path).put(local, path)

    def mkdir(self, path: str, private: bool = False) -> None:
        self._for(path).mkdir(path, private)

    def copy_access(self, model: File, path: str) -> None:
        self._for(path).copy_access(model, path)

    def make_parents(self, path: str) -> None:
        self._for(path).make_parents(path)

    def identity(self, path: str) -> object:
        return self._for(path).identity(path)

    def is_link(self, path: str) -> bool:
        return self._for(path).is_link(path)

    def resolve_links(self, path: str) -> str:
        return self._for(path).resolve_links(path)

    def move_into(self, paths: Sequence[str], folder: str) -> None:
        self._for(folder).move_into(paths, folder)

    def remove_if_empty(self, folder: str) -> None:
        self._for(folder).remove_if_empty(folder)

    def replace(self, source: str, target: str) -> None:
        self._for(source).replace(source, target)

    def rename(self, source: str, target: str) -> None:
        self._for(source).rename(source, target)

    def publish(self, staging: str, target: str) -> None:
        self._for(staging).publish(staging, target)

    def remove(self, paths: Sequence[str], trash: bool = False) -> None:
        for store, share in self._sorted_out(paths):
            store.remove(share, trash)
