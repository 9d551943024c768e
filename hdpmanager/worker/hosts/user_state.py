"""What the user's modules remember, so that one mapper leaves nothing to the next.

Small files share a process locally, and on Hadoop when a manifest lists them.
"""

from __future__ import annotations

import gc
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

from hdpmanager.interpreter import EGG_ROOT
from hdpmanager.worker.host import INPUT_VARIABLES
from hdpmanager.worker.hosts.watch import Watch
from hdpmanager.worker.usercode.code import Imports
from hdpmanager.worker.usercode.loading import origin_of


class UserState:
    """Watches the globals of the user's modules, the given objects, and all that they refer to."""

    def __init__(self, imports: Imports, objects: list[Any]) -> None:
        self._libraries = imports.libraries
        self._module_count = len(sys.modules)
        self._modules = self._find_modules()
        try:
            self._watch = None if self._depends_on_input() else Watch(self._modules, objects)
        except Exception:  # Some state cannot be captured, such as an open file's.
            self._watch = None

    def has_changed(self) -> bool:
        """Tell whether the user's state has changed. When in doubt, return True."""
        if self._module_count != len(sys.modules):
            self._module_count = len(sys.modules)
            if self._find_modules().keys() != self._modules.keys():
                return True
        with suppress(Exception):
            return not self._watch or self._watch.has_changed()
        return True

    def forget(self) -> None:
        """Make the next import run the user's modules afresh."""
        # cloudpickle would hand back the classes that it has already made.
        makers = [name for name in sys.modules if name.partition(".")[0] == "cloudpickle"]
        for name in *self._find_modules(), *makers:
            del sys.modules[name]
        sys.modules["__main__"] = ModuleType("__main__")
        self._modules, self._watch = {}, None
        gc.collect(1)  # Otherwise the old modules' open files would pile up.

    def _find_modules(self) -> dict[str, ModuleType]:
        return {name: each for name, each in list(sys.modules.items()) if self._is_users(each)}

    def _is_users(self, module: Any) -> bool:
        file = origin_of(module)
        if not file.startswith(f"{EGG_ROOT}/"):
            return False
        top = file.removeprefix(f"{EGG_ROOT}/").partition("/")[0]
        return file.endswith(".py") and top not in self._libraries

    def _depends_on_input(self) -> bool:
        """Tell whether a module may read, when it is imported, a variable that names its split."""
        for module in self._modules.values():
            with open(origin_of(module), "rb") as source:
                if INPUT_VARIABLES.encode() in source.read():
                    return True
        return False
