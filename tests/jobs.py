"""Tasks that many tests share. A bare Python must be able to import this."""

import fcntl
import json
import os
import signal
import subprocess
import time
from pathlib import Path

from hdpmanager import Combiner, FileFormat, Mapper, Reducer, Serializer

RAW = {"input": "raw"}


class Words(Mapper):
    def map(self, line):
        for word in line.split():
            yield word, 1


class Subtotal(Combiner):
    def reduce(self, word, counts):
        self.count("calls")
        return word, sum(map(int, counts))


class Total(Reducer):
    def reduce(self, word, counts):
        yield word, sum(map(int, counts))


WORD_COUNT = {"mapper": Words, "reducer": Total, "serialization": RAW}


class FromConf(Mapper):
    """Yields the records in conf, for each line."""

    def map(self, line):
        yield from self.conf


class Collect(Reducer):
    def reduce(self, key, values):
        yield key, list(values)


class Divide(Mapper):
    def map(self, number):
        yield "quotient", 12 // number


class FailingReducer(Reducer):
    def reduce(self, key, values):
        raise LookupError(f"no price for {key}")


def leave_mark(folder):
    """Lock a file until this process ends, and any child that inherits the descriptor."""
    descriptor = os.open(Path(folder, str(os.getpid())), os.O_CREAT | os.O_WRONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


class Sleeper(Mapper):
    """Leaves its mark in the folder in conf, and then takes for ever."""

    def map(self, line):
        leave_mark(self.conf)
        time.sleep(600)


class Stopped(Mapper):
    """Starts a pipeline, and then signals as Hadoop does to stop a task."""

    def map(self, line):
        options = {"pass_fds": [leave_mark(self.conf)], "stdout": subprocess.PIPE}
        script = "sleep 600 | (echo; exec sleep 600)"
        subprocess.Popen(["sh", "-c", script], **options).stdout.readline()
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(600)


class Hex(Serializer):
    def dumps(self, value):
        return repr(value).encode().hex()

    def loads(self, text):
        import ast

        return ast.literal_eval(bytes.fromhex(text).decode())


def split_words(offset, text, writer):
    for word in text.split():
        writer.emit(word, 1)


def add_up(word, counts, writer):
    writer.emit(word, sum(counts))


class JsonArray(FileFormat):
    def __init__(self, key=None):
        self.key = key

    def read(self, file):
        document = json.load(file)
        yield from document if self.key is None else document[self.key]


class ById(Mapper):
    def map(self, row):
        yield int(row["id"]) % 2, row


class Rows(Reducer):
    def reduce(self, key, rows):
        yield from rows


class FailsAtSeven(Mapper):
    def map(self, row):
        yield 1 // (int(row["id"]) - 7)


class ByFile(Mapper):
    def map(self, line):
        self.count("lines")
        yield os.path.basename(self.input_path), 12 // int(line)


class ByShop(Mapper):
    def map(self, row):
        self.write_to(f"shop={row['shop']}", row["sold"])


class Labelled(Mapper):
    def setup(self):
        self.labels = {row["shop"]: row["label"] for row in self.side_input("labels")}
        self.count("splits")
        self.count("cached side inputs", int(os.path.exists("../_hdpmanager_side0")))

    def map(self, row):
        if row["id"] == "0":
            self.write_to("firsts", 0)
        yield self.labels[row["shop"]], 1
