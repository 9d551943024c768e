"""Sending each reducer's rows to a Spark task of its own, with only what every Spark offers."""

from __future__ import annotations

from itertools import count

_MASK = 2**32 - 1
_SPARKS_SEED = 42


def slots_for(reducers: int) -> list[int]:
    """Return, for each reducer, a number that ``repartition`` puts into the same partition.

    Should another Spark hash differently, one task runs several reducers. That costs only time.
    """
    slots: dict[int, int] = {}
    numbers = count()
    while len(slots) < reducers:
        number = next(numbers)
        slots.setdefault(_murmur3(number) % reducers, number)
    return [slots[reducer] for reducer in range(reducers)]


def _murmur3(number: int) -> int:
    """Return what Spark's ``hash`` gives for a 32-bit integer."""
    mixed = _rotated(number * 0xCC9E2D51 & _MASK, 15) * 0x1B873593 & _MASK
    state = (_rotated(_SPARKS_SEED ^ mixed, 13) * 5 + 0xE6546B64 & _MASK) ^ 4
    state = (state ^ state >> 16) * 0x85EBCA6B & _MASK
    state = (state ^ state >> 13) * 0xC2B2AE35 & _MASK
    state ^= state >> 16
    return state - 2**32 if state >> 31 else state


def _rotated(bits: int, places: int) -> int:
    return (bits << places | bits >> 32 - places) & _MASK
