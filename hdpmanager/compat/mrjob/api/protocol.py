"""The stand-in for ``mrjob.protocol``. It writes mrjob's bytes, so outputs can be exchanged."""

from __future__ import annotations

import ast
import json
import pickle
from json.encoder import encode_basestring_ascii
from typing import Any

import simplejson

from hdpmanager import core
from hdpmanager.compat.mrjob.api.py2 import to_unicode

Pair = tuple[Any, Any]


class _Fields:
    """Reads and writes a line as an encoded key, a tab and an encoded value."""

    #: Lines with the same key share one key object, so they group even if it has no ``__eq__``.
    _last_key: tuple[bytes | None, Any] = (None, None)

    def _loads(self, data: bytes) -> Any:
        raise NotImplementedError

    def _dumps(self, value: Any) -> bytes:
        raise NotImplementedError

    def read(self, line: bytes) -> Pair:
        key, tab, value = line.partition(b"\t")
        if not tab:
            raise ValueError(f"{type(self).__name__} needs a key, a tab and a value")
        if key != self._last_key[0]:
            self._last_key = key, self._loads(key)
        return self._last_key[1], self._loads(value)

    def write(self, key: Any, value: Any) -> bytes:
        return self._dumps(key) + b"\t" + self._dumps(value)


class _ValueOnly(_Fields):
    def read(self, line: bytes) -> Pair:
        return None, self._loads(line)

    def write(self, key: Any, value: Any) -> bytes:
        return self._dumps(value)


class JSONProtocol(_Fields):
    def _loads(self, data: bytes) -> Any:
        value = core.loads(json.loads, text := data.decode())
        return json.loads(text) if type(value) is tuple else value  # a tab is an error here

    def _dumps(self, value: Any) -> bytes:
        if type(value) is str:
            return encode_basestring_ascii(value).encode()
        return b"%d" % value if type(value) is int else json.dumps(value).encode()


class JSONValueProtocol(_ValueOnly, JSONProtocol):
    pass


class SimpleJSONProtocol(JSONProtocol):
    def _dumps(self, value: Any) -> bytes:
        return simplejson.dumps(value).encode()


class SimpleJSONValueProtocol(_ValueOnly, SimpleJSONProtocol):
    pass


class PickleProtocol(_Fields):
    def _loads(self, data: bytes) -> Any:
        return pickle.loads(data.decode("unicode_escape").encode("latin-1"))

    def _dumps(self, value: Any) -> bytes:
        return pickle.dumps(value).decode("latin-1").encode("unicode_escape")


class PickleValueProtocol(_ValueOnly, PickleProtocol):
    pass


class ReprProtocol(_Fields):
    def _loads(self, data: bytes) -> Any:
        return ast.literal_eval(data.decode())

    def _dumps(self, value: Any) -> bytes:
        return repr(value).encode()


class ReprValueProtocol(_ValueOnly, ReprProtocol):
    pass


class BytesProtocol(_Fields):
    """Passes bytes unchanged. It omits a None field, and reads a missing value as None."""

    def _loads(self, data: bytes) -> Any:
        return data

    def _dumps(self, value: Any) -> bytes:
        return bytes(memoryview(value))

    def read(self, line: bytes) -> Pair:
        key, tab, value = line.partition(b"\t")
        return self._loads(key), self._loads(value) if tab else None

    def write(self, key: Any, value: Any) -> bytes:
        return b"\t".join(self._dumps(each) for each in (key, value) if each is not None)


class BytesValueProtocol(_ValueOnly, BytesProtocol):
    pass


class TextProtocol(BytesProtocol):
    def _loads(self, data: bytes) -> Any:
        return to_unicode(data)

    def _dumps(self, value: Any) -> bytes:
        if not isinstance(value, str):
            raise TypeError(f"{type(self).__name__} writes only str, not {type(value).__name__}")
        return value.encode()

    def read(self, line: bytes) -> Pair:
        key, tab, value = to_unicode(line).partition("\t")
        return key, value if tab else None


class TextValueProtocol(_ValueOnly, TextProtocol):
    pass


RawProtocol, RawValueProtocol = TextProtocol, TextValueProtocol
StandardJSONProtocol, StandardJSONValueProtocol = JSONProtocol, JSONValueProtocol
