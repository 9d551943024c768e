"""What a function gets beside its key and value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from hdpmanager.worker.context import Context

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Writer:
    """Takes the output of a map, combine or reduce function, as the function's third argument."""

    #: ``emit(key, value)`` writes one record.
    emit: Callable[[Any, Any], None]

    def __init__(self, context: Context, group: str, phase: str) -> None:
        self._context = context
        self._group = group
        self._phase = phase

    def count(self, name: str, amount: int = 1) -> None:
        """Add to a counter, in the group that is named after the function's module."""
        self._context.count(self._group, name, amount)

    def status(self, text: str) -> None:
        """Set the task's status, which also shows Hadoop that it is alive."""
        self._context.status(str(text))

    def write_to(self, name: str, record: Any) -> None:
        """Write a line to the folder `name` below the output, with tabs between its fields."""
        self._context.write_to(name, record, self._phase)

    def side_input(self, name: str) -> Iterator[Any]:
        """Yield the records of one of the job's `side_inputs`."""
        return self._context.side_input(name)

    def progress(self) -> None:
        """Show Hadoop that the task is alive."""
        self._context.note_progress()


class JobConf(dict[str, str]):
    """Holds the job's properties by their exact names, as a function's optional fourth argument."""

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
