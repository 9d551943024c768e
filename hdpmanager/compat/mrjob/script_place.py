"""Where a job's modules believe that they are, so that they find the files beside them.

mrjob's inline runner imports them once, in the driver, at their own place. Its other runners put
the script into the task's folder, among the shipped files. Our tasks import the egg's copies.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from hdpmanager.interpreter import EGG_ROOT
from hdpmanager.worker.usercode.loading import is_importing

#: Under the inline runner, this variable has the driver's working directory and its own folders.
_DRIVERS_PLACE = "HDPMANAGER_MRJOB_PLACE"


def inline_variables(script: str | None) -> dict[str, str]:
    """Return what the inline runner adds to its tasks' environment."""
    folders = [os.path.abspath(each) for each in (os.path.dirname(script or ""), *sys.path)]
    own = [each for each in folders if not each.endswith(("site-packages", "dist-packages"))]
    return {_DRIVERS_PLACE: json.dumps([os.getcwd(), own])}


class PlacingFinder:
    """Finds the user's modules in the egg, and gives each the ``__file__`` that mrjob would."""

    def __init__(self) -> None:
        self._driver_folder, self._folders = json.loads(
            os.environ.get(_DRIVERS_PLACE, "[null, []]")
        )

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in ("hdpmanager", "simplejson", "cloudpickle"):
            return None
        spec = PathFinder.find_spec(name, path or [EGG_ROOT])
        origin = (spec and spec.origin) or ""
        if not (spec and origin.startswith(f"{EGG_ROOT}/") and origin.endswith(".py")):
            return None
        if not (place := self._place_of(os.path.relpath(origin, EGG_ROOT))):
            return None
        spec.loader = _PlacingLoader(name, origin, place, self._driver_folder)
        return spec

    def _place_of(self, name: str) -> str | None:
        if self._driver_folder:
            return next(filter(os.path.isfile, (f"{each}/{name}" for each in self._folders)), None)
        shipped = os.path.abspath(os.path.basename(name))
        return shipped if os.path.isfile(shipped) else None


class _PlacingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, place: str, driver_folder: str | None) -> None:
        super().__init__(name, path)
        self._place = place
        self._driver_folder = driver_folder

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self._place
        tasks_folder = os.getcwd()
        if self._driver_folder and is_importing():
            os.chdir(self._driver_folder)
        try:
            super().exec_module(module)
        finally:
            os.chdir(tasks_folder)


def install() -> None:
    """In a task, put the finder before Python's own. The driver imports no egg."""
    if os.path.isdir(os.path.join(EGG_ROOT, "EGG-INFO")):
        sys.meta_path.insert(sys.meta_path.index(PathFinder), PlacingFinder())
