"""Each split is mapped afresh, so a result does not depend on how the input is cut."""

from collections import Counter
from pathlib import Path

import pytest

from hdpmanager import Command, Mapper
from tests.jobs import RAW, Subtotal, Total
from tests.support import write_files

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


@pytest.mark.parametrize("where", ["a global", "a file", "the environment", "a variable"])
def test_nor_when_each_file_has_parts_of_its_own(local, where):
    code = MODULE.format(*REMEMBERING[where])
    write_files(".", {"task.py": code, **{f"in/{n}": "1" for n in range(9)}})
    job = local.new_manager(workers=1).create_job(
        input_paths="in", mapper="task.py:Task", output_path="out", resume="files"
    )
    job.run()
    assert list(job.cat_output()) == [("n", 1)] * 9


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
        import functools, logging, os, re, threading, types
        from hdpmanager import Mapper
        IMPORT, WORD, LOG = os.urandom(8).hex(), re.compile("a"), logging.getLogger(__name__)
        LOCK, TABLE = threading.Lock(), dict.fromkeys(range(5000))
        GUARDED = types.SimpleNamespace(lock=LOCK)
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


def test_every_split_size_reads_every_line_once(local):
    def offsets(offset, text, writer):
        writer.emit(offset, text)

    local.write("in", "\ufeffa\r\nb\r\r\n\né\rlast")
    for size in 1, 2, 3, 5:
        manager = local.new_manager(split_mb=size / 2**20)
        job = manager.create_job(input_paths="in", mapper=offsets, output_separator=":")
        job.run()
        assert list(job.cat_output()) == ["0:a", "6:b", "8:", "10:", "11:é", "14:last"]


@pytest.mark.parametrize("before", [65534, 65535, 65536])
def test_a_crlf_at_the_border_of_a_block_is_one_line_end(local, before):
    assert local.output("a" * before + "\r\nb\rc", serialization=RAW) == ["a" * before, "b", "c"]
