"""Stands for a package's __init__.py in a shipped egg, where all its modules are in one file.

A cluster unpacks an egg file by file on each node, which would take longer than a small task. The
modules keep the paths that they would have, so tracebacks and compiled modules need nothing new.
"""

from __future__ import annotations

import marshal
import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from typing import Any

PACKED_NAME = "_modules"


def _install(package: str, folder: str) -> SourceFileLoader:
    """Let imports find the packed modules, and return the loader of the real __init__.py."""
    with open(os.path.join(folder, PACKED_NAME), "rb") as file:
        packed = {f"{folder}/{name}": content for name, content in marshal.load(file).items()}

    class Loader(SourceFileLoader):
        def get_data(self, path: str) -> bytes:
            if path not in packed:
                raise FileNotFoundError(path)
            return bytes(packed[path])

        def path_stats(self, path: str) -> dict[str, Any]:
            return {"mtime": 0, "size": 0}  # The bytecode is checked by its source's hash.

        def set_data(self, *_: Any, **__: Any) -> None:
            """Keep no bytecode, since the egg may be read-only."""

    class Finder:
        def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
            top, *rest = name.split(".")
            base = "/".join([folder, *rest])
            for path in (f"{base}/__init__.py", f"{base}.py") if top == package else ():
                if path in packed:
                    module_spec = ModuleSpec(name, Loader(name, path), origin=path)
                    module_spec.has_location = True
                    if path != f"{base}.py":
                        module_spec.submodule_search_locations = [base]
                    return module_spec
            return None

    sys.meta_path.insert(0, Finder())
    return Loader(package, f"{folder}/__init__.py")


if __name__ == __package__:
    _install(__name__, os.path.dirname(__file__)).exec_module(sys.modules[__name__])
