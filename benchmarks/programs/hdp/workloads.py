"""The three jobs that the peers run too, and the sum over a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from hdpmanager import Mapper, Reducer

RAW = {"input": "raw"}


class Words(Mapper):
    def map(self, line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1


class Traffic(Mapper):
    def map(self, event: dict) -> Iterator[tuple[tuple[str, str], int]]:
        yield (event["site"], event["geo"]["country"]), event["response"]["bytes"]


class Sum(Reducer):
    def reduce(self, key: object, values: Iterable[int]) -> Iterator[tuple[object, int]]:
        yield key, sum(values)


class Tag(Mapper):
    def map(self, line: str) -> Iterator[tuple[str, tuple]]:
        fields = line.split(",")
        if len(fields) == 2:
            yield fields[0], (0, fields[1])
        else:
            yield fields[0], (1, fields[1], int(fields[2]))


class Spending(Reducer):
    def reduce(self, person: str, values: Iterable[list]) -> Iterator[tuple[str, tuple[str, int]]]:
        place, total = "unknown", 0
        for value in values:
            if value[0] == 0:
                place = value[1]
            else:
                total += value[2]
        yield person, (place, total)


class Amounts(Mapper):
    def map(self, row: dict) -> Iterator[tuple[str, int]]:
        yield row["city"], int(row["amount"])


def large_orders(row: dict) -> Iterator[dict]:
    if row["qty"] > 2:
        yield row


FILTER = {
    "mapper": large_orders,
    "num_reducers": 0,
    "serialization": {"input": "parquet", "output": "parquet"},
}
TABLE = {"mapper": Amounts, "combiner": Sum, "reducer": Sum}
WORDCOUNT = {"mapper": Words, "combiner": Sum, "reducer": Sum, "serialization": RAW}
SUMMED_WORDS = {**WORDCOUNT, "combiner": sum, "reducer": sum}
LOGS = {"mapper": Traffic, "combiner": Sum, "reducer": Sum}
LOG_PAIRS = {"mapper": Traffic, "num_reducers": 0}
JOIN = {"mapper": Tag, "reducer": Spending, "sort_values": True, "serialization": RAW}
