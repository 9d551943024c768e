"""A result does not depend on how large the input is, or on how it is cut."""

import os
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet
import pytest

from hdpmanager import Command, HadoopRunException, Mapper, RecordError, Reducer, TaskError
from hdpmanager.testing import simulate
from tests.jobs import RAW, Subtotal, Total
from tests.support import ROOT, python, wait_until, write_files

#: A module's first line, and the body of a map that yields 1 only if it has not run before.
REMEMBERING = {
    "a class": ("", "self.seen.append(1); n = len(self.seen)"),
    "a new attribute": ("", "n = Task.n = getattr(Task, 'n', 0) + 1"),
    "a global": ("n = 0", "global n; n += 1"),
    "an iterator": ("numbers = iter(range(1, 99))", "n = next(numbers)"),
    "a default": ("def add(to=[]): to.append(1); return to", "n = len(add())"),
    "an equal value": ("z = [0]", "n = len(str(z[0])); z[0] = 0.0"),
    "a closure": ("f = (lambda n: lambda: n.append(1) or n)([])", "n = len(f())"),
    "an object": ("import types; o = types.SimpleNamespace(n=0)", "n = o.n = o.n + 1"),
    "a cache": ("f = functools.cache(lambda: [])", "f().append(1); n = len(f())"),
    "a filled cache": ("f = functools.cache(lambda: []); f()", "f().append(1); n = len(f())"),
    "a large table": ("t = {k: [0] for k in range(5000)}", "t[77][0] += 1; n = t[77][0]"),
    "conf": ("", "self.conf.append(1); n = len(self.conf)"),
    "an open file": ("file = open(__file__)", "n = len(file.read()) > 0"),
    "a late import": ("", "import helper; n = helper.n = helper.n + 1"),
    "a file": ("", "print(file=open('a', 'a'), flush=True); n = os.path.getsize('a')"),
    "a file from the import": ("os.mkdir('a')", "os.mkdir('a/b'); n = 1"),
    "another folder": ("", "n = int(os.getcwd() != '/'); os.chdir('/')"),
    "the environment": ("", "n = len(os.getenv('N', '1')); os.environ['N'] = '11'"),
    "a variable": ("path = os.getenv('map_input_file', '')", "n = path.endswith(self.input_path)"),
}
MODULE = """
import functools, os, hdpmanager
{}
class Task(hdpmanager.Mapper):
    seen = []
    def map(self, line):
        {}
        yield "n", n
"""


@pytest.mark.parametrize("where", REMEMBERING)
def test_no_mapper_sees_what_an_earlier_one_left(local, where):
    code = MODULE.format(*REMEMBERING[where])
    write_files(".", {"task.py": code, "helper.py": "n = 0", **{f"in/{n}": "1" for n in range(9)}})
    job = local.new_manager(workers=2).create_job(
        input_paths="in", mapper="task.py:Task", reducer=Total, conf=[]
    )
    job.run()
    assert list(job.cat_output()) == [("n", 9)]


class ThroughScratch(Mapper):
    def map(self, line):
        with open("scratch.txt", "a") as file:
            print(line, file=file)

    def teardown(self):
        return iter(Path("scratch.txt").read_text().split())


@pytest.mark.parametrize(
    "task",
    [
        {"mapper": ThroughScratch},
        {"mapper": ThroughScratch, "serialization": {"input": "file"}},
        {"mapper": Command(["sh", "-c", "cat >>scratch.txt; cat scratch.txt"])},
    ],
    ids=["lines", "files", "command"],
)
def test_each_split_has_a_working_directory_of_its_own(site, task):
    write_files("files", {str(number): str(number) for number in range(9)})
    site.fs.put("files", "in")
    job = site.new_manager(workers=2).create_job(input_paths="in", **task)
    job.run()
    assert sorted(job.cat_output()) == list("012345678")


def test_totals_on_a_class_that_travels_by_value(local):
    class Counts(Mapper):
        totals = Counter()  # noqa: RUF012

        def map(self, line):
            self.totals[line] += 1

        def teardown(self):
            yield from self.totals.items()

    write_files("files", {str(number): "a" for number in range(9)})
    local.fs.put("files", "in")
    job = local.new_manager(workers=2).create_job(
        input_paths="in", mapper=Counts, combiner=Subtotal, reducer=Total, serialization=RAW
    )
    job.run()
    assert list(job.cat_output()) == [("a", 9)]


def test_modules_that_keep_nothing_are_imported_once_for_many_files(local):
    code = """
        import functools, logging, os, re, threading
        from hdpmanager import Mapper
        IMPORT, WORD, LOG = os.urandom(8).hex(), re.compile("a"), logging.getLogger(__name__)
        LOCK, TABLE = threading.Lock(), dict.fromkeys(range(5000))
        class Task(Mapper):
            @staticmethod
            @functools.cache
            def origin(): return IMPORT
            def map(self, line): yield self.origin()
    """
    write_files(".", {"task.py": code, **{f"in/{n}": "1" for n in range(30)}})
    job = local.new_manager(workers=1).create_job(input_paths="in", mapper="task.py:Task")
    job.run()
    assert len(set(job.cat_output())) == 1


class Late(Reducer):
    def setup(self):
        self.stored = []

    def reduce(self, key, values):
        self.stored.append(values)

    def teardown(self):
        with suppress(RecordError):  # which must not hide it
            yield sum(map(sum, self.stored))


