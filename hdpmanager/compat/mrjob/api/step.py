"""The stand-in for ``mrjob.step``."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NoReturn

from hdpmanager.errors import HadoopRunException, InvalidJobError

StepFailedException = HadoopRunException
INPUT, OUTPUT, GENERIC_ARGS = "<input>", "<output>", "<generic args>"

ROLES = ("mapper", "combiner", "reducer")
_IN_PYTHON = ("", "_init", "_final")
#: `MRStep` takes these arguments, beside `jobconf`. A job may also define each as a method.
STEP_METHODS = (
    *(role + end for role in ROLES for end in (*_IN_PYTHON, "_cmd", "_pre_filter")),
    "mapper_raw",
)


class MRStep:
    def __init__(self, **parts: Any) -> None:
        if unknown := parts.keys() - {*STEP_METHODS, "jobconf"}:
            raise TypeError(f"MRStep() got an unexpected keyword argument {min(unknown)!r}")
        self._parts = {name: part for name, part in parts.items() if part}
        if not any(map(self.has, ROLES)):
            raise ValueError("a step needs a mapper, a combiner or a reducer")
        for role in ROLES:
            given = [name for name in self._parts if name.startswith(role)]
            for alone, rivals in (
                (f"{role}_cmd", given),
                ("mapper_raw", ["mapper", "mapper_pre_filter"]),
            ):
                if alone in given and (others := set(given).intersection(rivals) - {alone}):
                    raise ValueError(f"a step cannot have both {alone} and {min(others)}")

    def __getitem__(self, name: str) -> Any:
        identities = {"mapper": same_pair, "combiner": _same_pairs, "reducer": _same_pairs}
        return self._parts.get(name, identities.get(name))

    def has(self, role: str) -> bool:
        return any(name.startswith(role) for name in self._parts)


def same_pair(key: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    yield key, value


def _same_pairs(key: Any, values: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    return ((key, value) for value in values)


class JarStep:
    def __init__(self, *_: Any, **__: Any) -> None:
        refuse(type(self).__name__)


class SparkStep(JarStep):
    pass


class SparkJarStep(JarStep):
    pass


class SparkScriptStep(JarStep):
    pass


def refuse(name: str) -> NoReturn:
    raise InvalidJobError(f"hdpmanager runs Streaming steps only, so it cannot run {name}")
