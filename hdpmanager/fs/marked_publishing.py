"""Publishing where there is no rename: a folder is filled under a marker, which readers refuse."""

from __future__ import annotations

from hdpmanager.errors import HadoopFileNotFoundError, OutputExistsError
from hdpmanager.fs.markers import MARKER, refuse_half_published
from hdpmanager.fs.owners import owned_name, owner_is_dead
from hdpmanager.fs.paths import base_name, child
from hdpmanager.fs.publishing import Publisher
from hdpmanager.fs.store import Store
from hdpmanager.globs import escape

#: This process has had to leave these claims behind. They count as a dead process's.
_given_up: set[str] = set()


def publisher_for(store: Store, path: str) -> Publisher:
    return Publisher(store, path) if store.has_rename(path) else MarkedPublisher(store, path)


class MarkedPublisher(Publisher):
    def publish(self, replace: bool, trash: bool = False) -> None:
        self.move_in(self.staging, replace)

    def move_in(self, source: str, replace: bool) -> None:
        store = self._store
        if not (found := store.stat(source)):
            raise HadoopFileNotFoundError(f"no such file or folder: {source}")
        if not found.is_dir:  # A single object appears whole or not at all, so it needs no marker.
            (store.replace if replace else store.rename)(source, self.path)
            return
        is_users = source != self.staging
        if is_users:
            refuse_half_published(store, store.walk([escape(source)]))
        if replace and (existing := store.stat(self.path)) and not existing.is_dir:
            store.remove([self.path])
        claim = owned_name()
        try:
            earlier = self._claim(claim, replace)
            for paths in reversed(_success_last(earlier)):
                store.remove(paths)
            new = self._names_in(source)
            if is_users:  # A half-moved source must not be read, nor moved over its other half.
                self._mark(source, claim)
            for paths in _success_last(new):
                store.move_into(paths, self.path)
            store.remove([child(self.path, MARKER), child(source, MARKER)])
            store.remove_if_empty(source)
            if not new:
                store.mkdir(self.path)
        except BaseException:
            _given_up.add(claim)
            raise

    def _claim(self, claim: str, replace: bool) -> list[str]:
        """Claim the folder and list its contents. Claiming first keeps two runs from going on."""
        marker = child(self.path, MARKER)
        self._mark(self.path, claim)
        others = set(map(base_name, self._names_in(marker))) - {claim}
        earlier = [path for path in self._names_in(self.path) if path != marker]
        if any(map(_is_live, others)) or (earlier and not replace):
            self._store.remove([child(marker, claim) if others else marker])
            raise OutputExistsError(f"something else has written to {self.path}")
        return earlier

    def _mark(self, folder: str, claim: str) -> None:
        path = child(child(folder, MARKER), claim)
        self._store.make_parents(path)
        self._store.put_bytes(b"", path)

    def _names_in(self, folder: str) -> list[str]:
        return [file.path for file in self._store.glob([child(escape(folder), "*")])]

    def refuse_rivals(self) -> None:
        if any(_is_live(base_name(path)) for path in self._names_in(child(self.path, MARKER))):
            raise OutputExistsError(
                f"the output {self.path} is being published by another run. If that run is gone, "
                "remove the whole output with fs.rm."
            )


def _is_live(claim: str) -> bool:
    return claim not in _given_up and not owner_is_dead(claim)


def _success_last(paths: list[str]) -> list[list[str]]:
    success = [path for path in paths if base_name(path) == "_SUCCESS"]
    return [[path for path in paths if path not in success], success]
