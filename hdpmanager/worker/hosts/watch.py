"""Noticing a change in anything that some modules and objects hold."""

from __future__ import annotations

import functools
import io
import pickle
import sys
import threading
import warnings
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain
from operator import attrgetter, is_, methodcaller
from types import CellType, FunctionType, ModuleType
from typing import Any

from hdpmanager.records.values import SCALARS

_LOCKS = {type(threading.Lock()), type(threading.RLock())}
_FUTURE_IMPORT = type(annotations)
_STATELESS = SCALARS | _LOCKS | {bytes, _FUTURE_IMPORT}
#: Longer containers are only compared with a copy. Python caches the ints up to this one, so the
#: lengths of shorter containers can be compared by identity.
_LARGE = 256
_DICTS = dict, defaultdict, OrderedDict
_CACHE = type(functools.cache(int))


class Watch:
    """Detects changes: in containers by their items' identity, which is quick, else by pickling."""

    def __init__(self, modules: Mapping[str, ModuleType], objects: list[Any]) -> None:
        self._modules = modules
        self._containers: list[Any] = []
        self._caches: list[Any] = []
        self._cells: list[CellType] = []
        self._functions: list[FunctionType] = []
        self._others: list[Any] = []
        self._waiting = list(objects)
        for module in modules.values():
            self._waiting += self._names_in(vars(module))
        seen: dict[int, Any] = {}
        self._pickled = b""
        while self._waiting:
            while self._waiting:
                if type(value := self._waiting.pop()) not in _STATELESS and id(value) not in seen:
                    seen[id(value)] = value
                    self._waiting += self._parts_of(value)
            self._pickled, named = self._pickle_others()
            code = (each for each in named if type(each) not in _STATELESS)
            self._waiting = [each for each in code if id(each) not in seen]
        large = [each for each in self._containers if len(each) > _LARGE]
        self._large, self._copies = large, [each.copy() for each in large]
        self._containers = [each for each in self._containers if len(each) <= _LARGE]
        self._dicts = [each for each in self._containers if isinstance(each, Mapping)]
        self._at_first = self._contents()

    def _contents(self) -> list[Any]:
        return [
            *map(len, self._containers),
            *chain.from_iterable(self._containers),
            *chain.from_iterable(map(methodcaller("values"), self._dicts)),
            *map(attrgetter("cell_contents"), self._cells),
            *map(attrgetter("__defaults__"), self._functions),
        ]

    def has_changed(self) -> bool:
        for cache in self._caches:
            cache.cache_clear()  # Every watched cache was empty at first.
        if not all(map(is_, self._contents(), self._at_first)) or self._large != self._copies:
            return True
        return bool(self._others) and self._pickle_others()[0] != self._pickled

    def _parts_of(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if kind in (*_DICTS, list, set):
            self._containers.append(value)
        if kind in (list, set, tuple, frozenset):
            return list(value)
        if kind in _DICTS:
            return [*value, *value.values()]
        if kind is CellType:
            self._cells.append(value)
            return [value.cell_contents]
        if kind in (staticmethod, classmethod, property):
            return [value.fget if kind is property else value.__func__]
        if isinstance(value, (type, FunctionType, _CACHE)):
            return () if self._is_from_library(value) else self._parts_of_code(value)
        if not isinstance(value, ModuleType):
            self._others.append(value)
        return ()

    def _parts_of_code(self, value: Any) -> Iterable[Any]:
        if isinstance(value, type):
            return [value.__bases__, *self._names_in(vars(value))]
        if isinstance(value, _CACHE):
            if value.cache_info().currsize:
                raise pickle.PicklingError("what a cache holds is not to be had")
            self._caches.append(value)
            return [value.__wrapped__]
        self._functions.append(value)
        # A function that came by value has globals that belong to no module.
        names = () if "__spec__" in value.__globals__ else self._names_in(value.__globals__)
        return [value.__defaults__, value.__kwdefaults__, vars(value), value.__closure__, *names]

    def _names_in(self, names: Mapping[str, Any]) -> list[Any]:
        self._containers.append(names)
        return [
            value
            for name, value in names.items()
            if name != "_abc_impl" and (name[:2] != "__" or name[-2:] != "__" or name == "__init__")
        ]

    def _is_from_library(self, value: Any) -> bool:
        module = value.__module__
        is_users = module in self._modules or module == "__main__" or module not in sys.modules
        return not is_users and "<" not in value.__qualname__

    def _pickle_others(self) -> tuple[bytes, list[Any]]:
        """Return a pickle of the other objects, and the code that those objects refer to."""
        file = io.BytesIO()
        pickler = _NamingCode(file)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            pickler.dump(self._others)
        return file.getvalue(), pickler.named


class _NamingCode(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.named: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        is_code = isinstance(value, (type, FunctionType, _CACHE, ModuleType))
        if value is int or not (is_code or type(value) in _STATELESS):
            return NotImplemented
        self.named.append(value)
        return int, (id(value),)  # The pickle is only compared, never loaded.
