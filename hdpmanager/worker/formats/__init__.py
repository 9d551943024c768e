"""How records become lines and back. A format loads when it is used, to keep tasks quick."""

from __future__ import annotations

from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.formats.base import CustomFormat, Format, RawFormat, Serializer

#: Not a name that users give: functions always use it between map and reduce.
TYPED = "typed"


def check_serializer(serializer: Any) -> None:
    is_class = isinstance(serializer, type) and issubclass(serializer, Serializer)
    if not is_class and serializer not in ("json", "pickle", "raw"):
        raise InvalidJobError(
            f'unknown serializer {serializer!r}: use "json", "pickle", "raw" '
            "or a subclass of hdpmanager.Serializer"
        )


def make_format(serializer: str | type[Serializer], in_shuffle: bool = False) -> Format:
    if not isinstance(serializer, str):
        return CustomFormat(serializer())
    if serializer == "json":
        from hdpmanager.worker.formats.json_format import JsonFormat

        return JsonFormat()
    if serializer == "pickle":
        from hdpmanager.worker.formats.pickle_format import PickleFormat

        return PickleFormat()
    if serializer == TYPED:
        from hdpmanager.worker.formats.typed_format import TypedFormat

        return TypedFormat()
    return RawFormat(in_shuffle)
