"""Lets a job's modules find the files that they find under mrjob.

mrjob's inline runner imports them once, in the driver. Its other runners put the script into the
task's folder, among the shipped files. Our tasks import the egg's copies, in a folder of their own.
So for the inline runner, the driver notes which files the import reads, and ships those.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from hdpmanager.interpreter import EGG_ROOT

#: Under the inline runner, this variable lists the folders in which the user's modules really are.
_DRIVERS_FOLDERS = "HDPMANAGER_MRJOB_FOLDERS"
_CHANGING_EVENTS = ("os.remove", "os.rename", "shutil.rmtree")


class FilesAtImport:
    """Notes the files that the driver reads and changes before it first runs a job."""

    def __init__(self) -> None:
        self._is_noting = True
        self._read: set[str] = set()
        #: The paths are kept as they were spelled, since a relative one is harmless in a task.
        self._changed: set[str] = set()

    def note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._is_noting or event not in ("open", "sqlite3.connect", *_CHANGING_EVENTS):
            return
        path = str(arguments[0])
        if "__pycache__" in path or path.endswith(".py"):
            return
        if event in _CHANGING_EVENTS or (
            event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        ):
            self._changed.add(path)
        else:
            self._read.add(os.path.abspath(path))

    def mirror(self, folder: str, inputs: Iterable[str]) -> list[str]:
        """Link what was read below the working directory into `folder`, and list that folder."""
        self._is_noting = False
        for path in self._read - set(map(os.path.abspath, [*self._changed, *inputs])):
            if path.startswith(os.path.join(os.getcwd(), "")) and os.path.isfile(path):
                link = os.path.join(folder, os.path.relpath(path))
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(path, link)
        return [entry.path for entry in os.scandir(folder)]

    def variables(self, script: str | None) -> dict[str, str]:
        """Return the variable that gives modules their real ``__file__``, unless that is unsafe."""
        folders = [os.path.abspath(each) for each in (os.path.dirname(script or ""), *sys.path)]
        if any(path.startswith(os.path.join(folders[0], "")) for path in self._changed):
            return {}  # every task would change that file beside the script once more
        own = [each for each in folders if not each.endswith(("site-packages", "dist-packages"))]
        return {_DRIVERS_FOLDERS: json.dumps(own)}


files_at_import = FilesAtImport()


class PlacingFinder:
    """Finds the user's modules in the egg, and gives each the ``__file__`` that mrjob would."""

    def __init__(self, drivers_folders: list[str]) -> None:
        self._folders = drivers_folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in ("hdpmanager", "simplejson", "cloudpickle"):
            return None
        module_spec = PathFinder.find_spec(name, path or [EGG_ROOT])
        origin = (module_spec and module_spec.origin) or ""
        if not (module_spec and origin.startswith(f"{EGG_ROOT}/") and origin.endswith(".py")):
            return None
        if not (place := self._place_of(os.path.relpath(origin, EGG_ROOT))):
            return None
        module_spec.loader = _PlacingLoader(name, origin, place)
        return module_spec

    def _place_of(self, name: str) -> str | None:
        if self._folders:
            return next(filter(os.path.isfile, (f"{each}/{name}" for each in self._folders)), None)
        shipped = os.path.abspath(os.path.basename(name))
        return shipped if os.path.isfile(shipped) else None


class _PlacingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, place: str) -> None:
        super().__init__(name, path)
        self._place = place

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self._place
        super().exec_module(module)


def install() -> None:
    if os.path.isdir(os.path.join(EGG_ROOT, "EGG-INFO")):  # then this process is a task
        finder = PlacingFinder(json.loads(os.environ.get(_DRIVERS_FOLDERS, "[]")))
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    else:
        sys.addaudithook(files_at_import.note)
