"""Turning the user's classes, functions and import paths into what a task can load."""

from __future__ import annotations

import sys
from functools import cached_property, reduce
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from hdpmanager.egg.contents import find_module, is_installed, is_standard, module_files
from hdpmanager.errors import InvalidJobError
from hdpmanager.interpreter import script_module_name
from hdpmanager.planning.import_paths import ImportPath
from hdpmanager.planning.pickling import (
    digest_of_arguments,
    pickle_by_value,
    pickle_conf,
    stable_digest,
)
from hdpmanager.planning.roots import Roots
from hdpmanager.planning.script import Script
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.formats.own import is_own_format
from hdpmanager.worker.command import Command
from hdpmanager.worker.kinds.lone_reducers import (
    NUMERIC_LIBRARIES,
    is_fold,
    is_from_library,
    stands_alone,
)
from hdpmanager.worker.kinds.registry import check_role
from hdpmanager.worker.kinds.slips import names_in
from hdpmanager.worker.usercode.code import Code
from hdpmanager.worker.usercode.loading import NameNotFound


class References:
    """Resolves the user's code for tasks in this process, which only need it imported."""

    def job_code(self, role: str, job_code: Any) -> Any:
        return ImportPath.parse(role, job_code).load() if isinstance(job_code, str) else job_code

    def function(self, role: str, function: Any) -> Any:
        return ImportPath.parse(role, function).load() if isinstance(function, str) else function

    def serializer(self, serializer: Any) -> Any:
        return serializer

    def conf(self, conf: Any) -> Any:
        return conf


