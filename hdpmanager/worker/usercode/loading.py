"""Importing the user's code in a task."""

from __future__ import annotations

import builtins
import importlib
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from types import ModuleType
from typing import Any, NoReturn

from hdpmanager.errors import InvalidJobError
from hdpmanager.interpreter import EGG_ROOT, this_python
from hdpmanager.worker.usercode.code import Code, Imports

_importing = False


class NameNotFound(InvalidJobError):
    """Says that a module loads, but lacks the name that was asked for."""


def is_importing() -> bool:
    return _importing


def refuse_while_importing() -> None:
    if _importing:
        raise InvalidJobError(
            "the module makes a HadoopManager when it is imported, and every task imports it. "
            'Put the code that runs the job under: if __name__ == "__main__":'
        )


def prepare(imports: Imports) -> None:
    """Make the names that the driver knew mean the same here."""
    importlib.invalidate_caches()  # PYTHONPATH may name a file that has only now been linked.
    if imports.prelude:
        importlib.import_module(imports.prelude)
    if imports.root_package:
        from hdpmanager.worker.usercode.root_aliases import RootAliases

        folder = os.path.join(EGG_ROOT, *imports.root_package.split("."))
        sys.meta_path.insert(0, RootAliases(imports.root_package, folder))


def import_script(imports: Imports) -> None:
    if imports.script:
        sys.modules["__main__"] = _import(imports.script)


def load(reference: Code, imports: Imports) -> Any:
    if reference.pickled is not None:
        return _unpickle(reference, imports)
    return find(reference.path, _import)


def _import(name: str) -> ModuleType:
    global _importing
    _importing = True
    try:
        return importlib.import_module(name)
    finally:
        _importing = False


def origin_of(module: object) -> str:
    """Return the file that a module was loaded from, or "" if it has none."""
    # The module's dict is read directly, since getattr would make a lazy module load.
    module_spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
    return str(module_spec.origin) if module_spec and module_spec.has_location else ""


def find(path: str, import_module: Callable[[str], ModuleType] = importlib.import_module) -> Any:
    module_name, *names = path.split(".")
    found: Any = import_module(module_name)
    for name in names[:-1]:
        is_package = isinstance(found, ModuleType) and hasattr(found, "__path__")
        if is_package and not isinstance(getattr(found, name, None), type):
            found = import_module(f"{found.__name__}.{name}")
        else:
            found = getattr(found, name)
    if isinstance(found, ModuleType) and not hasattr(found, names[-1]):
        if names[-1] in ("sum", "min", "max"):  # The module's own code would see the built-in.
            return getattr(builtins, names[-1])
        raise NameNotFound(f"module {found.__name__!r} has no attribute {names[-1]!r}")
    return getattr(found, names[-1])


class ByValue:
    """Carries code through cloudpickle, with the source and classes that cloudpickle would lose."""

    def __init__(self, value: Any, main_classes: list[type], sources: dict[str, list[str]]) -> None:
        self.value = value
        self.main_classes = main_classes
        self.sources = sources

    def install(self) -> Any:
        import linecache

        for filename, lines in self.sources.items():
            linecache.cache[filename] = (0, None, lines, filename)
        for kind in self.main_classes:  # Pickle must find them, as records may be their instances.
            vars(sys.modules["__main__"]).setdefault(kind.__name__, kind)
        return self.value


def cached_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    """Rebuild a function under `lru_cache`, which pickle would only know by its name."""
    return lru_cache(**parameters)(function)


def _unpickle(code: Code, imports: Imports) -> Any:
    assert code.pickled is not None
    needed, here = (text.partition(" on ")[0] for text in (imports.built_for, this_python()))
    if needed != here and b"cloudpickle" in code.pickled:
        raise InvalidJobError(
            f"{code.path} has no import path, so it travels by value and needs {needed}, but the "
            f"task runs on {here}. Set python= to {needed}, or move the code into a module."
        )
    try:
        value = pickle.loads(code.pickled)
    except AttributeError as error:
        raise InvalidJobError(
            f"{code.path} travels by value, but uses an object that pickle knows only by its name, "
            f"as under some decorators ({error}). Move that object into a module, and import it."
        ) from None
    return value.install() if isinstance(value, ByValue) else value


class WithheldArguments(Sequence[str]):
    """Stands in for `sys.argv`, and gives only the script's name, which libraries ask for."""

    def __init__(self, script: str, critical: Callable[[], AbstractContextManager[None]]) -> None:
        self._script = script
        self._critical = critical

    def __getitem__(self, index: Any) -> Any:
        return self._script if index == 0 else self._refuse()

    def __len__(self) -> int:
        self._refuse()

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return repr([self._script])

    def __reduce__(self) -> tuple[Any, ...]:  # multiprocessing sends sys.argv to each child.
        return list, ([self._script],)

    def _refuse(self) -> NoReturn:
        with self._critical():  # Otherwise `except Exception` would go on with defaults.
            raise InvalidJobError(
                "a task reads sys.argv, but the script's arguments are not sent to tasks, as they "
                "may hold secrets. Pass what it needs with conf=, and read that from self.conf."
            )
