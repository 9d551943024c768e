"""Steps, a combiner, init and final, None as a key, a list as a pair, and counters."""

import re

from mrjob.job import MRJob, MRStep


class MostUsed(MRJob):
    def start(self):
        self.pattern = re.compile(r"\w{4,}")

    def words(self, key, line):
        assert key is None
        self.increment_counter("seen, here", "lines")
        for word in self.pattern.findall(line):
            yield word.lower(), 1

    def add(self, word, counts):
        yield word, next(counts) + sum(counts)

    def by_count(self, word, counts):
        yield None, (sum(counts), word)

    def pick(self, _, pairs):
        yield max(pairs)

    def sign_off(self):
        self.set_status("nearly done")
        return [(("é", 1.5), {"done": (True, None)})]

    def steps(self):
        return [
            MRStep(
                mapper_init=self.start, mapper=self.words, combiner=self.add, reducer=self.by_count
            ),
            MRStep(reducer=self.pick, reducer_final=self.sign_off),
        ]


if __name__ == "__main__":
    MostUsed.run()
