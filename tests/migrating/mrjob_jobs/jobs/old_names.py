"""The twin of new_names.py."""

from mrjob.job import MRJob


class Old(MRJob):
    def configure_options(self):
        super().configure_options()
        self.add_passthrough_option("--least", type="int", default=1, help="%default, or 100%")
        self.add_file_option("--stop")
        self.pass_through_option("--runner")

    def load_options(self, args):
        super().load_options(args)
        self.least = self.options.least

    def words(self, _, line):
        with open(self.options.stop) as file:
            stop = file.read().split()
        return [(word, 1) for word in line.split() if word not in stop]

    def often(self, word, counts):
        if (total := sum(counts)) >= self.least:
            yield word, total

    def steps(self):
        return [self.mr(self.words, self.often)]


Old.run()
