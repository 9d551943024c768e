"""The kind for subclasses of `Mapper`, `Combiner` and `Reducer`, and for plain functions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, starmap
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.records.sinks import Sink
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.kinds.plain_functions import (
    check_plain,
    is_fold,
    is_plain,
    with_lists_as_pairs,
)
from hdpmanager.worker.loops.step import Step

_GENERATOR_FLAG = 0x20  # This is inspect.CO_GENERATOR, but inspect is slow to import.


class Classes(PythonKind):
    name = "classes"

    def claims(self, role: str, task: Any) -> bool:
        return not _is_function(task) or is_plain(role, task)

    def check(self, role: str, task: Any) -> None:
        from hdpmanager.worker.kinds.class_checks import check_class

        (check_plain if _is_function(task) else check_class)(role, task)

    def slips(self, role: str, task: Any) -> Iterable[str]:
        from hdpmanager.worker.kinds.slips import slips_in_class, slips_in_method

        if _is_function(task):
            return slips_in_method(getattr(task, "__name__", f"the {role}"), task)
        return slips_in_class(role, task)

    def step(self, context: Context, task: Any, phase: str) -> Step:
        if task is None:
            return IdentityStep(phase)
        if not _is_function(task):
            return ClassStep(task, context, phase)
        if is_fold(task):
            return PlainStep(lambda key, values: (key, task(values)), phase)
        shuffle = context.spec.shuffle
        if phase == "map" and (shuffle.reducers or shuffle.sample_for) and not _yields(task):
            return PlainStep(with_lists_as_pairs(task), phase)
        return PlainStep(task, phase)


def _is_function(task: Any) -> bool:
    return not (isinstance(task, type) or hasattr(task, "_task_context"))


class IdentityStep(Step):
    def __init__(self, phase: str) -> None:
        self.group = "Mapper" if phase == "map" else "Reducer"

    def map(self, records: Iterable[Any], sink: Sink) -> None:
        sink.consume(records)

    def run(self, calls: Iterable[tuple[Any, ...]], sink: Sink) -> None:
        sink.consume((key, value) for key, values in calls for value in values)


class PlainStep(IdentityStep):
    def __init__(self, function: Callable[..., Any], phase: str) -> None:
        super().__init__(phase)
        self._function = function

    def map(self, records: Iterable[Any], sink: Sink) -> None:
        self.run(zip(records), sink)

    def run(self, calls: Iterable[tuple[Any, ...]], sink: Sink) -> None:
        sink.consume(_records(self._function, calls))


class ClassStep(Step):
    """Calls the methods of `task`, which is a class or an instance that the user has made."""

    def __init__(self, task: Any, context: Context, phase: str) -> None:
        is_class = isinstance(task, type)
        self._task: Any = object.__new__(task) if is_class else task
        self._task._task_context = context
        self._task._phase = phase  # A Reducer may serve as a combiner.
        if is_class:
            self._task.conf = context.load(context.spec.conf)
            self._task.input_path = context.position.path if phase == "map" else None
            task.__init__(self._task)
        self.group = type(self._task).__name__
        self._task.setup()
        self._method = getattr(self._task, "map" if phase == "map" else "reduce")

    def run(self, calls: Iterable[tuple[Any, ...]], sink: Sink) -> None:
        sink.consume(_records(self._method, calls))

    def map(self, records: Iterable[Any], sink: Sink) -> None:
        self.run(zip(records), sink)

    def finish(self, sink: Sink) -> None:
        sink.consume(_records(self._task.teardown, [()]))

    def line_filter(self) -> Callable[[str], object] | None:
        wanted: Any = self._task.line_grep()
        if wanted is None:
            return None
        if isinstance(wanted, re.Pattern):
            return wanted.search
        substrings = [wanted] if isinstance(wanted, str) else list(wanted)
        if not substrings or not all(isinstance(text, str) for text in substrings):
            raise InvalidJobError(
                f"{self.group}.line_grep must return a str, a list of one or more, "
                f"a compiled regex or None, not {wanted!r}"
            )
        return re.compile("|".join(map(re.escape, substrings))).search


def _yields(function: Any) -> bool:
    code = getattr(function, "__code__", None)
    return bool(code and code.co_flags & _GENERATOR_FLAG)


def _records(method: Any, calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    if _yields(method):
        return chain.from_iterable(starmap(method, calls))  # This adds no Python frame per record.
    return _returned_records(method, calls)


def _returned_records(method: Any, calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    for arguments in calls:
        result = method(*arguments)
        if type(result) is not tuple and isinstance(result, Iterator):
            yield from result
        elif result is not None:
            yield result
