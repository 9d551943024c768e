"""Tasks that say what they map, and fail when the test tells them to."""

import os
from pathlib import Path

from hdpmanager import Mapper


class Noting(Mapper):
    """`conf` is a folder. A file there named like an input file ends the task that maps it."""

    def setup(self):
        name = Path(self.input_path).name
        if Path(self.conf, name).exists():
            os._exit(3)
        with Path(self.conf, "mapped").open("a") as file:
            print(name, file=file)


class Sorts(Noting):
    """Uses every kind of output. A row whose n is a multiple of 7 is bad."""

    def map(self, row):
        yield {**row, "share": 7 // (row["n"] % 7)}
        self.write_to(f"by/{row['n'] % 3}", {"n": row["n"]})
        self.count(f"day {row['day']}")


def attempt():
    return int(os.environ["mapreduce_task_attempt_id"].rpartition("_")[2])


class Flaky(Mapper):
    """A number n fails in the first n attempts."""

    def map(self, number):
        self.count("seen")
        yield "n", number
        if attempt() < number:
            raise ConnectionError(f"attempt {attempt()} was too early")


def take_mapped(folder):
    """The names of the files that have been mapped since the last call."""
    path = Path(folder, "mapped")
    names = path.read_text().split() if path.exists() else []
    path.unlink(missing_ok=True)
    return sorted(names)
