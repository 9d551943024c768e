"""Commands and filters."""

from mrjob.job import MRJob
from mrjob.step import MRStep


class Programs(MRJob):
    def first_word(self, _, line):
        yield line.split()[0], 1

    def total(self, word, counts):
        yield word, sum(counts)

    def steps(self):
        return [
            MRStep(
                mapper_pre_filter="grep e | tr a-z A-Z", mapper=self.first_word, reducer_cmd="cat"
            ),
            MRStep(
                mapper_cmd="sed 's/E/e/'",
                combiner_cmd="cat",
                reducer_pre_filter="grep -v A",
                reducer=self.total,
            ),
        ]


if __name__ == "__main__":
    Programs.run()
