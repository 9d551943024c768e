"""What the user's modules remember, so that one mapper leaves nothing to the next.

Small files share a process locally, and on Hadoop when a manifest lists them.
"""

from __future__ import annotations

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
        self._imports = imports
        self._module_count = len(sys.modules)
        self._modules = _users_modules(imports)
        try:
            # A module that reads a split's variables when it is imported must be imported for each.
            self._watch = None if self.mentions(INPUT_VARIABLES) else Watch(self._modules, objects)
        except Exception:  # Some state cannot be captured, such as an open file's.
            self._watch = None

    def has_changed(self) -> bool:
        """Tell whether the user's state has changed. When in doubt, return True."""
        if self._module_count != len(sys.modules):
            self._module_count = len(sys.modules)
            if _users_modules(self._imports).keys() != self._modules.keys():
                return True
        with suppress(Exception):
            return not self._watch or self._watch.has_changed()
        return True

    def mentions(self, text: str) -> bool:
        """Tell whether the source of any of the user's modules holds the text."""
        for module in self._modules.values():
            with open(origin_of(module), "rb") as source:
                if text.encode() in source.read():
                    return True
        return False


def forget_modules(imports: Imports) -> set[str]:
    """Make the next import run the user's modules afresh, and return their names."""
    names = set(_users_modules(imports))
    # cloudpickle would hand back the classes that it has already made.
    makers = [name for name in sys.modules if name.partition(".")[0] == "cloudpickle"]
    for name in *names, *makers:
        del sys.modules[name]
    sys.modules["__main__"] = ModuleType("__main__")
    return {*names, "__main__"}


def _users_modules(imports: Imports) -> dict[str, ModuleType]:
    def is_users(file: str) -> bool:
        if not file.startswith(f"{EGG_ROOT}/"):
            return False
        top = file.removeprefix(f"{EGG_ROOT}/").partition("/")[0]
        return file.endswith(".py") and top not in imports.libraries

    return {name: each for name, each in list(sys.modules.items()) if is_users(origin_of(each))}
