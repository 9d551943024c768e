"""The part of ``MRJob`` that turns lines into lines: protocols, and calling a step's methods."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from inspect import isgeneratorfunction
from itertools import chain, groupby, starmap
from operator import itemgetter
from typing import Any

from hdpmanager.compat.mrjob.api.protocol import JSONProtocol, Pair, RawValueProtocol
from hdpmanager.compat.mrjob.api.step import STEP_METHODS, MRStep, refuse, same_pair

Protocols = tuple[Callable[[bytes], Pair], Callable[[Any, Any], bytes]]


class Substeps:
    INPUT_PROTOCOL: Any = RawValueProtocol
    INTERNAL_PROTOCOL: Any = JSONProtocol
    OUTPUT_PROTOCOL: Any = JSONProtocol

    #: This holds the key that is being combined or reduced, so that an error can name it.
    _current_key: tuple[Any, ...] = ()

    def input_protocol(self) -> Any:
        return self.INPUT_PROTOCOL()

    def internal_protocol(self) -> Any:
        return self.INTERNAL_PROTOCOL()

    def output_protocol(self) -> Any:
        return self.OUTPUT_PROTOCOL()

    def steps(self) -> list[MRStep]:
        if hasattr(self, "spark"):
            refuse("spark()")
        parts = {name: getattr(self, name) for name in STEP_METHODS if hasattr(self, name)}
        for name in parts:
            if name.endswith(("_cmd", "_pre_filter")):
                parts[name] = parts[name]()
        return [MRStep(**parts)] if parts else []

    def mr(self, mapper: Any = None, reducer: Any = None, **parts: Any) -> MRStep:
        """Return a step, as jobs did before mrjob 0.5."""
        is_empty = not (mapper or reducer or any(map(parts.get, STEP_METHODS)))
        return MRStep(mapper=same_pair if is_empty else mapper, reducer=reducer, **parts)

    @cached_property
    def _steps(self) -> list[MRStep]:
        return list(self.steps())

    def _runs(self, step_num: int, role: str) -> bool:
        """Return whether a step runs the role. A later step with only a reducer runs no mapper."""
        step = self._steps[step_num]
        return step.has(role) or (role == "mapper" and (not step_num or step.has("combiner")))

    def pick_protocols(self, step_num: int, step_type: str) -> Protocols:
        """Return the functions with which one role of a step reads and writes its lines.

        The first mapper or reducer in Python reads the input, and the last writes the output.
        """
        in_python = [
            (number, role)
            for number, step in enumerate(self._steps)
            for role in ("mapper", "reducer")
            if self._runs(number, role) and not step[f"{role}_cmd"]
        ]
        place = step_num, "mapper" if step_type == "combiner" else step_type
        if place not in in_python:
            return RawValueProtocol().read, RawValueProtocol().write
        writing = self.output_protocol() if place == in_python[-1] else self.internal_protocol()
        if step_type == "combiner":
            return writing.read, writing.write
        reading = self.input_protocol() if place == in_python[0] else self.internal_protocol()
        return reading.read, writing.write

    def map_pairs(self, pairs: Iterable[Pair], step_num: int = 0) -> Iterator[Pair]:
        step = self._steps[step_num]
        mapper = step["mapper_raw"] or step["mapper"]
        if isgeneratorfunction(mapper):
            return _all_that_is_given(step, "mapper", starmap(mapper, pairs))
        # Under starmap, the mapper's StopIteration would be taken for the end of the input.
        return _all_that_is_given(step, "mapper", (mapper(*pair) for pair in pairs))

    def combine_pairs(self, pairs: Iterable[Pair], step_num: int = 0) -> Iterator[Pair]:
        return self._by_key(pairs, self._steps[step_num], "combiner")

    def reduce_pairs(self, pairs: Iterable[Pair], step_num: int = 0) -> Iterator[Pair]:
        return self._by_key(pairs, self._steps[step_num], "reducer")

    def _by_key(self, pairs: Iterable[Pair], step: MRStep, role: str) -> Iterator[Pair]:
        def results() -> Iterator[Any]:
            method = step[role]
            for key, group in groupby(pairs, itemgetter(0)):
                self._current_key = (key,)
                yield method(key, map(itemgetter(1), group))
            self._current_key = ()

        return _all_that_is_given(step, role, results())

    def _output_pairs(self, step_num: int, role: str, pairs: Iterable[Pair]) -> Iterator[Pair]:
        run = {
            "mapper": self.map_pairs,
            "combiner": self.combine_pairs,
            "reducer": self.reduce_pairs,
        }
        return run[role](pairs, step_num)


def _all_that_is_given(step: MRStep, role: str, results: Iterable[Any]) -> Iterator[Pair]:
    """Chain the pairs of a role's init, main and final methods, any of which may return None."""

    def called(name: str) -> Iterator[Any]:
        yield step[name] and step[name]()

    everything = chain(called(f"{role}_init"), results, called(f"{role}_final"))
    return chain.from_iterable(filter(None, everything))
