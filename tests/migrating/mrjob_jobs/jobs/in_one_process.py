"""What holds under mrjob's inline runner, and not on Hadoop."""

from mrjob.job import MRJob


class InOneProcess(MRJob):
    def mapper(self, _, line):
        for word in line.split():
            self.increment_counter("words", word * 70)
            yield "order", word

    def reducer(self, key, words):
        yield key, list(words)

    def reducer_final(self):
        yield "final", None


if __name__ == "__main__":
    InOneProcess.run()
