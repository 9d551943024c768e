"""The destination of a copy or a move, and the folders that may never be touched."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hdpmanager import globs
from hdpmanager.errors import HdpError, InvalidJobError, OutputExistsError
from hdpmanager.fs.marked_publishing import publisher_for
from hdpmanager.fs.paths import PathLike, Paths, base_name, child, is_object_store, parent
from hdpmanager.fs.publishing import Publisher
from hdpmanager.fs.store import File, Store


class Target:
    """Publishes a copy or a move. The earlier version goes only once the new one is whole."""

    def __init__(
        self, store: Store, paths: Paths, name: PathLike, source: File | None, overwrite: bool
    ) -> None:
        """Check the destination `name`. With no `source`, the destination is for a new file."""
        self._is_dir = is_dir = bool(source and source.is_dir)
        self._store = store
        self.path = paths.absolute(name)
        if os.fspath(name).endswith("/") and source and not is_dir:
            self.path = child(self.path, base_name(source.path))
        self._publisher = publisher_for(store, self.path)
        self._existing = store.stat(self.path)
        if overwrite:  # An earlier call may have been killed, even between its two renames.
            with suppress(HdpError):  # A write-only folder cannot be listed.
                leftovers = store.glob([self._publisher.leftovers])
                if self._publisher.mend([*leftovers, *filter(None, [self._existing])]):
                    self._existing = store.stat(self.path)
        if self._existing and self._existing.is_dir and not is_dir:
            raise OutputExistsError(
                f"{self.path} is a folder. To put the file inside it, end the path with a slash."
            )
        if self._existing and not overwrite:
            raise exists_error(self.path)
        refuse_vital(store, paths, self.path)

    def fill(self, copy: Callable[[str], None]) -> None:
        with self._publishing() as publisher:
            copy(publisher.staging)
            self.keep_access()
            publisher.publish(replace=bool(self._existing), trash=True)

    def keep_access(self) -> None:
        """Let the same people read the new version as could read the one that it replaces."""
        if self._existing and self._existing.is_dir == self._is_dir:
            self._store.copy_access(self._existing, self._publisher.staging)

    def take(self, source: str) -> None:
        with self._publishing() as publisher:
            publisher.move_in(source, replace=bool(self._existing))

    @contextmanager
    def _publishing(self) -> Iterator[Publisher]:
        self._store.make_parents(self.path)
        try:
            yield self._publisher
        except BaseException:
            self._publisher.abandon()
            raise


def exists_error(path: str) -> OutputExistsError:
    return OutputExistsError(f"{path} already exists. To replace it, set overwrite=True.").cured_by(
        "overwrite"
    )


def refuse_vital(store: Store, paths: Paths, path: str) -> None:
    real = globs.split_origin(child(store.resolve_links(parent(path)), base_name(path)))[1]
    homes = [paths.home(), store.resolve_links(paths.home()), os.path.expanduser("~")]
    if is_object_store(path):  # An object store's paths have nothing to do with this machine's.
        homes = ["/"]
    if any(globs.is_within(home, real) for home in homes):
        raise InvalidJobError(f"refusing to touch {path}: it is the root, or holds the home folder")
