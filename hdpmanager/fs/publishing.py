"""Making something appear at a path, by rename, whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from hdpmanager.errors import HadoopFileNotFoundError, HdpError, OutputExistsError
from hdpmanager.fs.owners import owned_name, owner_is_dead, short_hash
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape
from hdpmanager.warning import warn

_EARLIER = ".earlier"


class Publisher:
    """Publishes a path by rename. Fill `staging`, then call `publish`, or on failure `abandon`.

    To replace a path, it renames the earlier version aside and then `staging` in. A later run that
    finds both, and nothing at the path, knows that a kill fell between the two renames.
    """

    def __init__(self, store: Store, path: str) -> None:
        self._store = store
        self.path = path
        self._prefix = child(parent(path), f".hdpmanager-{short_hash(base_name(path))}-")
        #: This glob matches all that other runs have put beside the path.
        self.leftovers = escape(self._prefix) + "*"
        #: This hidden path belongs to this run alone.
        self.staging = self._prefix + owned_name()
        self._is_swapping = False

    def mend(self, found: Iterable[File]) -> bool:
        """Clear up after killed runs, and return whether an earlier version was restored.

        `found` is a listing of the path and of `leftovers`.
        """
        paths = {file.path for file in found}
        leftovers = {path for path in paths if path.startswith(self._prefix)}
        dead = {path for path in leftovers if owner_is_dead(path.removeprefix(self._prefix))}
        restored = False
        for earlier in sorted(path for path in leftovers if path.endswith(_EARLIER)):
            if earlier.removesuffix(_EARLIER) in leftovers and not (self.path in paths or restored):
                # The other run may be only slow, and finish first.
                with suppress(HadoopFileNotFoundError, OutputExistsError):
                    self._store.publish(earlier, self.path)
                    warn(f"restored {self.path}, which a killed run was replacing")
                restored = True
        with suppress(HdpError):  # The leftovers may be another user's, and harm nobody.
            # Staging paths go first, or a half-removed earlier version would look restorable.
            self._store.remove(sorted(dead))
        return restored

    def refuse_rivals(self) -> None:
        """Raise if another run is known to be publishing. A rename leaves no time for that."""

    def publish(self, replace: bool, trash: bool = False) -> None:
        """Rename `staging` to the path. Raise `OutputExistsError` if another run came first."""
        self._swap(lambda: self._store.publish(self.staging, self.path), replace, trash)

    def move_in(self, source: str, replace: bool) -> None:
        """Publish the user's own data without staging it, as a dead run's staging is removed."""

        def rename() -> None:
            self._store.rename(source, self.path)
            if replace:
                self._remove(self.staging)

        if replace:
            self._store.mkdir(self.staging)
        self._swap(rename, replace, trash=True)

    def _swap(self, rename: Callable[[], None], replace: bool, trash: bool) -> None:
        if not replace:
            rename()
            return
        try:
            self._store.rename(self.path, self.staging + _EARLIER)
        except HadoopFileNotFoundError:
            raise OutputExistsError(f"something else is replacing {self.path}") from None
        self._is_swapping = True
        rename()
        self._is_swapping = False
        self._remove(self.staging + _EARLIER, trash)

    def abandon(self) -> None:
        if self._is_swapping:
            earlier = self.staging + _EARLIER
            try:
                self._store.publish(earlier, self.path)
            except OutputExistsError:  # Another run's output has taken the path.
                self._remove(earlier, trash=True)
            except HadoopFileNotFoundError:  # Another run has restored the earlier version.
                pass
            except HdpError:  # If both paths stay, the next run restores the earlier version.
                return
        self._remove(self.staging)

    def _remove(self, path: str, trash: bool = False) -> None:
        try:
            self._store.remove([path], trash)
        except HdpError as error:
            warn(f"{path} is left behind: {error}")
