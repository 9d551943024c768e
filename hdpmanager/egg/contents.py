"""What goes into an egg, and where to find it on this machine."""

from __future__ import annotations

import importlib.util
import os
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Root:
    """Describes a folder of the user's code, which becomes `package` or the egg's top level."""

    folder: str
    package: str = ""
    packages: list[str] | None = None
    modules: list[str] | None = None
    package_data: dict[str, list[str]] = field(default_factory=dict)
    #: These packages hold the job's code. Setuptools would miss any that has no __init__.py.
    task_packages: list[str] = field(default_factory=list)


@dataclass
class EggContents:
    roots: list[Root] = field(default_factory=list)
    #: This maps the path in the egg of each single file to its source.
    files: dict[str, str] = field(default_factory=dict)
    requires: list[str] = field(default_factory=list)


def find_module(name: str, child: str = "") -> Path | None:
    """Find a module's file or folder in the working directory or `sys.path`, with no import.

    A folder without __init__.py counts last, and only if it holds `child`.
    """
    top, *rest = name.split(".")
    places = [Path(base, top, *rest).absolute() for base in [".", *sys.path]]
    module_spec = importlib.util.find_spec(top) if top and top not in sys.modules else None
    module_spec = module_spec or getattr(sys.modules.get(top), "__spec__", None)
    if module_spec:  # An editable install may be outside `sys.path`.
        places += [Path(folder, *rest) for folder in module_spec.submodule_search_locations or ()]
    for place in places:
        if (place / "__init__.py").is_file():
            return place
        if Path(f"{place}.py").is_file():
            return Path(f"{place}.py")
    for place in places:
        if (place / child).is_dir() or (place / f"{child}.py").is_file():
            return place
    return (
        Path(module_spec.origin)
        if module_spec and module_spec.has_location and module_spec.origin and not rest
        else None
    )


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def is_standard(path: Path) -> bool:
    return path.is_relative_to(sysconfig.get_path("stdlib")) and not is_installed(path)


def module_files(name: str, place: Path) -> dict[str, str]:
    """Return every visible file of a module or package, by its path in the egg."""
    target = Path(*name.split("."))
    if place.is_file():
        return {str(target.with_name(place.name)): str(place)}
    files = {}
    for folder, subfolders, names in os.walk(place):
        subfolders[:] = [each for each in subfolders if each != "__pycache__" and each[0] != "."]
        below = f"{target}{folder.removeprefix(str(place))}"
        found = {f"{below}/{each}": f"{folder}/{each}" for each in names if each[0] != "."}
        files.update({name: path for name, path in found.items() if os.path.isfile(path)})
    return files
