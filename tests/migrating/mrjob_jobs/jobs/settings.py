"""Arguments, files, properties, helpers and SORT_VALUES."""

import os

from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob
from mrjob.protocol import JSONValueProtocol
from mrjob.py2 import to_unicode
from mrjob.util import cmd_line, file_ext, log_to_stream


class Settings(MRJob):
    FILES = ("stop.txt#beside.txt",)
    JOBCONF = {"my.weight": 5, "mapreduce.job.reduces": 2}  # noqa: RUF012
    OUTPUT_PROTOCOL = JSONValueProtocol
    SORT_VALUES = True

    def configure_args(self):
        super().configure_args()
        self.add_passthru_arg("--longest", type=int, default=9)
        self.add_file_arg("--stop")
        self.pass_arg_through("--runner")

    def load_args(self, args):
        super().load_args(args)
        self.longest = self.options.longest

    def mapper_init(self):
        log_to_stream(name="settings")
        with open(self.options.stop, "rb") as given, open("beside.txt") as beside:
            self.stop = to_unicode(given.read()).split() + beside.read().split()

    def mapper(self, _, line):
        uri = jobconf_from_env("map.input.file")
        facts = [file_ext(os.path.basename(uri)), "://" in uri, os.path.exists("settings.py")]
        for word in line.split():
            if word not in self.stop and len(word) <= self.longest:
                yield facts, len(word) * int(jobconf_from_env("my.weight"))

    def reducer(self, facts, weights):
        where = self.options.runner in (None, "hadoop")
        said = cmd_line([os.environ["SAID"], jobconf_from_env("by.flag"), where])
        yield "dropped", {"facts": facts, "weights": list(dict.fromkeys(weights)), "said": said}


if __name__ == "__main__":
    Settings.run()