def test_values_that_are_read_late(local):
    manager = local.new_manager(memory_mb=1)
    local.write("many keys", "".join(f"{number % 300}\t1\n" for number in range(100_000)))
    job = manager.create_job(input_paths="many keys", reducer=Late)
    job.run()
    assert list(job.cat_output()) == [100_000]
    with pytest.raises(TaskError, match="after its call of reduce"):
        local.output("1\t1000\n" * 100_000, reducer=Late)


def changing_job(local, change, split_bytes=1000):
    class Changes(Mapper):
        def setup(self):
            if os.environ["mapreduce_map_input_start"] == "0":
                change(Path(self.input_path))

    manager = local.new_manager(workers=1, split_mb=split_bytes / 2**20)
    return manager.create_job(input_paths="in", mapper=Changes, output_path="out")


@pytest.mark.parametrize("lines", [500, 1000, 2000])
@pytest.mark.parametrize("by_rename", [False, True])
def test_an_input_that_is_replaced_between_splits(local, lines, by_rename):
    def replace(path):
        target = path.with_name("new") if by_rename else path
        target.write_text("2\n" * lines)
        target.replace(path)

    local.write("in", "1\n" * 1000)
    with pytest.raises(TaskError, match="/in was replaced"):
        changing_job(local, replace).run()
    assert local.names() == ["in"]


@pytest.mark.parametrize(("by_rename", "changed"), [(True, 1), (False, 20_000)])
def test_a_larger_file_with_the_same_ends(local, by_rename, changed):
    def replace(path):
        target = path.with_name("new") if by_rename else path
        target.write_text("1\n" * 3000 + "2\n" * changed + "1\n" * (47_001 - changed))
        target.replace(path)

    local.write("in", "1\n" * 50_000)
    with pytest.raises(TaskError, match="/in was replaced"):
        changing_job(local, replace, split_bytes=60_000).run()


def test_an_input_that_is_replaced_on_either_engine(site, tmp_path):
    class Waits(Mapper):
        def setup(self):
            Path(self.conf, "started").touch()
            while not Path(self.conf, "replaced").exists():
                time.sleep(0.05)

    promise = site.job("1\n" * 10, mapper=Waits, conf=str(tmp_path)).run_async()
    wait_until((tmp_path / "started").exists)
    site.write("in.txt", "2\n" * 20)
    (tmp_path / "replaced").touch()
    with pytest.raises(HadoopRunException, match=r"in\.txt"):
        promise.join()


@pytest.mark.parametrize(("last", "expected"), [("7", [78]), ("7\n", [7])])
def test_a_log_is_read_to_the_end_of_what_was_its_last_line(local, last, expected):
    def append(path):
        with path.open("a") as file:
            file.write("8\n9\n")

    local.write("in", "1\n" * 999 + last)
    job = changing_job(local, append)
    job.run()
    assert list(job.cat_output()) == [1] * 999 + expected


def peak_mb(local, arguments, error=()):
    """Of the largest task."""
    program = f"""
import resource
from contextlib import suppress
from hdpmanager import HadoopManager, TaskError
from tests.jobs import *
with suppress({error}), HadoopManager(memory_mb=64) as manager:
    manager.create_job(input_paths={local.base + "/in"!r}, {arguments}).run()
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
    return int(python("-c", program, cwd=ROOT).stdout) / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def test_a_long_line_is_held_twice_at_most(local):
    local.write("in", b"a" * 100 * 2**20)
    assert peak_mb(local, "mapper=FromConf, conf=[], serialization=RAW") < 240


def test_long_keys_stay_near_memory_mb(local):
    local.write("in", b"".join(b"%d%s\n" % (number, b"a" * 2**20) for number in range(200)))
    assert peak_mb(local, "**WORD_COUNT") < 90


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_long_value_in_a_dictionary_of_parquet(local, is_nested):
    column = pyarrow.DictionaryArray.from_arrays([0] * 10 + [1] * 5000, ["", "a" * 200_000])
    column = pyarrow.ListArray.from_arrays(range(5011), column) if is_nested else column
    table = pyarrow.table({"text": column})
    pyarrow.parquet.write_table(table, "in", store_schema=False, write_statistics=False)
    assert peak_mb(local, "mapper=FromConf, conf=[], serialization={'input': 'parquet'}") < 180


@pytest.mark.parametrize("start", [b'a,b\n1,"', b'"a,b\n'])
def test_a_quote_that_never_closes_is_held_once(local, start):
    local.write("in", start + b'some text,""\n' * 5_000_000)
    arguments = "mapper=FromConf, conf=[], serialization={'input': 'csv'}"
    assert peak_mb(local, arguments, error="TaskError") < 130


def test_a_few_keys_are_combined_before_the_buffer_is_full():
    class Many(Mapper):
        def map(self, number):
            yield from [(0, "x" * 1000)] * 1000

    class Shrinks(Reducer):
        def reduce(self, key, values):
            self.count("calls before the end", int(not Many.is_done))
            yield key, ""

    Many.is_done, Many.teardown = False, lambda self: setattr(Many, "is_done", True)
    result = simulate(range(20), mapper=Many, combiner=Shrinks, reducer=Reducer, max_errors=1)
    assert result.counters["Shrinks"]["calls before the end"] > 0
