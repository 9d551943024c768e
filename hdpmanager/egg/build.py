"""Building eggs. An egg is a folder, and is zipped only when it is shipped."""

from __future__ import annotations

import glob
import os
import re
import shutil
import stat
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import cache_from_source
from pathlib import Path

from hdpmanager import core
from hdpmanager.egg.collecting import collect, matching_files
from hdpmanager.egg.contents import EggContents, Root, find_module, module_files
from hdpmanager.errors import InvalidJobError, os_errors
from hdpmanager.records.libraries import LIBRARIES_LINK, Library
from hdpmanager.version import __version__

_HERE = Path(__file__).parent
#: Tasks use nothing in these folders of the gathered libraries. hdfs-native requires the last two.
_UNUSED = {"tests", "include", "argcomplete", "fsspec"}


@dataclass(frozen=True)
class Egg:
    folder: Path
    #: These are the required libraries that contain compiled code.
    compiled: tuple[str, ...]
    #: These top-level names in the egg are not the user's own code.
    libraries: frozenset[str]
    #: These globs match the user's sources. `stamp` records their matches at build time.
    watched: list[str]
    stamp: object


class EggBuilder:
    """Builds eggs. Jobs with the same code share one egg until the sources change."""

    def __init__(self, new_folder: Callable[[str], Path]) -> None:
        self._new_folder = new_folder
        self._built: dict[str, Egg] = {}
        self._gathered: dict[frozenset[str], Path] = {}
        self._lock = threading.Lock()

    def build(self, contents: EggContents) -> Egg:
        key = repr(contents)
        with self._lock:
            egg = self._built.get(key)
            if egg is None or egg.stamp != _stamp(egg.watched):
                folder = self._new_folder("egg")
                with os_errors(f"build the job's egg in {folder}"):
                    egg = self._built[key] = _build(contents, folder / "job.egg")
            return egg

    def gather(self, libraries: Iterable[Library]) -> Path | None:
        """Return a folder of links to installed libraries' files, to be shipped beside the egg."""
        modules = frozenset(each.module for each in libraries if each.extra and each.is_installed)
        if not modules:
            return None
        from hdpmanager.egg.requires import resolve

        with self._lock:
            if modules not in self._gathered:
                folder = self._new_folder("libraries") / LIBRARIES_LINK
                for files in resolve(sorted(modules)).values():
                    for target, source in files.items():
                        if _UNUSED.isdisjoint(re.split("[/-]", target)):
                            (folder / target).parent.mkdir(parents=True, exist_ok=True)
                            (folder / target).symlink_to(source)
                self._gathered[modules] = folder
            return self._gathered[modules]


def _build(contents: EggContents, folder: Path) -> Egg:
    libraries = dict(own := _own_libraries())
    compiled: tuple[str, ...] = ()
    if contents.requires:
        from hdpmanager.egg.requires import resolve

        required = resolve(contents.requires)
        compiled = tuple(sorted(name for name in required if _has_compiled(required[name])))
        for files in required.values():
            libraries.update(files)
    folder.mkdir()
    watched = [pattern for root in contents.roots for pattern in _add_root(root, folder)]
    watched += map(glob.escape, contents.files.values())
    for target, source in contents.files.items():
        _copy(source, f"{folder}/{target}")
    for target, source in libraries.items():
        copy = _link if own.get(target) == source else _copy
        copy(source, f"{folder}/{target}")
        if source.endswith(".py"):
            # The cached bytecode stays valid, as the copy keeps the source's time.
            with suppress(FileNotFoundError):
                copy(cache_from_source(source), cache_from_source(f"{folder}/{target}"))
    _copy(str(_HERE / "launcher.py"), f"{folder}/__main__.py")
    _write_metadata(folder / "EGG-INFO")
    tops = {target.partition("/")[0] for target in libraries} | {"__main__.py", "cloudpickle"}
    return Egg(folder, compiled, frozenset(tops), watched, _stamp(watched))


def _own_libraries() -> dict[str, str]:
    simplejson = find_module("simplejson")
    assert simplejson
    files = module_files("hdpmanager", _HERE.parent) | module_files("simplejson", simplejson)
    unwanted = (".c", ".h") if core.USES_C else (".c", ".h", "_c.abi3.so")
    return {
        target: source
        for target, source in files.items()
        if "/tests/" not in target and not target.endswith(unwanted)
    }


def _has_compiled(files: dict[str, str]) -> bool:
    return any(name.endswith(tuple(EXTENSION_SUFFIXES)) for name in files)


def _add_root(root: Root, egg: Path) -> list[str]:
    """Copy a root's files into the egg, and return the globs to watch for changes.

    Two roots may each have a setup.py, so a clash of modules fails only when a task imports one.
    """
    with tempfile.TemporaryDirectory(dir=egg.parent) as empty:
        files, watched = collect(root, Path(empty))
    for name, source in files.items():
        target = egg.joinpath(*root.package.split("."), name)
        if not target.exists() or target.read_bytes() == Path(source).read_bytes():
            _copy(source, str(target))
            continue
        message = f"two of the job's folders have {name}. Rename one, or set root_package."
        if target.suffix != ".py":
            raise InvalidJobError(f"cannot package the job's code: {message}")
        target.unlink()
        target.write_text(f"raise ImportError({message!r})\n", "utf-8")
    return watched


def _write_metadata(info: Path) -> None:
    info.mkdir()
    (info / "PKG-INFO").write_text(
        f"Metadata-Version: 2.1\nName: hdpmanager-job\nVersion: {__version__}\n"
    )
    (info / "not-zip-safe").write_text("\n")


def _link(source: str, target: str) -> None:
    """Hard-link a file, which is far quicker than a copy. Nobody may edit it while a job runs."""
    if not os.path.isdir(folder := os.path.dirname(target)):
        os.makedirs(folder)
    try:
        os.link(os.path.realpath(source) if os.path.islink(source) else source, target)
    except OSError:  # The source is another user's, or on another disk.
        _copy(source, target)


def _copy(source: str, target: str) -> None:
    """Copy a file with its mode and its time. `shutil.copy2` does much more, and slowly."""
    with open(source, "rb") as original:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "wb") as copy:
            shutil.copyfileobj(original, copy)
        status = os.fstat(original.fileno())
    os.chmod(target, status.st_mode | stat.S_IWUSR)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))


def _stamp(patterns: list[str]) -> object:
    stats = ((path, os.stat(path)) for path in matching_files(patterns))
    return [(path, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for path, each in stats]
