"""Serializers between map and reduce in which types survive, though most values are JSON."""

from __future__ import annotations

import pickle
import re
from collections.abc import Iterable, Sequence
from typing import Any

from hdpmanager.core.encoding import FLAT_JSON, Encoding
from hdpmanager.records.serializers.base import FieldSerializer
from hdpmanager.records.serializers.json_serializer import JsonSerializer
from hdpmanager.records.serializers.pickle_serializer import PickleSerializer, plain_key
from hdpmanager.records.values import SCALARS, is_flat_tuple

_REMEMBERED_BYTES = 2**21
_has_surrogate = re.compile("[\ud800-\udfff]").search


class TypedSerializer(FieldSerializer):
    """Writes scalars and flat tuples as JSON, and any other value as ``{"pickle": "..."}``.

    JSON is fast, is readable and sorts words in order.
    """

    skips_blank_lines = JsonSerializer.skips_blank_lines
    json_level = FLAT_JSON

    def __init__(self) -> None:
        self._json = JsonSerializer()
        self._pickle = PickleSerializer()

    def dumps(self, value: Any) -> str:
        if type(value) in SCALARS or is_flat_tuple(value):
            text = self._json.dumps(value)
            if text.isascii() or not _has_surrogate(text):
                return text
        return f'{{"pickle":"{self._pickle.dumps(value)}"}}'

    def dumps_key(self, key: Any) -> str:
        if not (type(key) in SCALARS or is_flat_tuple(key)):
            key = plain_key(key)
            if not (type(key) in SCALARS or is_flat_tuple(key)):
                return f'{{"pickle":"{self._pickle.dumps_key(key)}"}}'
        return self._json.dumps_key(key)

    def encode(self, text: str) -> bytes:
        return self._json.encode(text)

    def loads(self, text: str) -> Any:
        return self._restore(self._json.loads(text))

    def load_keys(self, texts: Sequence[str]) -> Iterable[Any]:
        return map(self._restore, self._json.load_keys(texts))

    def split_values(self, texts: Sequence[str]) -> Iterable[list[Any]]:
        return [
            list(map(self._restore, values)) if "[" in text or "{" in text else values
            for text, values in zip(texts, self._json.split_values(texts))
        ]

    def _restore(self, value: Any) -> Any:
        if type(value) is list:
            return tuple(value)
        return self._pickle.loads(value["pickle"]) if type(value) is dict else value


class ShuffledPickle(PickleSerializer):
    """Pickles keys, whose bytes decide their part, and writes values as the faster typed JSON."""

    def __init__(self) -> None:
        super().__init__()
        self._values = TypedSerializer()
        self._known_keys: dict[str | bytes, bytes] = {}
        self._known_bytes = 0

    def shuffle_encoding(self) -> Encoding:
        encoding = super().shuffle_encoding()
        return encoding._replace(value_bytes=self._values.value_bytes, json_values=FLAT_JSON)

    def split_values(self, texts: Sequence[str]) -> Iterable[list[Any]]:
        return self._values.split_values(texts)

    def key_bytes(self, key: Any) -> bytes:
        """Return a key's canonical bytes. They are slow to make, so they are cached by pickle."""
        try:
            token = key if type(key) is str else pickle.dumps(key)
        except Exception:
            return super().key_bytes(key)
        if not (data := self._known_keys.get(token)):
            if self._known_bytes > _REMEMBERED_BYTES:
                self._known_keys, self._known_bytes = {}, 0
            data = self._known_keys[token] = super().key_bytes(key)
            self._known_bytes += len(data) + len(token)
        return data
