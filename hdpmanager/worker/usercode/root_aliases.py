"""Short names for the modules of a root package."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class RootAliases:
    """Makes ``import util`` give ``root_package.util``, if no other module has that name."""

    def __init__(self, root: str, folder: str) -> None:
        self._root = root
        self._folder = folder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if name == top:
            in_root = PathFinder.find_spec(name, [self._folder]) is not None
            is_alias = in_root and not PathFinder.find_spec(name)
        else:
            is_alias = getattr(sys.modules.get(top), "__name__", "") == f"{self._root}.{top}"
        is_built_in = name in sys.builtin_module_names
        loader: Any = self  # Importing importlib.abc.Loader would slow every task's start.
        return ModuleSpec(name, loader) if is_alias and not is_built_in else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"{self._root}.{module.__name__}")
