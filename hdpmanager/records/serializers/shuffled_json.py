"""The default format between map and reduce: JSON that also carries dates, decimals and the like.

Such a value is written as an object with the same key twice, first for its type and then for its
text. A dict cannot repeat a key, so no data of the user's is mistaken for one. All other values are
written as plain JSON.
"""

from __future__ import annotations

from functools import cached_property
from importlib import import_module
from typing import Any

from hdpmanager.records.serializers.json_codec import make_encoder, plain_value
from hdpmanager.records.serializers.json_serializer import JsonSerializer
from hdpmanager.records.values import SCALARS, from_numpy

#: The repeated key is a character that is rare in text, so that looking for it costs little.
_MARK = "\x7f"
_REMEMBERED_KEYS, _LONGEST_REMEMBERED = 10_000, 200


class _Twin(str):
    """A string that a dict keeps apart from an equal string, so that one key can occur twice."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__


_SECOND_MARK = _Twin(_MARK)


class ShuffledJson(JsonSerializer):
    advice = 'Convert it, or use pickle: serialization={"inter": "pickle"}.'

    def __init__(self) -> None:
        super().__init__()
        self._plain_loads = self.loads
        self.loads = self._loads  # type: ignore[method-assign]
        self._encode = make_encoder(self._marked)
        self._key_texts: dict[str, str] = {}

    @cached_property
    def _columns(self) -> Any:
        """The module `column_values`, imported late because most jobs never need it."""
        return import_module("hdpmanager.records.column_values")

    def _marked(self, value: Any) -> Any:
        if spelled := self._columns.spelled(value):
            return {_MARK: spelled[0], _SECOND_MARK: spelled[1]}
        return plain_value(value)

    def _with_plain_keys(self, value: Any) -> Any:
        """Also write a dict with keys such as dates as a list of pairs, which keeps their types."""
        if isinstance(value, dict) and any(map(self._columns.spelled, value)):
            for key in value:
                if type(from_numpy(key)) not in SCALARS and not self._columns.spelled(key):
                    raise TypeError(f"a dict's key of type {type(key).__name__}")
            return {_MARK: "dict", _SECOND_MARK: self._with_plain_keys(list(value.items()))}
        return super()._with_plain_keys(value)

    def dumps_first(self, key: Any) -> str:
        text = self.dumps(key)
        if "{" not in text:
            return text
        if not (one_form := self._key_texts.get(text)):
            one_form = self.dumps(self._scan_as_key(text, 0)[0])
            if len(text) <= _LONGEST_REMEMBERED and len(self._key_texts) < _REMEMBERED_KEYS:
                self._key_texts[text] = one_form
        return one_form

    def _loads(self, text: str) -> Any:
        if _MARK in text and f'{{"{_MARK}":' in text:  # The first test alone is far quicker.
            return self._scan_distinct(text.lstrip(" "), 0)[0]
        return self._plain_loads(text)

    def _read_object(self, pairs: list[tuple[str, Any]]) -> Any:
        if not _is_marked(pairs):
            return super()._read_object(pairs)
        (_, type_name), (_, content) = pairs
        return dict(content) if type_name == "dict" else self._columns.restored(type_name, content)

    def _read_object_in_key(self, pairs: list[tuple[str, Any]]) -> Any:
        if not _is_marked(pairs):
            return super()._read_object_in_key(pairs)
        value = self._read_object(pairs)
        if isinstance(value, dict):
            return dict(sorted(value.items(), key=lambda item: self.dumps(item[0])))
        return self._columns.key_form(value)


def _is_marked(pairs: list[tuple[str, Any]]) -> bool:
    return len(pairs) == 2 and pairs[0][0] == pairs[1][0] == _MARK
