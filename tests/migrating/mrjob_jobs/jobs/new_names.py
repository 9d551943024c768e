"""The twin of old_names.py."""

from mrjob.job import MRJob
from mrjob.step import MRStep


class New(MRJob):
    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--least", type=int, default=1)
        self.add_file_arg("--stop")
        self.pass_arg_through("--runner")

    def load_args(self, args):
        super().load_args(args)
        self.least = self.options.least

    def words(self, _, line):
        with open(self.options.stop) as file:
            stop = file.read().split()
        return [(word, 1) for word in line.split() if word not in stop]

    def often(self, word, counts):
        if (total := sum(counts)) >= self.least:
            yield word, total

    def steps(self):
        return [MRStep(mapper=self.words, reducer=self.often)]


New.run()
