"""What earlier releases stored still opens. tests/released has it."""

import os
import pickle
import shutil
import sys
from pathlib import Path

import pytest

import hdpmanager
from hdpmanager import Avro, Command, Csv, File, JobConf, JobResult, Parquet, TaskError, WholeFile
from tests.released_jobs import HERE, MODIFIED, make_jobs
from tests.support import ROOT

RELEASED = ROOT / "tests/released"


def test_pickles_of_the_first_release():
    command, file, result, conf, error, *classes = pickle.loads(
        (RELEASED / "0.1.0/public.pickle").read_bytes()
    )
    assert (type(command), command.arguments) == (Command, ("wc", "-l"))
    assert (type(file), file.size, file.path) == (File, 3, "/a")
    assert result == JobResult("/out", {"g": {"n": 1}})
    assert (type(conf), conf.get_int("n")) == (JobConf, 1)
    assert (type(error), error.phase) == (TaskError, "reduce")
    assert len(classes) == 20
    assert all(each is getattr(hdpmanager, each.__name__) for each in classes)


def test_pickles_of_the_second_release(local):
    found = pickle.loads((RELEASED / "0.2.0/public.pickle").read_bytes())
    formats = [Csv(";", columns=["a"]), Parquet(["a"]), Avro(), WholeFile(binary=True)]
    assert found["formats"] == formats
    local.write("in", b"a\n\xe9\n")
    assert local.output(input_paths=found["input"]) == [{"a": "é"}]
    assert found["result"].report.largest_keys == [("b", 2), ("a", 1)]
    assert found["simulation"].output == ["a"]
    assert (found["error"].key, found["error"].line) == ("k", 3)
    assert len(found["classes"]) == 29
    assert all(each is getattr(hdpmanager, each.__name__) for each in found["classes"])


def test_an_output_of_the_first_release_is_read_and_replaced(local):
    shutil.copytree(RELEASED / "0.1.0/out", "out")
    assert list(local.fs.cat("out", "json")) == [("a", 2), ("b", 1)]
    assert local.output("1", output_path="out", resume=True) == [1]


@pytest.fixture
def jobs(local, monkeypatch):
    if not os.path.isdir(HERE):
        pytest.skip("needs /proc")
    monkeypatch.setattr(sys, "argv", sys.argv[:1])
    shutil.copytree(RELEASED / "0.2.0", ".", dirs_exist_ok=True)
    for path in Path().rglob("*"):
        os.utime(path, (MODIFIED, MODIFIED))
    return make_jobs(local.manager)


def test_the_outputs_of_the_second_release_are_resumed(jobs):
    assert {name: job.run().resumed for name, job in jobs.items()} == dict.fromkeys(jobs, True)
    assert jobs["totals"].run().counters == {"Amounts": {"error lines": 1}, "Totals": {"cities": 2}}


def test_the_outputs_of_the_second_release_are_read(jobs):
    totals = [{"city": "Haifa", "total": "61"}, {"city": "Malmö", "total": "8"}]
    assert {name: list(job.cat_output()) for name, job in jobs.items()} == {
        **dict.fromkeys(["totals", "parquet", "avro"], totals),
        **dict.fromkeys(["functions", "command"], [("a", "1"), ("b", "2")]),  # noqa: RUF024
        "pickle": ["Haifa", "Malmö", "Haifa"],
        "file": ["b a b\n"],
    }
    assert list(jobs["totals"].cat_output("large")) == [{"city": "Haifa"}]
    assert [(each["offset"], each["record"]) for each in jobs["totals"].cat_skipped()] == [
        (21, "Haifa,x")
    ]
