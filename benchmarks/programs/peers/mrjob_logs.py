"""Bytes by site and country on mrjob."""

from collections.abc import Iterator

from mrjob.job import MRJob
from mrjob.protocol import JSONValueProtocol


class Logs(MRJob):
    INPUT_PROTOCOL = JSONValueProtocol

    def mapper(self, _: None, event: dict) -> Iterator[tuple]:
        yield (event["site"], event["geo"]["country"]), event["response"]["bytes"]

    def combiner(self, key: list, sizes: Iterator[int]) -> Iterator[tuple]:
        yield key, sum(sizes)

    def reducer(self, key: list, sizes: Iterator[int]) -> Iterator[tuple]:
        yield key, sum(sizes)


if __name__ == "__main__":
    Logs.run()
