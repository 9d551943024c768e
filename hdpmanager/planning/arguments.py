"""Checking the types of arguments, with messages that name them."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.formats import check_serializer
from hdpmanager.worker.formats.base import brief


def refuse_unknown(names: Iterable[Any], known: Collection[str], where: str) -> None:
    for name in names:
        if name not in known:
            close = get_close_matches(str(name), known, 1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Use {', '.join(known)}."
            raise InvalidJobError(f"unknown {where} {name!r}. {advice}")


class Arguments:
    """Each method returns one argument, checked. None, for "not given", passes unless noted."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        return self._values.get(name)

    def _wrong(self, name: str, wanted: str) -> InvalidJobError:
        return InvalidJobError(f"{name} must be {wanted}, not {brief(self[name])}")

    def flag(self, name: str) -> bool | None:
        if self[name] not in (None, True, False):
            raise self._wrong(name, "True or False")
        return None if self[name] is None else bool(self[name])

    def text(self, name: str) -> str | None:
        value = self[name]
        if value is not None and not (isinstance(value, str) and "\0" not in value):
            raise self._wrong(name, "a str")
        return value

    def path(self, name: str) -> str | None:
        value = self[name]
        if value is not None and not _is_path(value):
            raise self._wrong(name, "a path")
        return None if value is None else str(os.fspath(value))

    def choice(self, name: str, choices: Collection[str]) -> str | None:
        if self[name] not in (None, *choices):
            raise self._wrong(name, " or ".join(map(repr, choices)))
        return self.text(name)

    def count(self, name: str, least: int = 0, or_infinity: bool = False) -> Any:
        value = self[name]
        if value is None or (or_infinity and value == math.inf):
            return value
        if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
            raise self._wrong(
                name, f"a whole number from {least} up{', or math.inf' * or_infinity}"
            )
        return int(value)

    def megabytes(self, name: str) -> int | None:
        """In bytes."""
        value = self[name]
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, (int, float)) or not value > 0:
            raise self._wrong(name, "a number above 0")
        return max(1, int(min(value, 2**40) * 2**20))

    def items(self, name: str, single: type | tuple[type, ...], wanted: str) -> list[Any]:
        """A list of `single`s, for which one alone may stand."""
        value = self[name]
        if value is None or isinstance(value, single):
            return [] if value is None else [value]
        items = list(value) if isinstance(value, Iterable) else [value]
        if not all(isinstance(item, single) for item in items):
            raise self._wrong(name, f"a list of {wanted}")
        return items

    def texts(self, name: str) -> list[str]:
        return self.items(name, str, "str")

    def paths(self, name: str) -> list[str]:
        return [os.fspath(path) for path in self.items(name, (str, os.PathLike), "paths")]

    def mapping(self, name: str, keys: Collection[str] | None = None) -> dict[str, Any]:
        value = {} if self[name] is None else self[name]
        if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
            raise self._wrong(
                name, "a dict" + (f" with the keys {', '.join(keys)}" if keys else "")
            )
        if keys:
            refuse_unknown(value, keys, f"{name} key")
        return dict(value)

    def serializers(self) -> dict[str, Any]:
        serializers = self.mapping("serialization", ("input", "inter", "output"))
        for serializer in serializers.values():
            check_serializer(serializer)
        return serializers

    def variables(self, name: str) -> dict[str, str]:
        """Properties or environment variables, as text."""
        variables = {}
        for key, value in self.mapping(name).items():
            is_scalar = isinstance(value, (str, int, float, os.PathLike))
            if not key or "=" in key or "\0" in key + str(value) or not is_scalar:
                raise InvalidJobError(
                    f"{name} takes names without = and values that are text or numbers, "
                    f"not {key!r}: {brief(value)}"
                )
            variables[key] = str(value).lower() if isinstance(value, bool) else str(value)
        return variables


def _is_path(value: Any) -> bool:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    return isinstance(text, str) and bool(text) and "\0" not in text
