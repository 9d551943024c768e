"""Checks for options. Each takes a name and a value, never None, and returns its normal form."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.options.input import Input
from hdpmanager.records.formats import checked_format
from hdpmanager.records.formats.own import is_own_format
from hdpmanager.records.serializers import is_serializer
from hdpmanager.records.values import brief

Check = Callable[[str, Any], Any]


def refuse_unknown(names: Iterable[Any], known: Collection[str], where: str) -> None:
    for name in names:
        if name not in known:
            from difflib import get_close_matches

            close = get_close_matches(str(name), known, 1)
            advice = (
                f"Did you mean {close[0]!r}?"
                if close
                else f"Use {', '.join(known)}."
                if known
                else "There are none."
            )
            raise InvalidJobError(f"unknown {where} {name!r}. {advice}")


def wrong(name: str, value: Any, wanted: str) -> InvalidJobError:
    return InvalidJobError(f"{name} must be {wanted}, not {brief(value)}")


def anything(name: str, value: Any) -> Any:
    return value


def job_code(name: str, value: Any) -> Any:
    """Accept any value. Only a kind can check the user's code, once that has been imported."""
    return value


def flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise wrong(name, value, "True or False")
    return bool(value)


def flag_or_function(name: str, value: Any) -> Any:
    if callable(value) or (isinstance(value, str) and "." in value):
        return value
    if value not in (True, False):
        raise wrong(name, value, "True or False, or a function")
    return bool(value)


def direction(name: str, value: Any) -> str | bool:
    if value not in (True, False, "ascending", "descending"):
        raise wrong(name, value, 'True, False or "descending"')
    return "descending" if value == "descending" else bool(value)


def _flag_or(word: str) -> Check:
    def check(name: str, value: Any) -> bool | str:
        if value not in (True, False, word):
            raise wrong(name, value, f'True, False or "{word}"')
        return word if value == word else bool(value)

    return check


flag_or_partitions = _flag_or("partitions")
flag_or_files = _flag_or("files")


def partition_columns(name: str, value: Any) -> tuple[str, ...]:
    columns = texts(name, value)
    if len(set(columns)) < len(columns) or not all(columns):
        raise wrong(name, value, "a list of distinct names")
    for column in columns:
        if column.startswith(("_", ".")):
            raise InvalidJobError(
                f"{name} cannot have {column!r}, as readers pass over a folder whose name starts "
                "with _ or a dot. Rename the column."
            )
    return columns


def sources(name: str, value: Any) -> dict[str, Any]:
    """Return the side inputs with each path as an `Input`. The job checks the other values."""
    given = mapping(name, value).items()
    return {
        key: Input(each) if isinstance(each, (str, os.PathLike)) else each for key, each in given
    }


def truth(name: str, value: Any) -> bool:
    return bool(value)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise wrong(name, value, "a str")
    return str.__str__(value)  # a task may be unable to import a subclass of str


def separator(name: str, value: Any) -> str | None:
    """Return a separator that holds no line end, or None for a tab."""
    if not {"\n", "\r"}.isdisjoint(text(name, value)):
        raise InvalidJobError(f"{name} cannot hold a line end")
    return None if value == "\t" else text(name, value)


def path(name: str, value: Any) -> str:
    spelled = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(spelled, str) or not spelled or "\0" in spelled:
        raise wrong(name, value, "a path")
    return spelled


def local_path(name: str, value: Any) -> str:
    return os.path.expanduser(path(name, value))


class OneOf:
    def __init__(self, *choices: str) -> None:
        self.choices = choices

    def __call__(self, name: str, value: Any) -> Any:
        if value not in self.choices:
            raise wrong(name, value, " or ".join(map(repr, self.choices)))
        return self.choices[self.choices.index(value)]


def count(name: str, value: Any, least: int = 0, also: str = "") -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise wrong(name, value, f"a whole number from {least} up{also}")
    return int(value)


def positive_count(name: str, value: Any) -> int:
    return count(name, value, least=1)


def count_or_infinity(name: str, value: Any) -> float:
    return float(value) if value == float("inf") else count(name, value, also=", or math.inf")


def megabytes(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not value > 0:
        raise wrong(name, value, "a number above 0")
    return float(min(value, 2**40))


def items(name: str, value: Any, single: type | tuple[type, ...], wanted: str) -> tuple[Any, ...]:
    """Return a tuple of instances of `single`. One instance alone counts as a list of one."""
    is_many = isinstance(value, Iterable) and not isinstance(value, single)
    found = tuple(value) if is_many else (value,)
    if not all(isinstance(item, single) for item in found):
        raise wrong(name, value, f"a list of {wanted}")
    return found


def texts(name: str, value: Any) -> tuple[str, ...]:
    return tuple(map(str.__str__, items(name, value, str, "str")))


def paths(name: str, value: Any) -> tuple[str, ...]:
    return tuple(map(os.fspath, items(name, value, (str, os.PathLike), "paths")))


def inputs(name: str, value: Any) -> tuple[Input, ...]:
    given = items(name, value, (str, os.PathLike, Input), "paths")
    return tuple(each if isinstance(each, Input) else Input(each) for each in given)


def mapping(name: str, value: Any, keys: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise wrong(name, value, "a dict" + (f" with the keys {', '.join(keys)}" if keys else ""))
    if keys:
        refuse_unknown(value, keys, f"{name} key")
    return dict(value)


def secrets(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InvalidJobError(f"{name} must be a dict, not a {type(value).__name__}")
    return dict(value)


def serializers(name: str, value: Any) -> dict[str, Any]:
    chosen = mapping(name, value, ("input", "inter", "output"))
    chosen = {role: checked_format(each) for role, each in chosen.items()}
    if not is_serializer(inter := chosen.get("inter", "json")):
        raise wrong("the inter serializer", inter, '"json", "pickle", "raw" or a Serializer')
    output = chosen.get("output")
    if is_own_format(output) or getattr(output, "suffix", "") is None:
        raise InvalidJobError(f"the format {output!r} can be read, but not written")
    return chosen


def job_env(name: str, value: Any) -> dict[str, Any]:
    given = mapping(name, value, ("packages", "modules", "package_data", "requires"))
    return {
        key: _lists_by_name(key, each) if key == "package_data" else texts(key, each)
        for key, each in given.items()
        if each is not None
    }


def _lists_by_name(name: str, value: Any) -> dict[str, tuple[str, ...]]:
    return {key: texts(key, each or ()) for key, each in mapping(name, value).items()}


def variables(name: str, value: Any) -> dict[str, str]:
    """Return properties or environment variables, with each value as text."""
    found = {}
    for key, each in mapping(name, value).items():
        is_scalar = isinstance(each, (str, int, float, os.PathLike))
        if not key or "=" in key or "\0" in key + str(each) or not is_scalar:
            raise InvalidJobError(
                f"{name} takes names without = and values that are text or numbers, "
                f"not {key!r}: {brief(each)}"
            )
        found[str.__str__(key)] = str(each).lower() if isinstance(each, bool) else str(each)
    return found
