"""Hadoop's partitioners: ``h = 31 * h + byte`` over the key's signed bytes, in 32 bits."""

from __future__ import annotations

import sys
from array import array

_MASK = 0xFFFFFFFF
_PLUS_128 = bytes((byte + 128) % 256 for byte in range(256))  # of the signed byte
_WIDEST_IN_BULK = 96


def partitions(keys: list[bytes], reducers: int, seed: int) -> list[int]:
    """The part of each key. `seed` is 1 for the default partitioner, 0 for the key-field one."""
    long_keys = {key: _hash(key, seed) for key in keys if len(key) > _WIDEST_IN_BULK}
    short_keys = [b"" if key in long_keys else key for key in keys] if long_keys else keys
    hashes = _hash_in_bulk(short_keys, seed)
    if long_keys:
        hashes = array("Q", map(long_keys.get, keys, hashes))
    return [(value & 0x7FFFFFFF) % reducers for value in hashes]


def _hash(key: bytes, seed: int) -> int:
    for byte in array("b", key):
        seed = (31 * seed + byte) & _MASK
    return seed


def _hash_in_bulk(keys: list[bytes], seed: int) -> array[int]:
    """Hash all keys at once, as the 64-bit lanes of one integer: several times faster than `_hash`.

    Leading zeros leave a hash unchanged, and the seed is like one more leading byte.
    """
    count, width = len(keys), max(map(len, keys)) + 1
    first = bytes([seed])
    table = b"".join([(first + key).rjust(width, b"\0") for key in keys]).translate(_PLUS_128)
    ones = int.from_bytes(b"\1\0\0\0\0\0\0\0" * count, "little")
    mask = ones * _MASK
    column = bytearray(8 * count)
    lanes = surplus = 0
    for index in range(width):
        column[::8] = table[index::width]
        lanes = 31 * lanes + int.from_bytes(column, "little")
        surplus = 31 * surplus + 128
        if index % 4 == 3:  # before a lane can overflow into the next
            lanes &= mask
    lanes += ones * (-surplus & _MASK)
    hashes = array("Q", lanes.to_bytes(8 * count, "little"))
    if sys.byteorder == "big":
        hashes.byteswap()
    return hashes
