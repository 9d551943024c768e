"""The marker that shows a folder in an object store to be incomplete."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache

from hdpmanager.errors import HadoopRunException, HdpError
from hdpmanager.fs.paths import base_name, child, is_object_store, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape

#: The marker is a folder, with an empty file named after each run that means to publish.
MARKER = "_PUBLISHING"


def refuse_half_published(store: Store, found: Sequence[File]) -> None:
    """Raise if a walk's files lie in a half-published folder. `found` includes hidden names."""
    objects = [file for file in found if not store.has_rename(file.path)]
    for marker in find_beside_or_above(store, objects, [MARKER]):
        if is_claimed(store, marker.path):
            raise HadoopRunException(
                f"{parent(marker.path)} is not whole, as it holds {MARKER}: a job or an mv is at "
                "work on it, or was stopped. Wait, or run that job again with overwrite=True. "
                f"After an mv, move the other files one by one, and then remove {MARKER} from both "
                "folders."
            )


def is_claimed(store: Store, marker: str) -> bool:
    """Return whether a marker holds a claim. Where folders are real, an empty one may linger."""
    return bool(store.glob([child(escape(marker), "*")]))


def refuse_marked(store: Store, folder: str) -> None:
    if not store.has_rename(folder) and (marker := store.stat(child(folder, MARKER))):
        refuse_half_published(store, [marker])


def behind_links(store: Store, files: Sequence[File]) -> list[File]:
    """Return the files by their real paths, since a link on the disk may lead into a table."""
    real_folder = cache(lambda path: path if is_object_store(path) else store.resolve_links(path))
    real_paths = (child(real_folder(parent(file.path)), base_name(file.path)) for file in files)
    return [
        file if path == file.path else file._replace(path=path)
        for file, path in zip(files, real_paths)
    ]


def find_beside_or_above(store: Store, found: Sequence[File], names: Collection[str]) -> list[File]:
    """Return the entries with one of `names`, among `found` or in any folder above them."""
    named = [file for file in found if base_name(file.path) in names]
    above: set[str] = set()
    for file in found:
        folder = file.path
        while (folder := parent(folder)) not in above:
            above.add(folder)
    unseen = sorted(above.difference(file.path for file in found if file.is_dir))
    return named + _those_that_exist(
        store, [child(each, name) for each in unseen for name in names]
    )


def _those_that_exist(store: Store, paths: list[str]) -> list[File]:
    """Return the paths that exist and that the user may see, in few calls: each may start a JVM."""
    with suppress(HdpError):
        return store.glob(list(map(escape, paths)))
    half = len(paths) // 2
    return (
        _those_that_exist(store, paths[:half]) + _those_that_exist(store, paths[half:])
        if half
        else []
    )
