"""A manager's temporary places: a local folder for its work, and a folder for temporary outputs."""

from __future__ import annotations

import itertools
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hdpmanager.errors import HdpError
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.owners import owned_name, owner_is_dead
from hdpmanager.fs.paths import LOCAL, PathLike, Paths, child
from hdpmanager.fs.store import Store
from hdpmanager.globs import split_origin
from hdpmanager.warning import warn

_PREFIX = "_hdpmanager-"


def is_temporary(path: str) -> bool:
    """Tell whether a path lies in a temporary folder of any manager."""
    return f"/{_PREFIX}" in path


class Scratch:
    """Holds a manager's two temporary folders. Each is private, and is made on first use."""

    def __init__(self, store: Store, paths: Paths, tmp_dir: PathLike | None, keep: bool) -> None:
        self._store = store
        self._keep = keep
        default = tempfile.gettempdir() if paths.origin == LOCAL else "/tmp"
        base = paths.absolute(default if tmp_dir is None else tmp_dir)
        origin, local_base = split_origin(paths.qualified(base))
        if origin != LOCAL:
            is_local_too = tmp_dir is not None and os.path.isdir(tmp_dir)
            local_base = (
                os.path.abspath(tmp_dir) if tmp_dir and is_local_too else tempfile.gettempdir()
            )
        # The underscore keeps a job from reading these folders, should they lie inside its input.
        # A folder that is to be kept has no owner, so that no later run clears it away.
        name = _PREFIX + (secrets.token_hex(6) if keep else owned_name())
        self.base = base
        self._local = Path(local_base, name)
        self._outputs = child(base, f"{name}-outputs")
        self._made_local = self._made_outputs = False
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    def new_folder(self, purpose: str) -> Path:
        with self._lock:
            if not self._made_local:
                DiskStore().mkdir(str(self._local), private=True)
                self._made_local = True
                self._clear_up_after_the_dead()
            folder = self._local / f"{purpose}-{next(self._numbers)}"
        DiskStore().mkdir(str(folder))
        return folder

    def _clear_up_after_the_dead(self) -> None:
        with suppress(OSError, HdpError):  # The folders may be another user's, and harm nobody.
            for folder in self._local.parent.glob(f"{_PREFIX}*"):
                is_dead = owner_is_dead(folder.name.removeprefix(_PREFIX))
                if is_dead and folder.exists() and folder.lstat().st_uid == os.getuid():
                    shutil.rmtree(folder, ignore_errors=True)
                    self._store.remove([child(self.base, f"{folder.name}-outputs")])

    def discard(self, folder: Path) -> None:
        if not self._keep:
            shutil.rmtree(folder, ignore_errors=True)

    def new_output_path(self) -> str:
        with self._lock:
            return child(self._outputs, f"job-{next(self._numbers)}")

    def make_outputs_folder(self) -> None:
        with self._lock:
            if not self._made_outputs:
                self._store.mkdir(self._outputs, private=True)
                self._made_outputs = True

    @contextmanager
    def shared_folder(self) -> Iterator[str]:
        """Yield a private folder on the store, for files that tasks must read."""
        self.make_outputs_folder()
        folder = self.new_output_path()
        self._store.mkdir(folder)
        try:
            yield folder
        finally:
            if not self._keep:
                with suppress(HdpError):  # Closing the manager removes what is left.
                    self._store.remove([folder])

    def close(self) -> None:
        self.discard(self._local)
        if self._made_outputs and not self._keep:
            self._made_outputs = False
            try:
                self._store.remove([self._outputs])
            except HdpError as error:
                warn(f"temporary data is left in {self._outputs}: {error}")
