"""A job runs again whenever its earlier output would be wrong."""

import json
from functools import partial

import pytest
import simplejson

from hdpmanager import Mapper
from tests.jobs import FromConf
from tests.support import python, write_files

SCRIPT = """
    import settings
    from hdpmanager import *
    class Word(Mapper):
        def map(self, line): yield settings.WORD
    if __name__ == "__main__":
        with HadoopManager() as manager:
            job = manager.create_job(input_paths="in", output_path="out", mapper=Word, resume=True)
            print(job.run().resumed, *job.cat_output())
"""


def test_arguments_that_another_module_reads(local):
    write_files(".", {"in": "1", "job.py": SCRIPT, "settings.py": "import sys; WORD = sys.argv[1]"})
    printed = [python("job.py", word).stdout for word in ("cat", "dog", "dog")]
    assert printed == ["False cat\n", "False dog\n", "True dog\n"]


def test_a_function_in_conf_whose_body_has_changed(local):
    program = """
from hdpmanager import *
def word(): return {!r}
with HadoopManager() as manager:
    job = manager.create_job(
        input_paths="in", output_path="out", mapper="calls.Calls", conf=word, resume=True)
    job.run()
    print(*job.cat_output())
"""
    calls = "from hdpmanager import Mapper\nclass Calls(Mapper):\n  def map(s, x): yield s.conf()"
    write_files(".", {"in": "1", "calls.py": calls})
    for word in "cat", "dog":
        assert python("-c", program.format(word)).stdout == f"{word}\n"


def test_input_jobs_that_share_an_output(local):
    cat, dog = (
        local.job("1", mapper=FromConf, conf=[word], output_path="stage") for word in ("cat", "dog")
    )
    assert [local.output(input_jobs=[job]) for job in (cat, dog, cat)] == [
        ["cat"],
        ["dog"],
        ["cat"],
    ]


@pytest.mark.parametrize("first_options", [{}, {"output_path": "first", "resume": True}])
def test_a_chain_whose_first_input_has_grown(local, first_options):
    first = local.job("1\n", **first_options)
    last = local.job(input_jobs=[first], output_path="last", resume=True)
    assert [last.run().resumed for _ in range(2)] == [False, True]
    local.write("in.txt", "1\n2\n")
    assert not last.run().resumed
    assert list(last.cat_output()) == [1, 2]


@pytest.mark.parametrize("first_options", [{"overwrite": False}, {"resume": True}])
def test_a_finished_input_job_is_kept_even_without_its_input(local, first_options, caplog):
    first = local.job("1\n", output_path="first", **first_options)
    last = local.job(input_jobs=[first], output_path="last", resume=True)
    assert [last.run().resumed for _ in range(2)] == [False, True]
    local.fs.rm("in.txt")
    assert last.run().resumed
    assert "its output is kept" in caplog.text


def times(record, factor):
    return record * factor


class Times:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, record):
        return record * self.factor


def class_for(factor):
    class Multiplies(Mapper):
        def map(self, record):
            return record * factor

    return Multiplies


@pytest.mark.parametrize(
    "make",
    [
        lambda n: partial(times, factor=n),
        Times,
        lambda n: Times(n).__call__,
        lambda n: lambda record: record * n,
        lambda n: lambda record, factor=n: record * factor,
        class_for,
    ],
    ids=["partial", "instance", "method", "closure", "default", "class"],
)
def test_code_version_does_not_stand_for_arguments(local, make):
    arguments = {"input_paths": local.write("in", "5"), "output_path": "out", "resume": True}
    runs = []
    for factor in 1, 2, 2:
        job = local.job(**arguments, mapper=make(factor), code_version="1")
        runs.append((job.run().resumed, *job.cat_output()))
    assert runs == [(False, 5), (False, 10), (True, 10)]


def test_a_function_as_an_argument_is_known_by_its_module_too(local):
    arguments = {"input_paths": local.write("in", '"5"'), "output_path": "out", "resume": True}
    for loads in json.loads, simplejson.loads:
        mapper = partial(lambda text, read: read(text), read=loads)
        assert not local.job(**arguments, mapper=mapper, code_version="1").run().resumed


def test_code_version_stands_for_the_code_that_has_the_arguments(local):
    arguments = {"input_paths": local.write("in", "5"), "output_path": "out", "resume": True}
    mappers = [lambda record, n=2: record * n, lambda record, n=2: n * record]
    results = [local.job(**arguments, mapper=each, code_version="1").run() for each in mappers]
    assert [each.resumed for each in results] == [False, True]
