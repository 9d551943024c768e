"""The kind for functions that take a writer, as in Pydoop Script."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

from hdpmanager import core
from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.interpreter import script_module_name
from hdpmanager.records.sinks import Sink
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.base import PythonKind, with_raw_lines
from hdpmanager.worker.kinds.lone_reducers import of_values, stands_alone
from hdpmanager.worker.kinds.plain_functions import how_to_write, uses_a_writer
from hdpmanager.worker.kinds.writer import JobConf, Writer
from hdpmanager.worker.loops.step import Step
from hdpmanager.worker.spec import Spec

_IDENTITY_GROUP = "hdpmanager.worker.functions"  # Users' code may look counters up by this name.


class Functions(PythonKind):
    name = "functions"
    takes_offsets = True

    def __str__(self) -> str:
        return "functions of (key, value, writer)"

    def claims(self, role: str, job_code: Any) -> bool:
        return callable(job_code)

    def check(self, role: str, job_code: Any) -> None:
        takes_conf(job_code, role)

    def adapt(self, spec: Spec) -> Spec:
        return with_raw_lines(super().adapt(spec))

    def step(self, context: Context, job_code: Any, phase: str) -> Step:
        if phase != "map" and stands_alone("reducer", job_code):
            return FunctionStep(partial(_emit_result, of_values(job_code)), context, phase)
        identity = identity_mapper if phase == "map" else identity_reducer
        return FunctionStep(job_code or identity, context, phase)


class FunctionStep(Step):
    """Calls a function with a writer. A gate guards `emit`, as the user's threads may call it."""

    def __init__(self, function: Any, context: Context, phase: str) -> None:
        self._function = function
        self._context = context
        self._tally = context.tally
        self.group = _module_name(function)
        self._gate = core.Gate()
        self._writer = Writer(context, self.group, phase)
        self._writer.emit = self._gate.emit
        self._conf = JobConf(context.spec.options.properties) if takes_conf(function) else None

    def run(self, calls: Iterable[tuple[Any, ...]], sink: Sink) -> None:
        function, writer, conf = self._function, self._writer, self._conf
        with self._gate:
            self._gate.target = sink.emitter()
        if conf is None:
            for key, value in calls:
                if (result := function(key, value, writer)) is not None:
                    self._note(result)
        else:
            for key, value in calls:
                if (result := function(key, value, writer, conf)) is not None:
                    self._note(result)

    def _note(self, result: Any) -> None:
        """Count a returned value as a dropped record, except an int, which may be a status."""
        self._tally.dropped_returns += not isinstance(result, int)

    def pass_on(self, records: Iterable[Any], sink: Sink) -> None:
        for key, value in records:
            sink.emit(key, value)

    def finish(self, sink: Sink) -> None:
        with self._gate:
            self._gate.target = self._refuse_late

    def _refuse_late(self, key: Any, value: Any) -> None:
        with self._context.critical():
            raise RecordError(
                "writer.emit was called after the function's last call had returned. "
                "Wait for your threads before the function returns."
            )


def _emit_result(result_of: Any, key: Any, values: Iterable[Any], writer: Writer) -> None:
    writer.emit(key, result_of(values))


def identity_mapper(offset: int, text: str, writer: Writer) -> None:
    writer.emit(offset, text)


def identity_reducer(key: Any, values: Iterable[Any], writer: Writer) -> None:
    for value in values:
        writer.emit(key, value)


def takes_conf(function: Any, role: str = "mapper") -> bool:
    """Tell whether a function takes a fourth argument, `conf`. Raise if it cannot play the role."""
    import inspect

    name = getattr(function, "__name__", repr(function))
    lazy = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    forms = (function, inspect.unwrap(function), type(function).__call__)
    is_lazy = any(test(form) for test in lazy for form in forms)
    signature = inspect.signature(function)
    fourth = list(signature.parameters.values())[3:4]
    # A fourth argument with a default of its own, such as pattern=WORD, is not for us to fill.
    has_own_default = fourth and fourth[0].default not in (inspect.Parameter.empty, None)
    for count in (3, 4) if has_own_default and fourth[0].name != "conf" else (4, 3):
        try:
            signature.bind(*range(count))
        except TypeError:
            continue
        if is_lazy and not uses_a_writer(function):
            break
        if is_lazy:
            raise InvalidJobError(
                f"{name} is a generator or coroutine, so calling it would do nothing. "
                "Use writer.emit(key, value) in place of yield."
            )
        return count == 4
    pydoops = " In Pydoop's style, it takes (key, value, writer) or (key, value, writer, conf)."
    advice = how_to_write(role) + (pydoops if uses_a_writer(function) else "")
    raise InvalidJobError(f"{name}{signature} does not fit. {advice}")


def _module_name(function: Any) -> str:
    name: str = getattr(getattr(function, "func", function), "__module__", None) or "__main__"
    if name == __name__:
        return _IDENTITY_GROUP
    main = sys.modules["__main__"]
    return (script_module_name(main) or name) if name == main.__name__ == "__main__" else name
