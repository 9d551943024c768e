"""How the core is told to turn a record into a line."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

#: These say which built-in values a serializer writes as compact JSON: none, scalars and flat
#: tuples, or any. `SPACED_JSON` means any, with the spaces and escapes of a plain ``json.dumps``.
NO_JSON, FLAT_JSON, ANY_JSON, SPACED_JSON = range(4)


class Encoding(NamedTuple):
    """Holds the functions that encode a record. The core skips them for plain JSON values."""

    key_bytes: Callable[[Any], bytes]
    value_bytes: Callable[[Any], bytes]
    #: This encodes a record that is not a plain pair.
    other_line: Callable[[Any], bytes]
    json_keys: int = NO_JSON
    json_values: int = NO_JSON
