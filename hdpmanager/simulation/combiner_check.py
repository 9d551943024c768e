"""Noticing a combiner that changes the answer, since a job may run it on any subset of values."""

from __future__ import annotations

import io
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from hdpmanager.records.sinks import Sink
from hdpmanager.records.values import brief
from hdpmanager.simulation.phases import outputs_of, read_back, reduce_all, task_in
from hdpmanager.warning import warn
from hdpmanager.worker.context import Context
from hdpmanager.worker.hosts.memory import MemoryRun
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.loops.destinations import ShuffleSink

_Pairs = list[tuple[str, str]]
_ADVICE = (
    "A job runs it on any part of a key's values, or not at all, so it must give what the mapper "
    "gives, only less of it. For a mean, pass on (total, count) and divide in the reducer."
)


class CombinerCheck(Sink):
    """Passes the mapper's records on, and keeps them to try other ways of combining them."""

    def __init__(self, kind: PythonKind, run: MemoryRun, context: Context, sink: Sink) -> None:
        self._kind = kind
        self._run = run
        self._format = context.inter
        self._sink = sink
        self._values: dict[str, list[str]] = {}

    def emit(self, key: Any, value: Any) -> None:
        self._sink.emit(key, value)
        self._values.setdefault(self._format.dumps_key(key), []).append(self._format.dumps(value))

    def warn_of_change(self, output: list[Any]) -> None:
        if problem := self._problem(output):
            warn(f"{problem}. {_ADVICE}")

    def _problem(self, output: list[Any]) -> str | None:
        try:
            plain = self._output([self._pairs(slice(None))], combines=False)
            if not _is_close(plain, self._output([self._pairs(slice(None))], combines=False)):
                return None  # The reducer is random or keeps state, so comparing tells nothing.
            others = [
                self._output([self._pairs(slice(cut)), self._pairs(slice(cut, None))])
                for cut in (1, -1)
            ]
        except Exception as error:
            return f"the job depends on how often its combiner runs: {error!r}"
        for other in output, *others:
            if not _is_close(plain, other):
                pairs = (pair for pair in zip(plain, other) if not _is_close(*pair))
                without, combined = map(brief, next(pairs, (plain, other)))
                return f"the combiner changes the answer from {without} to {combined}"
        return None

    def _pairs(self, part: slice) -> _Pairs:
        return [(key, value) for key, values in self._values.items() for value in values[part]]

    def _output(self, mappers: list[_Pairs], combines: bool = True) -> list[Any]:
        run = self._run.again()
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()), _without_breakpoints():
            for pairs in mappers:
                with task_in(run, "map") as (context, write):
                    sink = (
                        self._kind.map_sink(context, write)
                        if combines
                        else ShuffleSink(context, write, None)
                    )
                    for pair in pairs:
                        sink.emit(*map(self._format.loads, pair))
                    sink.close()
            reduce_all(self._kind, run)
            return read_back(run, outputs_of(run)[""])


@contextmanager
def _without_breakpoints() -> Iterator[None]:
    hook, sys.breakpointhook = sys.breakpointhook, lambda *_, **__: None
    try:
        yield
    finally:
        sys.breakpointhook = hook


def _is_close(left: Any, right: Any) -> bool:
    """Compare outputs, allowing for rounding in floats, which raw output holds as text.

    A sum of floats depends a little on its order.
    """
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_is_close(left[key], right[key]) for key in left)
    if isinstance(left, (list, tuple)) and isinstance(right, (list, tuple)):
        return len(left) == len(right) and all(map(_is_close, left, right))
    if repr(left) == repr(right):
        return True
    try:
        return math.isclose(float(left), float(right), rel_tol=1e-9, abs_tol=1e-12)
    except (TypeError, ValueError, OverflowError):
        return bool(left == right)
