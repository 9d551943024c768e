"""Slips in a class that would give empty or unreduced output with no error."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType
from typing import Any

#: This maps other frameworks' names for methods to ours.
_OTHER_NAMES = {
    **{f"{role}_init": "setup" for role in ("mapper", "combiner", "reducer")},
    **{f"{role}_final": "teardown" for role in ("mapper", "combiner", "reducer")},
    "cleanup": "teardown",
}


def slips_in_class(role: str, job_code: type) -> Iterator[str]:
    own = _own_members(job_code)
    methods = {name: inspect.unwrap(each) for name, each in own.items() if inspect.isfunction(each)}
    called = ["setup", "teardown", *(["map", "line_grep"] if role == "mapper" else ["reduce"])]
    if getattr(job_code, "_maps_batches", False):
        called[2] = "map_batch"
    used = {name for each in methods.values() for name in names_in(getattr(each, "__code__", None))}
    for name, method in methods.items():
        if name in called:
            yield from slips_in_method(f"{job_code.__name__}.{name}", method)
        elif name not in used and (
            meant := _meant(name, [each for each in called if each not in own])
        ):
            cure = "Subclass BatchMapper" if name == "map_batch" else f"Name it {meant}"
            yield f"{job_code.__name__}.{name} is never called. {cure}."


def _own_members(job_code: type) -> dict[str, Any]:
    return {
        name: getattr(value, "__func__", value)
        for base in reversed(job_code.__mro__[:-1])
        if not base.__module__.startswith("hdpmanager.")
        for name, value in vars(base).items()
    }


def calls(job_code: Any, name: str, in_helpers: bool = False) -> bool:
    """Tell whether the code of a class or function mentions the library's method `name`.

    With `in_helpers`, the functions that it uses count too.
    """
    own = _own_members(job_code) if isinstance(job_code, type) else {"": job_code}
    return name not in own and any(
        name in names_in_reach([each], getattr(each, "__globals__", {}) if in_helpers else {})
        for each in own.values()
    )


def _meant(name: str, missing: list[str]) -> str | None:
    if name in _OTHER_NAMES:
        return _OTHER_NAMES[name]
    from difflib import get_close_matches

    plain = name.lower().strip("_")
    alike = [
        each for each in missing if plain.startswith(f"{each}_") or sorted(plain) == sorted(each)
    ]
    return next(iter(alike + get_close_matches(plain, missing, 1, 0.75)), None)


def slips_in_method(title: str, method: Any) -> Iterator[str]:
    if inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
        yield f"{title} is async, so its body never runs. Write def in place of async def."
    elif inspect.isgeneratorfunction(method) and returns_a_value(getattr(method, "__code__", None)):
        yield f"{title} yields, so what it returns is dropped. Write yield in place of that return."


def returns_a_value(code: CodeType | None) -> bool:
    instructions = list(dis.get_instructions(code)) if code else []
    return any(
        (each.opname == "RETURN_VALUE" and (before.argrepr != "None" or each.is_jump_target))
        or (each.opname == "RETURN_CONST" and each.argrepr != "None")
        for before, each in zip(instructions, instructions[1:])
    )


def names_in_reach(functions: Iterable[Any], known: Mapping[str, Any]) -> set[str]:
    """Return the names in the functions' code, and in the `known` functions that they use."""
    names: set[str] = set()
    waiting = list(functions)
    while waiting:
        function = waiting.pop()
        new = (
            set(names_in(getattr(getattr(function, "__func__", function), "__code__", None)))
            - names
        )
        names |= new
        waiting += [known[name] for name in new if name in known]
    return names


def names_in(code: Any) -> Iterator[str]:
    if isinstance(code, CodeType):
        yield from code.co_names
        for constant in code.co_consts:
            yield from names_in(constant)
