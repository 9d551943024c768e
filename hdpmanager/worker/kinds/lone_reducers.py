"""Functions of the values alone, such as ``sum`` or ``statistics.mean``, as reducers."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from types import BuiltinMethodType
from typing import Any

from hdpmanager.errors import InvalidJobError

#: A fold of partial results is the fold of all values, so these may be combiners too.
FOLDS: dict[str, Callable[[Iterable[Any]], Any]] = {"sum": sum, "min": min, "max": max}
#: In these libraries, as in Python's own, a second parameter is an option, and never the values.
NUMERIC_LIBRARIES = ("numpy", "pandas", "scipy")


def is_fold(job_code: Any) -> bool:
    return any(job_code is fold for fold in FOLDS.values())


def takes(function: Any, count: int, if_unknown: bool = False) -> bool:
    """Tell whether a function can be called with that many arguments."""
    import inspect

    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # Some built-in functions have none.
        return if_unknown
    try:
        signature.bind(*range(count))
    except TypeError:
        return False
    return True


def is_from_library(function: Any) -> bool:
    """Tell whether a function comes with Python, or from one of the `NUMERIC_LIBRARIES`."""
    while isinstance(function, partial):
        function = function.func
    if isinstance(function, BuiltinMethodType) and not function.__module__:
        function = type(function.__self__)  # This is a method such as numpy.add.reduce.
    name = getattr(function, "__module__", None) or ""
    if name.partition(".")[0] in (*NUMERIC_LIBRARIES, *sys.builtin_module_names):
        return True
    top = sys.modules.get(name.partition(".")[0]) if name != "__main__" else None
    file = (getattr(top, "__file__", None) or "").removesuffix("/__init__.py")
    return os.path.dirname(file).removesuffix("/lib-dynload") == os.path.dirname(os.__file__)


def stands_alone(role: str, job_code: Any) -> bool:
    """Tell whether a reducer or combiner takes only the values, and gives one result."""
    if role == "mapper" or not callable(job_code):
        return False
    if is_fold(job_code):
        return True
    if is_from_library(job_code):
        return takes(job_code, 1, if_unknown=True)
    return not isinstance(job_code, type) and takes(job_code, 1) and not takes(job_code, 2)


def of_values(job_code: Any) -> Callable[[Iterable[Any]], Any]:
    """Return the function for a key's lazy values. Only a list lets it read them twice."""
    if is_fold(job_code):
        return job_code  # type: ignore[no-any-return]
    if job_code is len:
        return lambda values: sum(1 for _ in values)
    return lambda values: job_code(list(values))


def refuse_combining(roles: Iterable[tuple[str, Any]]) -> None:
    """Raise if a function that needs all of a key's values would get partial results."""
    given = {role: job_code for role, job_code in roles if job_code is not None}
    for role in ("combiner", "reducer") if "combiner" in given else ():
        if stands_alone(role, job_code := given.get(role)) and not is_fold(job_code):
            name = getattr(job_code, "__name__", repr(job_code))
            problem = "be a combiner" if role == "combiner" else "go with a combiner"
            raise InvalidJobError(
                f"{name} cannot {problem}, since it needs all of a key's values, and a combiner "
                "turns some into partial results. Leave the combiner out. To count with one, yield "
                "1 for each record, and use sum as both."
            )