class EggReferences(References):
    """Makes references that tasks load from the egg, and adds the code they need to `roots`."""

    def __init__(self, roots: Roots, has_code_version: bool) -> None:
        self._roots = roots
        self._has_code_version = has_code_version
        self._main = sys.modules["__main__"]
        self._script_name = script_module_name(self._main)
        #: Tasks import this module in place of ``__main__``. It is None until something needs it.
        self.script: str | None = None
        self.prelude: str | None = None
        #: This maps each reference to its object in this process, or to the object's `ImportPath`.
        self.originals: dict[Code, Any] = {}
        self.copied_classes: list[type] = []
        #: This holds the dotted paths of the tasks' code, and the names in what travels by value.
        self.mentioned: set[str] = set()

    @cached_property
    def _script(self) -> Script:
        return Script(Path(self._main.__file__ or "").absolute())

    def job_code(self, role: str, job_code: Any) -> Code | Command | None:
        if isinstance(job_code, str) and role != "mapper" and _names_library_function(job_code):
            job_code = _library_function(role, job_code)
        if isinstance(job_code, str):
            module, _, name = job_code.rpartition(".")
            if module not in ("__main__", self._script_name) or not hasattr(self._main, name):
                return self._from_path(role, job_code)
            job_code = getattr(self._main, name)
        if job_code is None or isinstance(job_code, Command):
            return job_code
        check_role(role, job_code)
        if is_fold(job_code):
            return self._from_path(role, job_code.__name__)
        if stands_alone(role, job_code) and is_from_library(job_code):
            return self._pickled(job_code)  # The pickle holds its name, and the library stays here.
        self.prelude = getattr(job_code, "_task_prelude", self.prelude)
        return self._from_object(job_code, has_role=True)

    def serializer(self, serializer: Any) -> Code | str | RecordFormat:
        if isinstance(serializer, (str, RecordFormat)):
            return serializer
        return self._from_any(serializer)._replace(is_file_format=is_own_format(serializer))

    def function(self, role: str, function: Any) -> Code:
        return (
            self._from_path(role, function)
            if isinstance(function, str)
            else self._from_any(function)
        )

    def _from_any(self, value: Any) -> Code:
        is_code = isinstance(value, (type, FunctionType))
        return self._from_object(value) if is_code else self._pickled(value)

    def _pickled(self, value: Any) -> Code:
        """Return a reference whose name holds the value's settings, which `code_version` omits."""
        name = type(value).__name__
        try:
            code = self.conf(value)
            assert code
            return code._replace(path=f"{name}-{stable_digest(value)[:12]}")
        except InvalidJobError:  # The value is of a local class, or holds a lambda.
            code = self._by_value(value, name)
            return code._replace(path=f"{name}-{stable_digest(code.pickled)[:12]}")

    def conf(self, conf: Any) -> Code | None:
        if conf is None:
            return None
        data, named = pickle_conf(conf)
        if not all(self._is_importable(each) for each in named if each.__module__ == "__main__"):
            return self._by_value(conf, "conf")
        for each in named:
            self._ship_module(each.__module__, even_installed=False)
            self._mention(each)
        return Code("conf", data)

    def _from_object(self, value: Any, has_role: bool = False) -> Code:
        name = getattr(value, "__qualname__", type(value).__name__)
        if not self._is_importable(value):
            code = self._by_value(value, name.rpartition("<locals>.")[2])
            if not self._has_code_version:  # `resume` then compares the whole pickle.
                return code
            return code._replace(arguments=digest_of_arguments(value, self._is_importable))
        if value.__module__ == "__main__":
            self._script.refuse_stale_globals(name.partition(".")[0])
        # With a root package, a task from elsewhere is refused rather than shipped.
        if value.__module__ == "__main__" or not (has_role and self._roots.package):
            self._ship_module(value.__module__, even_installed=True)
        self._mention(value)
        code = Code(self._path_of(value))
        self.originals[code] = value
        return code

    def _path_of(self, value: Any) -> str:
        module = self._script_name if value.__module__ == "__main__" else value.__module__
        return f"{module}.{value.__qualname__}"

    def _mention(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            self.mentioned.add(value.__name__)
        elif isinstance(value, FunctionType) and not self._is_importable(value):
            self.mentioned.update(names_in(value.__code__))
        elif value.__module__ != "__main__" or self._is_importable(value):
            self.mentioned.add(self._path_of(value))

    def _is_importable(self, value: Any) -> bool:
        if not isinstance(value, (type, FunctionType)):
            return False
        module, names = sys.modules.get(value.__module__), value.__qualname__.split(".")
        if reduce(lambda owner, name: getattr(owner, name, None), names, module) is not value:
            return False
        if module is self._main:
            return bool(self._script_name) and not self._script.defines_in_block(names[0])
        return _top_of(value.__module__) is not None

    def _by_value(self, value: Any, name: str) -> Code:
        data, named = pickle_by_value(value, name)
        for each in named:
            self._mention(each)
            if isinstance(each, FunctionType) and each.__module__ == "__main__":
                # A function of the script is copied even if it is importable.
                self.mentioned.update(names_in(each.__code__))
            elif isinstance(each, type) and (
                each.__module__ == "__main__" or not self._is_importable(each)
            ):
                self.copied_classes.append(each)
        modules = {m.__name__ if isinstance(m, ModuleType) else m.__module__ for m in named}
        if "__main__" in modules:
            self._roots.add_folder(self._script.path.parent if self._script_name else Path.cwd())
        for module in sorted(filter(None, modules - {"__main__"})):
            self._ship_module(module, even_installed=False)
        cloudpickle = _top_of("cloudpickle")
        assert cloudpickle
        self._roots.contents.files.update(module_files("cloudpickle", cloudpickle))
        return Code(name, data, is_by_value=True)

    def _ship_module(self, name: str, even_installed: bool) -> None:
        if name == "__main__":
            self._ship_script()
        elif (top := _top_of(name)) and not is_standard(top) and top.name != "hdpmanager":
            own_file = Path(getattr(sys.modules.get(name), "__file__", None) or top)
            if not self._roots.holds(own_file) and (even_installed or not is_installed(top)):
                self._roots.add_module(name.split("."), top)

    def _ship_script(self) -> None:
        assert self._script_name
        self.script, path = self._script_name, self._script.path
        self.mentioned.add(self.script)
        names = self.script.split(".")
        if len(names) == 1:
            self._roots.add_folder(path.resolve().parent)
        elif not self._roots.holds(path):  # python -m package.module
            self._roots.add_module(names, path.parents[len(names) - 2])
        self._roots.add_file("/".join(names) + ".py", path)

    def _from_path(self, role: str, text: str) -> Code:
        path = ImportPath.parse(role, text)
        code = self._shipped(role, path)
        self.mentioned.add(code.path)
        self.originals.setdefault(code, path._replace(names=code.path.split(".")))
        return code

    def _shipped(self, role: str, path: ImportPath) -> Code:
        names, file = path
        if file:
            self._roots.add_folder(file.parent)
            self._roots.add_file(names[0] + (".pyc" if file.suffix == ".pyc" else ".py"), file)
            return Code(".".join(names))
        if names[0] in ("hdpmanager", "builtins"):
            return Code(".".join(names))
        if self._roots.package:
            return self._from_root_package(names)
        top = find_module(names[0], child=names[1])
        if top is None:
            raise InvalidJobError(
                f"cannot import the {role} {path}: there is no module {names[0]} in the working "
                "directory or on sys.path"
            )
        if not is_standard(top):
            self._roots.add_module(names[:-1], top)
        return Code(".".join(names))

    def _from_root_package(self, names: list[str]) -> Code:
        root = self._roots.contents.roots[0]
        prefix = root.package.split(".")
        is_inside = any(Path(root.folder, names[0] + suffix).exists() for suffix in ("", ".py"))
        if names[: len(prefix)] == prefix and not is_inside:
            names = names[len(prefix) :]
        self._roots.include_packages(root, names[:-1])
        return Code(".".join([*prefix, *names]))


def _top_of(module_name: str) -> Path | None:
    """Return a loaded module's top-level file or folder, or None if its path and name differ."""
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if not file:
        return None
    names, path = module_name.split("."), Path(file).absolute()
    if path.stem == "__init__":
        path = path.parent
    if [*path.parent.parts, path.name.partition(".")[0]][-len(names) :] != names:
        return None
    return path if len(names) == 1 else path.parents[len(names) - 2]


def _names_library_function(path: str) -> bool:
    """Tell whether an import path leads into Python's own library, or a numeric one."""
    top, dot, _ = path.partition(".")
    if not dot or not all(name.isidentifier() for name in path.split(".")):
        return path == "len"
    place = find_module(top)
    return top in NUMERIC_LIBRARIES or (is_standard(place) if place else top == "math")


def _library_function(role: str, path: str) -> Any:
    try:
        return ImportPath.parse(role, path).load()
    except (ImportError, AttributeError, NameNotFound) as error:
        raise InvalidJobError(f"cannot import the {role} {path}: {error}") from None
