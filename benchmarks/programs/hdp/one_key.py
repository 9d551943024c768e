"""Every number under one key. The reducer checks their order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from hdpmanager import Mapper, Reducer


class Numbers(Mapper):
    def map(self, number: int) -> Iterator[tuple[str, int]]:
        yield "all", number


class Ascending(Reducer):
    def reduce(self, key: str, numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
        count, total, previous = 0, 0, -1
        for number in numbers:
            if number <= previous:
                raise ValueError(f"{number} came after {previous}")
            count, total, previous = count + 1, total + number, number
        yield count, total


ONE_KEY = {"mapper": Numbers, "reducer": Ascending, "sort_values": True}
