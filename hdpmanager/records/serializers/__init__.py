"""Serializers, which turn values into fields and back. Each loads on use, to keep tasks quick."""

from __future__ import annotations

from typing import Any

from hdpmanager.records.format_table import SERIALIZER_NAMES
from hdpmanager.records.serializers.base import (
    CustomSerializer,
    FieldSerializer,
    RawSerializer,
    Serializer,
)

#: Functions and commands use this serializer between map and reduce. Users cannot name it.
TYPED = "typed"
#: Classes use this serializer between map and reduce, unless the job names another.
SHUFFLED_JSON = "shuffled json"


def is_serializer(choice: Any) -> bool:
    is_class = isinstance(choice, type) and issubclass(choice, Serializer)
    return is_class or (isinstance(choice, str) and choice in SERIALIZER_NAMES)


def make_serializer(
    serializer: str | type[Serializer], in_shuffle: bool = False
) -> FieldSerializer:
    if not isinstance(serializer, str):
        return CustomSerializer(serializer())
    if serializer == "json":
        from hdpmanager.records.serializers.json_serializer import JsonSerializer

        return JsonSerializer()
    if serializer == SHUFFLED_JSON:
        from hdpmanager.records.serializers.shuffled_json import ShuffledJson

        return ShuffledJson()
    if serializer == "pickle" and in_shuffle:
        from hdpmanager.records.serializers.typed_serializer import ShuffledPickle

        return ShuffledPickle()
    if serializer == "pickle":
        from hdpmanager.records.serializers.pickle_serializer import PickleSerializer

        return PickleSerializer()
    if serializer == TYPED:
        from hdpmanager.records.serializers.typed_serializer import TypedSerializer

        return TypedSerializer()
    return RawSerializer(in_shuffle)
