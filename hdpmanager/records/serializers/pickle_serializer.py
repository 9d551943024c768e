"""The pickle serializer: base64 of a pickle. It also reads hadoop-manager's escaped pickles."""

from __future__ import annotations

import io
import pickle
import sys
from binascii import a2b_base64, b2a_base64
from datetime import date, datetime, time, timedelta, timezone
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.interpreter import PICKLE_PROTOCOL, script_module_name
from hdpmanager.records.serializers.base import FieldSerializer
from hdpmanager.records.values import SCALARS, brief, from_numpy, without_negative_zero

_LEGACY_STARTS = tuple("(ILFSVNc")


class PickleSerializer(FieldSerializer):
    skips_blank_lines = True

    def __init__(self) -> None:
        main = sys.modules["__main__"]
        self._script = script_module_name(main) if main.__name__ == "__main__" else None

    def dumps(self, value: Any) -> str:
        try:
            return _to_text(pickle.dumps(value, PICKLE_PROTOCOL))
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise RecordError(f"{brief(value)} cannot be pickled: {error}") from None

    def dumps_key(self, key: Any) -> str:
        return _to_text(b"\x80\x04" + _opcodes(plain_key(key)) + pickle.STOP)

    def loads(self, text: str) -> Any:
        try:
            if text.startswith("gA"):
                data = a2b_base64(text)
                if self._script and self._script.encode() in data:
                    return _ScriptUnpickler(data, self._script).load()
                return pickle.loads(data)
            if text.startswith(_LEGACY_STARTS):
                return _LegacyUnpickler(text).load()
            raise ValueError("it does not start like one")
        except Exception as error:
            raise RecordError(f"cannot read {brief(text, 60)} as a pickle: {error}") from None

    def read_record(self, text: str) -> Any:
        return super().read_record(text.removesuffix("\t"))


def plain_key(key: Any, hashable: bool = False) -> Any:
    """Return the key in built-in types, which have a canonical form, or refuse it."""
    key = from_numpy(key)
    kind = type(key)
    if kind is float:
        return without_negative_zero(key)
    if kind in SCALARS or kind is bytes or kind is date or (kind is datetime and not key.tzinfo):
        return key
    if isinstance(key, tuple):
        return tuple(plain_key(item, hashable) for item in key)
    if isinstance(key, list):
        return [plain_key(item) for item in key]
    if isinstance(key, (set, frozenset)):  # a set equals its frozenset, so both must be one key
        return (frozenset if hashable else set)(plain_key(item, True) for item in key)
    if isinstance(key, dict):
        return {plain_key(name, True): plain_key(item) for name, item in key.items()}
    from hdpmanager.records.column_values import key_form, restored, spelled

    if spelling := spelled(key):
        return key_form(restored(*spelling))
    raise RecordError(
        f"a {kind.__name__} cannot be in a key, as equal ones may pickle differently: "
        f"{brief(key)}. Use None, bool, a number, str, bytes, a date or time, or a UUID, "
        "or a tuple, list, set or dict of these."
    )


def _opcodes(key: Any) -> bytes:
    """Pickle by hand, since pickle's own bytes depend on identity and on the order of items."""
    kind = type(key)
    if kind is str or kind is bytes:
        data: bytes = key.encode("utf-8", "surrogatepass") if kind is str else key
        opcode = pickle.BINUNICODE if kind is str else pickle.BINBYTES
        return opcode + len(data).to_bytes(4, "little") + data
    if kind is tuple or kind is list:
        closing = pickle.TUPLE if kind is tuple else pickle.LIST
        return pickle.MARK + b"".join(map(_opcodes, key)) + closing
    if kind is dict:
        items = sorted(_opcodes(name) + _opcodes(item) for name, item in key.items())
        return pickle.MARK + b"".join(items) + pickle.DICT
    if kind is set or kind is frozenset:
        members = pickle.MARK + b"".join(sorted(map(_opcodes, key))) + pickle.LIST
        return _construction(kind, members + pickle.TUPLE1)
    if kind in SCALARS:
        return pickle.dumps(key if key == key else float("nan"), 2)[2:-1]
    return _construction(kind, _opcodes(_arguments(key)))


def _arguments(key: Any) -> tuple[Any, ...]:
    """Return the arguments from which a key's own class makes the key."""
    if isinstance(key, datetime):
        zone = [key.tzinfo] if key.tzinfo else []
        return *key.timetuple()[:6], key.microsecond, *zone
    if isinstance(key, date):
        return key.timetuple()[:3]
    if isinstance(key, time):
        return key.hour, key.minute, key.second, key.microsecond, key.tzinfo
    if isinstance(key, timedelta):
        return key.days, key.seconds, key.microseconds
    if isinstance(key, timezone):
        return (key.utcoffset(None),)
    return (str(key),)  # This is a Decimal or a UUID.


def _construction(kind: type, arguments: bytes) -> bytes:
    name = f"{kind.__module__}\n{kind.__name__}\n".encode()
    return pickle.GLOBAL + name + arguments + pickle.REDUCE


def _to_text(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


class _ScriptUnpickler(pickle.Unpickler):
    """Finds the running script's classes in __main__, though tasks name it after its file."""

    def __init__(self, data: bytes, script: str) -> None:
        super().__init__(io.BytesIO(data))
        self._script = script

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class("__main__" if module == self._script else module, name)


class _LegacyUnpickler(pickle.Unpickler):
    """Reads Python 2's protocol 0, escaped like a byte string and without its last LF and dot."""

    def __init__(self, text: str) -> None:
        data = text.encode().decode("unicode_escape").encode("latin-1") + b"\n."
        super().__init__(io.BytesIO(data), encoding="utf-8", errors="surrogateescape")

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if module == "datetime" and name in ("date", "time", "datetime"):
            # Their state is a Python 2 string, which has just been read as text.
            return lambda state, *rest: found(state.encode("utf-8", "surrogateescape"), *rest)
        return found
