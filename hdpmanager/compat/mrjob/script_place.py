"""Setting the ``__file__`` of a job's modules, so that they find the files beside them.

mrjob's inline runner imports them once, in the driver, at their own place. Its other runners put
the script into the task's folder, among the shipped files. Our tasks import the egg's copies. They
never enter the driver's folder, since they would repeat there all that a module writes at import.
"""

from __future__ import annotations

import builtins
import io
import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from hdpmanager.interpreter import EGG_ROOT
from hdpmanager.worker.usercode.loading import is_importing

#: Under the inline runner, this variable holds the driver's working directory and import folders.
_DRIVERS_PLACE = "HDPMANAGER_MRJOB_PLACE"


def inline_variables(script: str | None) -> dict[str, str]:
    """Return what the inline runner adds to its tasks' environment."""
    folders = [os.path.abspath(each) for each in (os.path.dirname(script or ""), *sys.path)]
    own = [each for each in folders if not each.endswith(("site-packages", "dist-packages"))]
    return {_DRIVERS_PLACE: json.dumps([os.getcwd(), own])}


class PlacingFinder:
    """Finds the user's modules in the egg, and gives each the ``__file__`` that mrjob would."""

    def __init__(self, drivers_folders: list[str]) -> None:
        self._folders = drivers_folders

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in ("hdpmanager", "simplejson", "cloudpickle"):
            return None
        spec = PathFinder.find_spec(name, path or [EGG_ROOT])
        origin = (spec and spec.origin) or ""
        if not (spec and origin.startswith(f"{EGG_ROOT}/") and origin.endswith(".py")):
            return None
        if not (place := self._place_of(os.path.relpath(origin, EGG_ROOT))):
            return None
        spec.loader = _PlacingLoader(name, origin, place)
        return spec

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


def _let_open_find_the_drivers_files(drivers_folder: str, scripts_folder: str) -> None:
    """Make `open` read a file from the driver's working directory if the task's has none."""
    tasks_folder, plain_open = os.getcwd(), io.open

    def meant(path: str, mode: str) -> str:
        whole = os.path.abspath(path)
        if not set(mode).isdisjoint("wxa+"):
            is_the_users = is_importing() and whole.startswith(f"{scripts_folder}/")
            is_the_users &= not whole.startswith(f"{tasks_folder}/") and "r" not in mode
            return os.path.basename(whole) if is_the_users else path  # the driver wrote the file
        if os.path.exists(path) or os.getcwd() != tasks_folder:
            return path
        if path.startswith(f"{tasks_folder}/") or (is_importing() and not os.path.isabs(path)):
            return os.path.join(drivers_folder, path.removeprefix(f"{tasks_folder}/"))
        return path

    def open_meant(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        path = os.fspath(file) if isinstance(file, os.PathLike) else file
        return plain_open(
            meant(path, mode) if isinstance(path, str) else file, mode, *arguments, **options
        )

    builtins.open = io.open = open_meant


def install() -> None:
    """In a task, put the finder before Python's own. The driver imports no egg."""
    if os.path.isdir(os.path.join(EGG_ROOT, "EGG-INFO")):
        drivers_folder, folders = json.loads(os.environ.get(_DRIVERS_PLACE, "[null, []]"))
        sys.meta_path.insert(sys.meta_path.index(PathFinder), PlacingFinder(folders))
        if drivers_folder:
            _let_open_find_the_drivers_files(drivers_folder, folders[0])
