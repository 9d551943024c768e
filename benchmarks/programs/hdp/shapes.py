"""Jobs with other key and value types. No result depends on the order of the values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from workloads import RAW, Sum, Words

from hdpmanager import Combiner, Mapper, Reducer

EPOCH = datetime(1970, 1, 1)


class Bigrams(Mapper):
    def map(self, line: str) -> Iterator[tuple]:
        words = line.split()
        for pair in zip(words, words[1:]):
            yield pair, 1


class BytesByMinute(Mapper):
    def map(self, event: dict) -> Iterator[tuple]:
        yield event["ts"] // 60_000, (event["response"]["bytes"], 1)


class AddPairs(Combiner):
    def reduce(self, minute: int, pairs: list) -> tuple:
        totals, counts = zip(*pairs)
        return minute, (sum(totals), sum(counts))


class Mean(Reducer):
    def reduce(self, minute: int, pairs: Iterable) -> Iterator[tuple]:
        total = count = 0
        for subtotal, subcount in pairs:
            total += subtotal
            count += subcount
        yield minute, total / count


class Latencies(Mapper):
    def map(self, event: dict) -> Iterator[tuple]:
        yield event["site"], event["response"]["ms"]


class Percentiles(Reducer):
    def reduce(self, site: str, latencies: Iterable[float]) -> Iterator[tuple]:
        ordered = sorted(latencies)
        yield site, ordered[len(ordered) // 2], ordered[len(ordered) * 99 // 100]


class CityTotals(Mapper):
    def map(self, event: dict) -> Iterator[tuple]:
        response = event["response"]
        totals = {"hits": 1, "bytes": response["bytes"], "errors": int(response["status"] >= 400)}
        yield event["geo"]["city"], totals


class AddDicts(Reducer):
    def reduce(self, city: str, values: Iterable[dict]) -> Iterator[tuple]:
        totals = {"hits": 0, "bytes": 0, "errors": 0}
        for value in values:
            for name, amount in value.items():
                totals[name] += amount
        yield city, totals


class Buyers(Mapper):
    def map(self, line: str) -> Iterator[tuple]:
        fields = line.split(",")
        if len(fields) == 3:
            yield fields[1], fields[0]


class Postings(Reducer):
    def reduce(self, product: str, people: Iterable[str]) -> Iterator[tuple]:
        yield product, sorted(set(people))


class Visits(Mapper):
    def map(self, event: dict) -> Iterator[tuple]:
        moment = EPOCH + timedelta(milliseconds=event["ts"])
        yield (event["site"], moment.date()), (moment, event["request"]["path"])


class LastVisit(Reducer):
    def reduce(self, key: tuple, visits: Iterable[tuple]) -> Iterator[tuple]:
        moment, path = max(visits)
        yield key[0], moment.isoformat(), path


UNCOMBINED = {"mapper": Words, "reducer": Sum, "serialization": RAW}
BIGRAMS = {"mapper": Bigrams, "combiner": Sum, "reducer": Sum, "serialization": RAW}
SUMMED_BIGRAMS = {**BIGRAMS, "combiner": sum, "reducer": sum}
MEANS = {"mapper": BytesByMinute, "combiner": AddPairs, "reducer": Mean}
FLOATS = {"mapper": Latencies, "reducer": Percentiles}
DICTS = {"mapper": CityTotals, "combiner": AddDicts, "reducer": AddDicts}
INDEX = {"mapper": Buyers, "reducer": Postings, "serialization": RAW}
PICKLED = {"mapper": Visits, "reducer": LastVisit, "serialization": {"inter": "pickle"}}
