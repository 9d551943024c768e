"""`preview`, and the options of `simulate` that it shares."""

import gzip
import os
import sys
from pathlib import Path

import pytest

from hdpmanager import Command, Input, InvalidJobError, Mapper, Reducer, TaskError
from hdpmanager.testing import simulate
from tests.jobs import RAW, WORD_COUNT, ByFile, ByShop, Divide, Total, Words, split_words
from tests.support import EXAMPLES, cli, write_files


def test_it_reads_the_start_of_each_input_and_writes_nothing(site):
    site.write("a/1", "x\n")
    site.write("a/2.gz", gzip.compress(b"x\nnot read\n"))
    inputs = ["a", site.write("b", "y\ny\nnot read\n")]
    job = site.job(input_paths=inputs, output_path="out", **WORD_COUNT)
    assert job.preview(2).output == [("x", 2), ("y", 2)]
    assert site.names() == ["a", "b"]


class Priced(Mapper):
    def setup(self):
        self.prices = dict(self.side_input("prices"))
        self.unit = Path("unit.txt").read_text() + os.environ["SUFFIX"]

    def map(self, sold):
        self.count("sales")
        yield sold, f"{self.prices[sold]} {self.unit}{self.conf}"


def test_with_all_of_the_input_a_chain_gives_what_its_run_does(local):
    write_files(".", {"in.csv": "shop;sold\na;1\nb;2\na;3", "far/unit.txt": "kg"})
    shops = local.job(input_paths=Input("in.csv", serializer="csv"), mapper=ByShop)
    prices = local.job('"1"\t5\n"3"\t7\n')
    job = local.job(
        input_jobs=shops.output("shop=a"), side_inputs={"prices": prices}, mapper=Priced,
        files=["far/unit.txt"], env={"SUFFIX": "s"}, conf="!", num_reducers=2,
        sort_keys="descending",
    )  # fmt: skip
    folder, previewed = os.getcwd(), job.preview(10)
    assert (os.getcwd(), os.environ.get("SUFFIX")) == (folder, None)
    assert previewed.counters == job.run().counters == {"Priced": {"sales": 2}}
    assert previewed.output == list(job.cat_output()) == [("3", "7 kgs!"), ("1", "5 kgs!")]


def test_print_and_breakpoint_work_there_and_a_task_points_to_it(local, capsys, monkeypatch):
    def mapper(number):
        print("at", number)
        breakpoint()
        yield number

    stops = []
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    monkeypatch.setattr(sys, "breakpointhook", lambda: stops.append(sys._getframe(1).f_code))
    job = local.job("7\n8\n", mapper=mapper, max_errors=5)
    assert job.preview(1).output == [7]
    assert (capsys.readouterr().out, stops) == ("at 7\n", [mapper.__code__])
    with pytest.raises(TaskError, match=r"(?s)breakpoint\(\).*job\.preview"):
        job.run()


def test_an_exception_comes_through_with_its_place(local):
    with pytest.raises(ZeroDivisionError) as caught:
        local.job("1\n0\n", mapper=Divide).preview()
    assert caught.value.__notes__ == [f"in {local.base}/in.txt, line 2: '0'"]


def test_a_bad_record_counts_as_one_of_the_first(local):
    previewed = local.job("1\n{\n0\n2\n3\n", mapper=Divide, max_errors=2).preview(4)
    assert previewed.output == [("quotient", 12), ("quotient", 6)]
    assert [(each["offset"], each["record"]) for each in previewed.skipped] == [(2, "{"), (4, "0")]


def test_what_it_refuses(local):
    with pytest.raises(InvalidJobError, match="is a Command"):
        local.job("1", mapper=Command(["cat"])).preview()
    with pytest.raises(InvalidJobError, match="from 1 up"):
        local.job("1").preview(0)


def test_on_the_command_line(local):
    local.write("in", "a b\nc\n")
    tasks = "--mapper", f"{EXAMPLES}/word_count.py:Words", "--reducer", "sum"
    done = cli("run", *tasks, "--serialization", "input=raw", "in", "-o", "out", "--preview", 1)
    assert (done.stdout, local.names()) == ('"a"\t1\n"b"\t1\n', ["in"])
    done = cli("script", EXAMPLES / "functions/wordcount.py", "in", "out", "--preview", 1)
    assert done.stdout == "a\t1\nb\t1\n"


def test_simulate_names_its_inputs():
    assert simulate(["4"], ByFile, input_path="in/a.txt").output == [("a.txt", 3)]
    mappers = {"a": ByFile, "b": Words}
    assert simulate({"b": ["a"], "a": ["6"]}, mappers, reducer=Total).output == [("a", 3)]


class CountsKeys(Reducer):
    keys = 0

    def reduce(self, key, values):
        self.keys += 1

    def teardown(self):
        return self.keys


@pytest.mark.parametrize(
    "options",
    [
        {**WORD_COUNT, "reducer": CountsKeys, "num_reducers": 3},
        {**WORD_COUNT, "reducer": CountsKeys, "num_reducers": 3, "sort_keys": True},
        {"mapper": split_words, "output_separator": "=", "compression": "gzip"},
    ],
)
def test_simulate_takes_the_options_of_a_job(local, options):
    line = " ".join("abcdefgh")
    assert simulate([line], **options).output == local.output(line, **options)


def test_a_record_that_the_mapper_changes_is_changed_once():
    def scale(row):
        row["n"] *= 10
        yield row["n"], None

    assert simulate([{"n": 1}], scale, sort_keys=True, num_reducers=2).output == [(10, None)]


def test_it_warns_of_a_combiner_that_changes_the_answer(local, caplog):
    def count(key, values):
        yield key, len(list(values))

    local.job("a a a", mapper=Words, combiner=count, reducer=count, serialization=RAW).preview()
    assert "changes the answer from ('a', 3) to ('a', 1)" in caplog.text


def test_an_error_on_the_command_line_shows_only_the_users_frames(local):
    write_files(".", {"job.py": "def f(key, values):\n    return 1 / 0", "in": '"k"\t1'})
    said = cli("run", "--reducer", "job.py:f", "in", "--preview", 5, status=1).stderr
    assert (said.count('File "'), "at the key 'k'" in said) == (1, True)


def test_it_runs_what_run_would(local):
    jobs, classes = [], []
    for factor in 1, 2:

        class Multiplies(Mapper):
            def map(self, number):
                return number * factor  # noqa: B023

        classes.append(Multiplies)
        jobs += [local.job("5", mapper=each) for each in (Multiplies, lambda n: n * factor)]  # noqa: B023
    assert [job.preview().output for job in jobs] == [[5], [5], [10], [10]]
    assert classes[0]().map(5) == 10
