"""The JSON library: simplejson, or the standard one where a node's Python cannot load simplejson's
speed-ups. Both are set up to write the same bytes.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import simplejson

from hdpmanager.records.values import from_numpy

Scanner = Callable[[str, int], "tuple[Any, int]"]

_SIMPLEJSON_AS_JSON = {"use_decimal": False, "namedtuple_as_object": False, "encoding": None}

if "simplejson._speedups" in sys.modules:
    _library: Any = simplejson
    _for_reading = {"allow_nan": True}
    _for_writing = _SIMPLEJSON_AS_JSON
else:
    _library, _for_reading, _for_writing = json, {}, {}


def plain_value(value: Any) -> Any:
    plain = from_numpy(value)
    if type(plain) is type(value):
        raise TypeError(f"a value of type {type(value).__name__}")
    return plain


def make_scanner(**hooks: Any) -> Scanner:
    scanner: Scanner = _library.JSONDecoder(**_for_reading, **hooks).scan_once
    return scanner


def make_encoder(convert: Callable[[Any], Any], **settings: Any) -> Callable[[Any], str]:
    """Return an encoder that gives `convert` each value that JSON lacks.

    `settings` are simplejson's own, so with any of them it is used even where it is slow.
    """
    library, chosen = (simplejson, _SIMPLEJSON_AS_JSON) if settings else (_library, _for_writing)
    encode: Callable[[Any], str] = library.JSONEncoder(
        ensure_ascii=False,
        check_circular=False,
        allow_nan=True,
        separators=(",", ":"),
        default=convert,
        **{**chosen, **settings},
    ).encode
    return encode


scan = make_scanner()
#: This scanner is slower, but reads integers beyond the interpreter's limit on digits.
scan_any_size = make_scanner(parse_int=lambda digits: int(Decimal(digits)))
