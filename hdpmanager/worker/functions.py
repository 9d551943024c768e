"""Tasks that are plain functions, in the manner of Pydoop Script."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.context import Context
from hdpmanager.worker.loading import script_module_name
from hdpmanager.worker.sinks import Sink
from hdpmanager.worker.steps import Step

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Writer:
    """The third argument of a map, combine or reduce function."""

    #: ``emit(key, value)`` writes one record.
    emit: Callable[[Any, Any], None]

    def __init__(self, context: Context, group: str) -> None:
        self._context = context
        self._group = group

    def count(self, name: str, amount: int = 1) -> None:
        """Add to a counter, in the group that is named after the function's module."""
        self._context.count(self._group, name, amount)

    def status(self, text: str) -> None:
        """Set the task's status, which also shows Hadoop that it is alive."""
        self._context.status(str(text))

    def progress(self) -> None:
        """Show Hadoop that the task is alive."""
        self._context.step()


class JobConf(dict[str, str]):
    """The optional fourth argument of a function: the job's properties, under their exact names."""

    def get_int(self, key: str, default: Any = None) -> Any:
        """Return the property as an int, or `default` if it is not set."""
        return self._parsed(key, default, int, "a whole number")

    def get_float(self, key: str, default: Any = None) -> Any:
        """Return the property as a float, or `default` if it is not set."""
        return self._parsed(key, default, float, "a number")

    def get_bool(self, key: str, default: Any = None) -> Any:
        """Return true, yes or 1 as True and false, no or 0 as False, or `default` if not set."""
        return self._parsed(key, default, lambda text: _TRUTHS[text.lower()], "true or false")

    def get_json(self, key: str, default: Any = None) -> Any:
        """Return the property parsed as JSON, or `default` if it is not set."""
        import json

        return self._parsed(key, default, json.loads, "JSON")

    def _parsed(self, key: str, default: Any, parse: Callable[[str], Any], kind: str) -> Any:
        if key not in self:
            return default
        try:
            return parse(self[key])
        except (KeyError, ValueError):
            raise ValueError(f"property {key} must be {kind}, not {self[key]!r}") from None


class FunctionStep(Step):
    def __init__(self, function: Any, context: Context) -> None:
        self._function = function
        self.group = _module_name(function)
        self._writer = Writer(context, self.group)
        self._conf = JobConf(context.settings.properties) if takes_conf(function) else None

    def run(self, calls: Iterable[tuple[Any, ...]], sink: Sink) -> None:
        function, writer, conf = self._function, self._writer, self._conf
        writer.emit = sink.emitter()
        if conf is None:
            for key, value in calls:
                function(key, value, writer)
        else:
            for key, value in calls:
                function(key, value, writer, conf)


def identity_mapper(offset: int, text: str, writer: Writer) -> None:
    writer.emit(offset, text)


def identity_reducer(key: Any, values: Iterable[Any], writer: Writer) -> None:
    for value in values:
        writer.emit(key, value)


def takes_conf(function: Any) -> bool:
    """Whether a function has the fourth argument. Refuses one that cannot be a task."""
    import inspect

    name = getattr(function, "__name__", repr(function))
    lazy = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    forms = (function, inspect.unwrap(function), type(function).__call__)
    if any(test(form) for test in lazy for form in forms):
        raise InvalidJobError(
            f"{name} is a generator or coroutine, so calling it would do nothing. "
            "Use writer.emit(key, value) in place of yield."
        )
    signature = inspect.signature(function)
    fourth = list(signature.parameters.values())[3:4]
    # A fourth argument with a default of its own, such as pattern=WORD, is not for us to fill.
    has_own_default = fourth and fourth[0].default not in (inspect.Parameter.empty, None)
    for count in (3, 4) if has_own_default and fourth[0].name != "conf" else (4, 3):
        try:
            signature.bind(*range(count))
        except TypeError:
            continue
        return count == 4
    raise InvalidJobError(
        f"{name}{signature} must take (key, value, writer) or (key, value, writer, conf)"
    )


def _module_name(function: Any) -> str:
    name: str = getattr(getattr(function, "func", function), "__module__", None) or "__main__"
    main = sys.modules["__main__"]
    return (script_module_name(main) or name) if name == main.__name__ == "__main__" else name
