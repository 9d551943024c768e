"""Whether the user's objects can be the tasks of one job."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.settings import CLASSES, COMMANDS, FUNCTIONS, Command
from hdpmanager.worker.tasks import Combiner, Mapper, Reducer, Task

_BASES: dict[str, tuple[type[Task], ...]] = {
    "mapper": (Mapper,),
    "combiner": (Combiner, Reducer),
    "reducer": (Reducer,),
}


def kind_of_tasks(tasks: Iterable[tuple[str, Any]]) -> str:
    """Check each task in its role, and return what they all are."""
    kinds = {kind_of(role, task) for role, task in tasks if task is not None}
    if len(kinds) > 1:
        raise InvalidJobError(
            "a job's tasks must be all classes, all functions or all commands, but this one "
            f"mixes {' and '.join(sorted(kinds))}. To use both, chain two jobs with input_jobs."
        )
    return kinds.pop() if kinds else CLASSES


def kind_of(role: str, task: Any) -> str:
    if isinstance(task, Command):
        return COMMANDS
    if isinstance(task, type):
        _check_class(role, task)
        return CLASSES
    if isinstance(task, Task):
        name = type(task).__name__
        raise InvalidJobError(f"pass the class itself: {role}={name}, not {role}={name}()")
    if not callable(task):
        raise InvalidJobError(
            f"{role} must be a class, a function, a Command or an import path, not {task!r}"
        )
    from hdpmanager.worker.functions import takes_conf

    takes_conf(task)
    return FUNCTIONS


def _check_class(role: str, task: type) -> None:
    bases = _BASES[role]
    if not issubclass(task, bases):
        raise InvalidJobError(
            f"the {role} {task.__name__} must be a subclass of hdpmanager.{bases[0].__name__}"
        )
    method = "map" if role == "mapper" else "reduce"
    _check_methods(task, method)
    # The identity would run in silence in place of a method with the wrong name.
    if any(getattr(task, method) is getattr(base, method) for base in bases):
        for wrong in ("mapper", "reducer", "combiner", "combine", "map", "reduce"):
            if wrong != method and hasattr(task, wrong):
                raise InvalidJobError(
                    f"{task.__name__} has a method {wrong}, but a {role}'s must be named {method}"
                )


def _check_methods(task: Any, method: str) -> None:
    import inspect

    name, parameters = task.__name__, "line" if method == "map" else "key, values"
    function = inspect.getattr_static(task, method)
    try:
        if inspect.isfunction(function):
            inspect.signature(function, follow_wrapped=False).bind(task, *parameters.split())
    except TypeError:
        raise InvalidJobError(f"{name}.{method} must take (self, {parameters})") from None
    if inspect.isgeneratorfunction(task.setup):
        raise InvalidJobError(f"{name}.setup cannot yield records. Only {method} and teardown can.")
    if not callable(getattr(task, "line_grep", print)):
        raise InvalidJobError(f"{name}.line_grep must be a method that returns what to look for")
