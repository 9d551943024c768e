"""Applying protocols to whole blocks, so that the default ones cost no call for each line."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

from hdpmanager import core
from hdpmanager.compat.mrjob.api.protocol import JSONProtocol, Pair, TextValueProtocol
from hdpmanager.core.encoding import SPACED_JSON, Encoding
from hdpmanager.records.lines import decode_lines, split_lines

_NOT_SEPARATORS = bytes(range(256)).replace(b"\t\n", b"")

#: Returns an iterator over the given lines, from which an error's line number is worked out.
Enter = Callable[[list[Any]], Iterator[Any]]


def _protocol_of(method: Callable[..., Any]) -> Any:
    return getattr(method, "__self__", None)


def are_pairs(block: bytes) -> bool:
    """Return whether each line has exactly one tab."""
    separators = block.translate(None, _NOT_SEPARATORS)
    return separators == b"\t\n" * (len(separators) // 2)


def encoding_for(write: Callable[[Any, Any], bytes]) -> Encoding | None:
    """Return an `Encoding` with which the core writes what `write` would, or None."""

    def other_line(record: Any) -> bytes:
        key, value = record
        return write(key, value)

    if type(protocol := _protocol_of(write)) is not JSONProtocol:
        return None
    return Encoding(protocol._dumps, protocol._dumps, other_line, SPACED_JSON, SPACED_JSON)


def read_lines(read: Callable[[bytes], Pair], block: bytes, enter: Enter) -> Iterator[Pair]:
    if type(_protocol_of(read)) is TextValueProtocol:
        with suppress(UnicodeDecodeError):  # the protocol reads such a line as Latin-1
            return zip(repeat(None), enter(decode_lines(block, "utf-8", "strict")))
    return map(read, enter(split_lines(block)))


def read_sorted(read: Callable[[bytes], Pair], block: bytes, enter: Enter) -> Iterator[Pair]:
    """Return the pairs in a sorted block, decoding each key once. An error may lack its line."""
    protocol = _protocol_of(read)
    if not (type(protocol) is JSONProtocol and block and block.isascii() and are_pairs(block)):
        return read_lines(read, block, enter)
    texts, joined = core.by_key(block)
    keys = list(map(core.loads, repeat(json.loads), texts))
    # A key stays one object across blocks, so that it stays one group if a reducer changes it.
    if texts[0].encode() == protocol._last_key[0]:
        keys[0] = protocol._last_key[1]
    protocol._last_key = texts[-1].encode(), keys[-1]
    return chain.from_iterable(map(zip, map(repeat, keys), map(_values, joined)))


def _values(joined: str) -> tuple[Any, ...]:
    values = core.loads(_load_each, joined)
    return values if type(values) is tuple else (values,)


def _load_each(joined: str) -> tuple[Any, ...]:
    return tuple(map(json.loads, joined.split("\t")))
