"""The marker that says of a folder in an object store that it is not whole."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress

from hdpmanager.errors import HadoopRunException, HdpError
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape

#: A folder, with an empty file named after each run that means to publish.
MARKER = "_PUBLISHING"


def refuse_half_published(store: Store, found: Sequence[File]) -> None:
    """`found` is what a walk gave, hidden names included."""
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
    """An empty marker means nothing. Where folders are real, one may outlive its last claim."""
    return bool(store.glob([child(escape(marker), "*")]))


def refuse_marked(store: Store, folder: str) -> None:
    if not store.has_rename(folder) and (marker := store.stat(child(folder, MARKER))):
        refuse_half_published(store, [marker])


def find_beside_or_above(store: Store, found: Sequence[File], names: Collection[str]) -> list[File]:
    """Return what has one of the names, among what a walk has `found` or in a folder above that."""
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
    """Ask for all at once, since a call may start a JVM. A user may be denied some of them."""
    with suppress(HdpError):
        return store.glob(list(map(escape, paths)))
    half = len(paths) // 2
    return (
        _those_that_exist(store, paths[:half]) + _those_that_exist(store, paths[half:])
        if half
        else []
    )
