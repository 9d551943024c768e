"""Pickling what has no import path, and noting which code the result will need."""

from __future__ import annotations

import functools
import hashlib
import io
import linecache
import marshal
import pickle
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.interpreter import PICKLE_PROTOCOL
from hdpmanager.worker.usercode.loading import ByValue, cached_again

_CachedFunction = type(functools.cache(int))


def pickle_conf(conf: Any) -> tuple[bytes, list[Any]]:
    """Return the pickle, and the classes and functions that it names."""
    try:
        return _dump(conf, pickle.Pickler)
    except Exception as error:
        raise InvalidJobError(
            f"conf cannot be pickled: {error}. Pass plain data, and make the rest in setup()."
        ) from error


def pickle_by_value(value: Any, name: str) -> tuple[bytes, list[Any]]:
    import cloudpickle

    class KeepsFilenames(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, CodeType):  # cloudpickle drops the filename that tracebacks need.
                return marshal.loads, (marshal.dumps(obj),)
            if isinstance(obj, _CachedFunction) and not _is_in_a_module(obj):
                return cached_again, (obj.__wrapped__, obj.cache_parameters())
            return super().reducer_override(obj)

    try:
        named = _dump(value, KeepsFilenames)[1]
    except Exception as error:
        raise InvalidJobError(
            f"{name} has no import path, and cannot be pickled either: {error}. It may use a "
            "global such as an open file or the manager. Make that in setup(), or pass it in conf."
        ) from error
    classes = [each for each in named if isinstance(each, type) and each.__module__ == "__main__"]
    functions = [each for each in named if isinstance(each, FunctionType)]
    # A notebook's cells are known to linecache alone.
    files = {f.__code__.co_filename for f in functions if f.__module__ == "__main__"}
    sources = {filename: linecache.getlines(filename) for filename in sorted(files)}
    return _dump(ByValue(value, classes, sources), KeepsFilenames)[0], named


def _is_in_a_module(function: Any) -> bool:
    return function.__module__ != "__main__" and "<" not in function.__qualname__


def _dump(value: Any, base: Any) -> tuple[bytes, list[Any]]:
    named = []

    class Noting(base):  # type: ignore[misc]
        def persistent_id(self, obj: Any) -> None:
            if isinstance(obj, (type, FunctionType, _CachedFunction, ModuleType)):
                named.append(obj)

    file = io.BytesIO()
    Noting(file, PICKLE_PROTOCOL).dump(value)
    return file.getvalue(), named


def stable_digest(value: Any, stand_in: Callable[[Any], Any] = lambda _: None) -> str:
    """Return a digest that is the same in another process.

    Plain pickles vary with the order of sets and the sharing of strings. If `stand_in` returns
    anything but None for an object, that value is digested in the object's place.
    """

    class Stable(pickle.Pickler):
        def persistent_id(self, obj: Any) -> Any:
            if type(obj) in (set, frozenset):
                return [type(obj).__name__, *sorted(stable_digest(each, stand_in) for each in obj)]
            return stand_in(obj)

    file = io.BytesIO()
    pickler = Stable(file, PICKLE_PROTOCOL)
    pickler.fast = True
    try:
        pickler.dump(value)
    except (ValueError, RecursionError):  # The value contains itself.
        return hashlib.sha256(pickle.dumps(value, PICKLE_PROTOCOL)).hexdigest()
    return hashlib.sha256(file.getvalue()).hexdigest()


def digest_of_arguments(job_code: Any, is_importable: Callable[[Any], bool]) -> str:
    """Return a digest of the values that a task is bound to, or "" if it is nothing but code.

    Such values are settings, which `code_version` does not cover: the arguments of a partial, the
    attributes of an instance, and the defaults and captured variables of a function.
    """
    seen: dict[int, Any] = {}
    has_values = False

    def stand_in(value: Any) -> Any:
        nonlocal has_values
        if not isinstance(value, (type, FunctionType, _CachedFunction, ModuleType)):
            has_values = True
            return None
        bound = [] if id(value) in seen or is_importable(value) else _bound_to(value)
        seen[id(value)] = value
        name = (
            f"{getattr(value, '__module__', '')}.{getattr(value, '__qualname__', value.__name__)}"
        )
        return " ".join([name, *(stable_digest(each, stand_in) for each in bound)]).encode()

    try:
        digest = stable_digest(job_code, stand_in)
    except Exception:  # Only cloudpickle can pickle some value, and it includes the code.
        return stable_digest(pickle_by_value(job_code, "the task")[0])
    return digest if has_values else ""


def _bound_to(code: Any) -> list[Any]:
    if isinstance(code, FunctionType):
        cells = [cell.cell_contents for cell in code.__closure__ or ()]
        return [*cells, *(code.__defaults__ or ()), *(code.__kwdefaults__ or {}).values()]
    if isinstance(code, type) and "<locals>" in code.__qualname__:
        own = [name for name in vars(code) if name == "__init__" or not name.startswith("__")]
        return [*code.__bases__, *(_function_of(vars(code)[name]) for name in own)]
    return [code.__wrapped__] if isinstance(code, _CachedFunction) else []


def _function_of(member: Any) -> Any:
    return member.fget if isinstance(member, property) else getattr(member, "__func__", member)
