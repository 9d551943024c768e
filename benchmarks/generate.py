"""The three workloads' inputs, which are the same on every machine.

Only `Random.random` is used: Python promises to keep its sequence between versions.
"""

from __future__ import annotations

import json
import random
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, count
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ASCII = "eeeeetttaaaooiinnsshhrrdlcumwfgypbvkjxqz"
OTHER_ALPHABETS = ["aeinrstčšžéüñ", "абвгдеиклмнопрст", "日本語中文字数据大小山川"]
COUNTRIES = "US DE GB FR IN BR JP CA ES IT NL PL SE SI AU MX KR TR CH AT BE NO DK FI PT"


class Source:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed).random

    def between(self, low: int, high: int) -> int:
        return low + int(self.random() * (high - low + 1))

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self.random() * len(items))]

    def word(self, length: int, alphabet: str = ASCII) -> str:
        return "".join([self.pick(alphabet) for _ in range(length)])

    def distinct(self, size: int, make: Callable[[int], T]) -> list[T]:
        """List `size` distinct results of make(rank)."""
        seen: dict[T, None] = {}
        while len(seen) < size:
            seen[make(len(seen))] = None
        return list(seen)

    def zipf(self, items: Sequence[T]) -> Callable[[], T]:
        """Return a function that draws from `items` with probability ~ 1/rank."""
        edges = list(accumulate(1 / rank for rank in range(1, len(items) + 1)))
        total, last, rand = edges[-1], len(items) - 1, self.random
        return lambda: items[bisect(edges, rand() * total, 0, last)]


def write(path: Path, size: float, lines: Iterable[str]) -> int:
    """Write whole lines until `size` bytes are reached; return how many."""
    written = 0
    with path.open("wb") as out:
        for line in lines:
            size -= out.write(line.encode() + b"\n")
            written += 1
            if size <= 0:
                break
    return written


def wordcount(src: Source, size: float, folder: Path) -> None:
    """Lines of 6-18 words from a 100,000-word Zipf vocabulary, about 5% non-ASCII."""

    def make(rank: int) -> str:
        longest = 4 if rank < 100 else 7 if rank < 3000 else 11  # common words are short
        alphabet = src.pick(OTHER_ALPHABETS) if rank % 20 == 19 else ASCII
        return src.word(src.between(longest // 2, longest), alphabet)

    word = src.zipf(src.distinct(100_000, make))

    def lines() -> Iterator[str]:
        while True:
            yield " ".join([word() for _ in range(src.between(6, 18))])

    write(folder / "text.txt", size, lines())


def logs(src: Source, size: float, folder: Path) -> None:
    """JSON Lines events of about 400 bytes; 200 sites x 25 countries."""
    sites = src.distinct(200, lambda _: src.word(src.between(5, 10)) + ".example")
    country = src.zipf(COUNTRIES.split())
    cities = [src.word(8).title() for _ in range(300)] + ["Zürich", "São Paulo", "東京"]
    words = [src.word(src.between(3, 9)) for _ in range(2000)]
    agents = [
        "Mozilla/5.0 (X11; Linux x86_64) Firefox/121.0",
        "Mozilla/5.0 (Windows NT 10.0; Win64) Chrome/120.0",
        "Mozilla/5.0 (iPhone; CPU OS 17_2) Safari/604.1",
    ]

    def lines() -> Iterator[str]:
        ts = 1_700_000_000_000
        while True:
            ts += src.between(0, 50)
            yield json.dumps(
                {
                    "ts": ts,
                    "id": f"{src.between(0, 2**48 - 1):012x}",
                    "site": src.pick(sites),
                    "user": {
                        "id": src.between(1, 10**6),
                        "agent": src.pick(agents),
                        "member": src.random() < 0.3,
                    },
                    "geo": {
                        "country": country(),
                        "city": src.pick(cities),
                        "lat": src.between(-900000, 900000) / 10000,
                        "lon": src.between(-1800000, 1800000) / 10000,
                    },
                    "request": {
                        "method": src.pick(["GET", "GET", "GET", "POST"]),
                        "path": "/" + "/".join([src.pick(words) for _ in range(3)]),
                        "referrer": None,
                    },
                    "response": {
                        "status": src.pick([200, 200, 200, 304, 404, 500]),
                        "bytes": src.between(200, 500_000),
                        "ms": src.between(10, 20_000) / 10,
                    },
                    "tags": [src.pick(words) for _ in range(src.between(1, 4))],
                },
                ensure_ascii=False,
                separators=(",", ":"),
            )

    write(folder / "events.jsonl", size, lines())


def join(src: Source, size: float, folder: Path) -> None:
    """locations.csv (person,location) and sales.csv (person,product,sale).

    About four sales per person; 2% of the sales name a person with no location.
    """
    places = [src.word(src.between(5, 12)).title() for _ in range(1000)]
    products = [src.word(src.between(4, 12)) for _ in range(5000)]

    def person(number: int) -> str:
        return f"user{number * 2654435761 % 2**32:08x}"  # distinct, unordered

    def locations() -> Iterator[str]:
        for number in count():
            yield f"{person(number)},{src.pick(places)}"

    people = write(folder / "locations.csv", size * 0.175, locations())

    def sales() -> Iterator[str]:
        while True:
            buyer = person(src.between(0, people * 102 // 100))
            yield f"{buyer},{src.pick(products)},{src.between(1, 2000)}"

    write(folder / "sales.csv", size * 0.825, sales())


WORKLOADS = {"wordcount": wordcount, "logs": logs, "join": join}
