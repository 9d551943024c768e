"""Checks that a class can be a mapper, a combiner or a reducer."""

from __future__ import annotations

import inspect
from functools import cached_property
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.kinds.batches import batching_of
from hdpmanager.worker.kinds.plain_functions import how_to_write

#: The phases of the classes that may play each role.
_PHASES = {"mapper": ("map",), "combiner": ("combine", "reduce"), "reducer": ("reduce",)}
_PARAMETERS = {"map": "line", "map_batch": "batch", "reduce": "key, values"}


def check_class(role: str, job_code: Any) -> None:
    if not isinstance(job_code, type):
        name = type(job_code).__name__
        raise InvalidJobError(f"pass the class itself: {role}={name}, not {role}={name}()")
    if getattr(job_code, "_phase", None) not in _PHASES[role]:
        raise InvalidJobError(
            f"the {role} {job_code.__name__} must be a subclass of hdpmanager.{role.title()}, or a "
            f"function. {how_to_write(role)}"
        )
    if getattr(job_code, "_maps_batches", False):
        _check_batch_mapper(job_code)
        return
    method = "map" if role == "mapper" else "reduce"
    _check_methods(job_code, method)
    # The identity would run in silence in place of a method with the wrong name.
    if _is_inherited(job_code, method):
        for wrong in ("mapper", "reducer", "combiner", "combine", "map", "reduce"):
            if wrong != method and hasattr(job_code, wrong):
                raise InvalidJobError(
                    f"{job_code.__name__} has a method {wrong}, "
                    f"but a {role}'s must be named {method}"
                )


def _check_batch_mapper(job_code: Any) -> None:
    if _is_inherited(job_code, "map_batch"):
        raise InvalidJobError(f"{job_code.__name__} needs a method map_batch(self, batch)")
    _check_methods(job_code, "map_batch")
    settings = job_code.batch_size, job_code.batch_format
    if not any(isinstance(each, (property, cached_property)) for each in settings):
        batching_of(job_code, job_code.__name__)


def takes_tables(job_code: Any) -> bool:
    return getattr(job_code, "_maps_batches", False) and job_code.batch_format != "list"


def _is_inherited(job_code: type, method: str) -> bool:
    """Tell whether the class has only the library's default for the method."""
    owner = next(base for base in job_code.__mro__ if method in vars(base))
    return owner.__module__.startswith("hdpmanager.")


def _check_methods(job_code: Any, method: str) -> None:
    name, parameters = job_code.__name__, _PARAMETERS[method]
    function = inspect.getattr_static(job_code, method)
    try:
        if inspect.isfunction(function):
            inspect.signature(function, follow_wrapped=False).bind(job_code, *parameters.split())
    except TypeError:
        raise InvalidJobError(f"{name}.{method} must take (self, {parameters})") from None
    if inspect.isgeneratorfunction(job_code.setup):
        raise InvalidJobError(f"{name}.setup cannot yield records. Only {method} and teardown can.")
    if not callable(getattr(job_code, "line_grep", print)):
        raise InvalidJobError(f"{name}.line_grep must be a method that returns what to look for")
