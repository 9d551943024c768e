"""The join on mrjob."""

from collections.abc import Iterator

from mrjob.job import MRJob


class Join(MRJob):
    SORT_VALUES = True

    def mapper(self, _: None, line: str) -> Iterator[tuple]:
        fields = line.split(",")
        if len(fields) == 2:
            yield fields[0], (0, fields[1])
        else:
            yield fields[0], (1, fields[1], int(fields[2]))

    def reducer(self, person: str, values: Iterator[list]) -> Iterator[tuple]:
        place, total = "unknown", 0
        for value in values:
            if value[0] == 0:
                place = value[1]
            else:
                total += value[2]
        yield person, (place, total)


if __name__ == "__main__":
    Join.run()
