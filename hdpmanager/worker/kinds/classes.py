"""The kind for subclasses of `Mapper`, `Combiner` and `Reducer`, and for plain functions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, starmap
from typing import Any

from hdpmanager.records.sinks import Sink
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.kinds.instances import InstanceStep
from hdpmanager.worker.kinds.lone_reducers import of_values, stands_alone
from hdpmanager.worker.kinds.plain_functions import (
    check_plain,
    is_plain,
    with_lists_as_pairs,
)
from hdpmanager.worker.loops.step import Step

_GENERATOR_FLAG = 0x20  # This is inspect.CO_GENERATOR, but inspect is slow to import.


class Classes(PythonKind):
    name = "classes"

    def claims(self, role: str, job_code: Any) -> bool:
        return not _is_function(job_code) or is_plain(role, job_code)

    def check(self, role: str, job_code: Any) -> None:
        from hdpmanager.worker.kinds.class_checks import check_class

        (check_plain if _is_function(job_code) else check_class)(role, job_code)

    def slips(self, role: str, job_code: Any) -> Iterable[str]:
        from hdpmanager.worker.kinds.slips import slips_in_class, slips_in_method

        if _is_function(job_code):
            return slips_in_method(getattr(job_code, "__name__", f"the {role}"), job_code)
        return slips_in_class(role, job_code)

    def step(self, context: Context, job_code: Any, phase: str) -> Step:
        if job_code is None:
            return IdentityStep(phase)
        if getattr(job_code, "_maps_batches", False):
            from hdpmanager.worker.kinds.batches import BatchStep

            return BatchStep(job_code, context)
        if phase != "map" and stands_alone("reducer", job_code):
            result_of = of_values(job_code)
            return PlainStep(lambda key, values: (key, result_of(values)), phase)
        if not _is_function(job_code):
            return ClassStep(job_code, context, phase)
        shuffle = context.spec.shuffle
        if (
            phase == "map"
            and (shuffle.reducers or shuffle.sampled_ranges)
            and not _yields(job_code)
        ):
            return PlainStep(with_lists_as_pairs(job_code), phase)
        return PlainStep(job_code, phase)


def _is_function(job_code: Any) -> bool:
    return not (isinstance(job_code, type) or hasattr(job_code, "_task_context"))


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


class ClassStep(InstanceStep):
    def __init__(self, job_code: Any, context: Context, phase: str) -> None:
        super().__init__(job_code, context, phase)
        self._method = getattr(self._instance, "map" if phase == "map" else "reduce")

    def run(self, calls: Iterable[tuple[Any, ...]], sink: Sink) -> None:
        sink.consume(_records(self._method, calls))

    def map(self, records: Iterable[Any], sink: Sink) -> None:
        self.run(zip(records), sink)

    def finish(self, sink: Sink) -> None:
        sink.consume(_records(self._instance.teardown, [()]))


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
