"""A program that asks setuptools which files belong in the egg.

It reads a `Root` as JSON on standard input, and prints the files and the globs that it looked at.
It runs apart because setuptools reads the working directory, adds log handlers and imports slowly.
"""

from __future__ import annotations

import glob
import json
import os
import sys
from typing import Any

from setuptools import find_packages
from setuptools.command.build_py import build_py
from setuptools.dist import Distribution

# Every root is built as a package of this name, so that a plain folder can have package data too.
ROOT = "root"


def collect(root: dict[str, Any]) -> dict[str, Any]:
    folder = root["folder"]
    packages, modules = root["packages"], root["modules"]
    if packages is None:
        found = find_packages(folder, exclude=["hdpmanager", "hdpmanager.*"])
        packages = sorted({*found, *root["task_packages"]})

    class BuildPy(build_py):
        def find_package_modules(self, package: str, package_dir: str) -> list[Any]:
            every = super().find_package_modules(package, package_dir)  # type: ignore[no-untyped-call]
            return [each for each in every if is_wanted(*each)]

    def is_wanted(package: str, module: str, path: str) -> bool:
        if package == ROOT and module == "__init__":
            return bool(root["package"])
        if package == ROOT and (module == "__main__" or not (modules is None or module in modules)):
            return False
        return os.path.isfile(path) and os.access(path, os.R_OK)

    distribution = Distribution(
        {
            "script_name": "none",
            "packages": [ROOT, *(f"{ROOT}.{name}" for name in packages)],
            "package_dir": {ROOT: folder},
            "package_data": {
                f"{ROOT}.{name}".rstrip(".") if name else "": patterns
                for name, patterns in root["package_data"].items()
            },
        }
    )
    command = BuildPy(distribution)
    command.build_lib = "built"
    command.ensure_finalized()
    files = {
        os.path.relpath(target, f"built/{ROOT}"): os.path.abspath(source)
        for target, source in command.get_output_mapping().items()
    }
    data = [pattern for patterns in root["package_data"].values() for pattern in patterns]
    watched = [
        os.path.join(glob.escape(folder), *name.split("."), pattern)
        for name in ["", *packages]
        for pattern in ["*.py", "*/__init__.py", *data]
    ]
    return {"files": files, "watched": watched}


if __name__ == "__main__":
    answer, sys.stdout = sys.stdout, sys.stderr
    print(json.dumps(collect(json.load(sys.stdin))), file=answer, flush=True)
    os._exit(0)  # Unloading setuptools would take longer than its work.
