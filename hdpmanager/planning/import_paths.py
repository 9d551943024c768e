"""Names for the user's code: ``jobs.Words``, ``jobs:Words`` or ``path/jobs.py:Words``."""

from __future__ import annotations

import os
import re
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.owners import short_hash
from hdpmanager.worker.kinds.lone_reducers import FOLDS
from hdpmanager.worker.usercode.loading import find


class ImportPath(NamedTuple):
    #: The modules' names come first, and then the attributes' names.
    names: list[str]
    #: This is the first module's file, if the path names one.
    file: Path | None = None

    @classmethod
    def parse(cls, role: str, text: str) -> ImportPath:
        if text in (*FOLDS, "len"):
            return cls(["builtins", text])
        before, _, after = text.rpartition(":")
        if before.endswith((".py", ".pyc")) or "/" in before:
            file = Path(os.path.expanduser(before)).absolute()
            if not file.is_file():
                raise InvalidJobError(f"cannot import the {role}: there is no file {file}")
            is_shadowed = file.suffix == ".pyc" and file.with_suffix(".py").exists()
            stem = file.name if is_shadowed else re.sub(r"\.pyc?$", "", file.name)
            return cls([stem.replace(".", "_"), *after.split(".")], file)
        names = text.replace(":", ".").split(".")
        if len(names) < 2 or not all(names) or any(c in text for c in " /") or names[-1] == "py":
            raise InvalidJobError(
                f'the {role} {text!r} is not an import path, such as "jobs.Words" or '
                '"jobs.py:Words". For a program, use Command([...]).'
            )
        return cls(names)

    def __str__(self) -> str:
        return ".".join(self.names)

    def load(self) -> Any:
        """Import the object into this process. Its folder stays on sys.path for later imports."""
        folder = str(self.file.parent if self.file else Path.cwd())
        if folder not in sys.path:
            sys.path.insert(0, folder)
        if not self.file:
            return find(str(self))
        module = _import_file(self.names[0], self.file)
        return find(str(self), lambda _: module)


def _import_file(name: str, file: Path) -> ModuleType:
    known = sys.modules.get(name)
    if known and Path(getattr(known, "__file__", None) or "") == file:
        return known
    if known:  # Another module has the name, and keeps it.
        name = f"{name}_{short_hash(str(file))}"
    loader = SourcelessFileLoader if file.suffix == ".pyc" else SourceFileLoader
    module_spec = spec_from_file_location(name, loader=loader(name, str(file)))
    assert module_spec and module_spec.loader
    module = sys.modules[name] = module_from_spec(module_spec)
    try:
        module_spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
