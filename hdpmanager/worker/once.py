"""The objects that `Task.once` keeps, and how two calls are known to be the same."""

from __future__ import annotations

import gc
import hashlib
import pickle
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import reduce
from threading import RLock
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from hdpmanager.errors import RecordError

AN_ITERATOR = (
    "once cannot keep what {name} returns, as it is an iterator, which the first split would use "
    "up. Return a list or a dict."
)
CALLED_AGAIN = (
    "once calls {name} again, since its result holds your own classes or functions, and your "
    "modules were imported afresh. That happens when a task changes a global or leaves a file in "
    "its working directory, or a global cannot be pickled. Keep state on self, or in once."
)
_ADVICE = "Give once a function from the top of a module, and pass what it needs as arguments."


class KeptObjects:
    """Holds the result of each call, for as long as a process works on one run."""

    def __init__(self) -> None:
        self._objects: dict[bytes, Any] = {}
        #: These objects have been searched, and hold none of the user's code.
        self._independent: set[bytes] = set()
        self._dropped: set[bytes] = set()
        self._lock = RLock()

    def get(self, key: bytes, make: Callable[[], Any]) -> Any:
        with self._lock:
            if key not in self._objects:
                self._objects[key] = make()
            return self._objects[key]

    def was_dropped(self, key: bytes) -> bool:
        return key in self._dropped and key not in self._objects

    def drop_those_from(self, modules: Collection[str]) -> None:
        """Drop each object that holds classes or functions of modules that are imported afresh.

        Its classes would be strangers to the new ones, so that `isinstance` and ``==`` would be
        false with no error.
        """
        for key in self._objects.keys() - self._independent:
            if _holds_code_of(self._objects[key], modules):
                del self._objects[key]
                self._dropped.add(key)
            else:
                self._independent.add(key)


def _holds_code_of(root: Any, modules: Collection[str]) -> bool:
    waiting, seen = [root], set()
    while waiting:
        value = waiting.pop()
        if issubclass(type(value), (type, FunctionType)):
            if value.__module__ in modules:
                return True
        elif not issubclass(type(value), ModuleType) and id(value) not in seen:
            seen.add(id(value))
            waiting += filter(gc.is_tracked, gc.get_referents(value))
    return False


def key_of(call: Any, side_inputs: Mapping[int, str]) -> bytes:
    """Return a digest of a function with its arguments, or raise if they cannot be compared.

    `side_inputs` names, by their id, the iterators from `side_input` that are still unread.
    """
    digest = hashlib.sha256()
    try:
        _CallPickler(digest.update, side_inputs).dump(call)
    except RecordError:
        raise
    except Exception as error:
        raise RecordError(
            f"once compares arguments by their pickles, and one has none ({error}). Pass a path "
            "or a name in its place."
        ) from None
    return digest.digest()


class _CallPickler(pickle.Pickler):
    """Pickles code by what identifies it, since code that came by value has no import path."""

    def __init__(self, write: Callable[[bytes], None], side_inputs: Mapping[int, str]) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=4)
        self.fast = True  # Otherwise equal arguments would differ by which objects they share.
        self._side_inputs = side_inputs

    def reducer_override(self, value: Any) -> Any:
        if value is tuple:
            return NotImplemented
        identity = self._identity(value)
        return NotImplemented if identity is None else (tuple, (identity,))

    def _identity(self, value: Any) -> tuple[Any, ...] | None:
        if isinstance(value, MethodType):
            if not isinstance(value.__self__, type):
                raise _ambiguous(value, "is bound to an object that may change")
            return value.__self__, value.__name__
        if isinstance(value, Iterator):
            if id(value) in self._side_inputs:
                return "side input", self._side_inputs[id(value)]
            raise RecordError(
                "once cannot compare an iterator, except one that side_input has just returned. "
                "Pass a list, or let the function make the iterator."
            )
        # A decorator such as lru_cache gives a callable that is no function, but has the names.
        if not (callable(value) and hasattr(value, "__qualname__")):
            return None
        return _code_identity(value)


def _code_identity(code: Any) -> tuple[Any, ...] | None:
    module, name = getattr(code, "__module__", None), code.__qualname__
    if "<lambda>" in name:
        raise _ambiguous(code, "has no name")
    if _is_found_by_name(code, module, name):
        return module, name
    if isinstance(code, FunctionType):
        if code.__closure__:
            raise _ambiguous(code, "depends on the variables around it")
        place = code.__code__.co_filename, code.__code__.co_firstlineno
        return module, name, place, code.__defaults__, code.__kwdefaults__
    if isinstance(code, type):
        if "<locals>" in name:
            raise _ambiguous(code, "is made inside a function")
        return module, name
    return (code.__wrapped__,) if hasattr(code, "__wrapped__") else None


def _is_found_by_name(code: Any, module: str | None, name: str) -> bool:
    found = reduce(
        lambda owner, part: getattr(owner, part, None),
        name.split("."),
        sys.modules.get(module or ""),
    )
    return found is code


def _ambiguous(code: Any, why: str) -> RecordError:
    return RecordError(f"once cannot tell {code.__qualname__} from others, as it {why}. {_ADVICE}")
