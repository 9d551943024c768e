"""Finding the files of installed libraries, with those of their dependencies."""

from __future__ import annotations

import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from hdpmanager.egg.contents import find_module, is_standard, module_files
from hdpmanager.errors import InvalidJobError

_ALWAYS_SHIPPED = {"hdpmanager", "simplejson"}


def resolve(requires: list[str]) -> dict[str, dict[str, str]]:
    """Return the files of each library and of each dependency, by their path in the egg."""
    libraries: dict[str, dict[str, str]] = {}
    seen = set()
    named = [each for each in map(_parse, requires) if not each.marker or each.marker.evaluate()]
    waiting = [(each, "requires names") for each in named]
    while waiting:
        wanted, who = waiting.pop()
        identity = (canonicalize_name(wanted.name), frozenset(wanted.extras))
        if identity in seen or identity[0] in _ALWAYS_SHIPPED:
            continue
        seen.add(identity)
        distributions = _distributions(wanted.name)
        if not distributions:
            libraries[wanted.name] = _files_of_module(wanted.name, who)
        for distribution in distributions:
            name = distribution.metadata["Name"]
            if wanted in named:
                _check_version(wanted, distribution.version)
            libraries[name] = _files_of(distribution, who)
            waiting += [(each, f"{name} needs") for each in _dependencies(distribution, wanted)]
    return libraries


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise InvalidJobError(f"{text!r} in requires is not the name of a library") from None


def _check_version(wanted: Requirement, installed: str) -> None:
    if not wanted.specifier.contains(installed, prereleases=True):
        raise InvalidJobError(f"the job needs {wanted}, but version {installed} is installed")


def _distributions(name: str) -> list[metadata.Distribution]:
    """Return the distribution called `name`, or else the ones that provide a module `name`."""
    try:
        return [metadata.distribution(name)]
    except metadata.PackageNotFoundError:
        place = find_module(name)
    if place is None or is_standard(place):
        return []
    folder = place.parents[name.count(".")]
    inside = place.relative_to(folder).parts
    return [
        distribution
        for distribution in metadata.distributions(path=[str(folder)])
        if name in _top_level_names(distribution)
        or any(file.parts[: len(inside)] == inside for file in distribution.files or ())
    ]


def _dependencies(distribution: metadata.Distribution, wanted: Requirement) -> list[Requirement]:
    return [
        each
        for each in map(Requirement, distribution.requires or ())
        if not each.marker or any(each.marker.evaluate({"extra": e}) for e in ["", *wanted.extras])
    ]


def _top_level_names(distribution: metadata.Distribution) -> list[str]:
    return (distribution.read_text("top_level.txt") or "").split()


def _files_of(distribution: metadata.Distribution, who: str) -> dict[str, str]:
    listed = distribution.files if distribution.read_text("RECORD") else None
    files = {
        str(file): str(file.locate())
        for file in listed or ()
        if not (file.is_absolute() or ".." in file.parts or file.suffix in (".pyc", ".pth"))
        and Path(file.locate()).is_file()
    }
    is_editable = '"editable"' in (distribution.read_text("direct_url.json") or "")
    if files and not is_editable:
        return files
    # Editable installs and a system's packages have no usable list of files.
    guess = distribution.metadata["Name"].lower().replace("-", "_")
    return {
        target: source
        for name in _top_level_names(distribution) or [guess]
        if name == guess or find_module(name)
        for target, source in _files_of_module(name, who).items()
    }


def _files_of_module(name: str, who: str) -> dict[str, str]:
    place = find_module(name)
    if name in sys.builtin_module_names or (place and is_standard(place)):
        return {}
    if place is None:
        raise InvalidJobError(
            f"{who} {name}, which is not installed for {sys.executable}. Install it there first."
        )
    return module_files(name, place)
