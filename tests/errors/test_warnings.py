"""What a job warns of, and where its warnings go."""

import json
import pickle
import statistics
from itertools import islice

import pytest

from hdpmanager import Mapper, Reducer, TaskError
from hdpmanager.testing import simulate
from tests.jobs import WORD_COUNT, Subtotal, add_up
from tests.support import python, warnings_of


@pytest.mark.parametrize(
    ("base", "wrong", "right"),
    [
        (Reducer, "reduse", "reduce"),
        (Mapper, "tearDown", "teardown"),
        (Mapper, "set_up", "setup"),
        (Mapper, "map_line", "map"),
        (Mapper, "mapper_final", "teardown"),
        (Reducer, "reducer_init", "setup"),
    ],
)
def test_a_method_with_the_wrong_name(base, wrong, right, caplog):
    task = type("Task", (base,), {wrong: lambda self: None})
    simulate([(1, 1)], **{base.__name__.lower(): task})
    assert warnings_of(caplog) == [f"Task.{wrong} is never called. Name it {right}."]


def test_sound_code_gets_no_warning(caplog):
    class Sound(Reducer):
        def _setup(self):
            return 1

        def reduce_batch(self):
            pass

        def reduce(self, key, values):
            if not self._setup():
                return
            try:
                while batch := list(islice(values, 2)):
                    yield key, sum(batch)
            finally:
                self.count("keys")

    def emits(offset, text, writer):
        return writer.emit(text, 0.1 * len(text))

    assert simulate([(1, 1)] * 3, reducer=Sound).output == [(1, 2), (1, 1)]
    simulate(["abc"] * 30, emits, add_up, add_up)
    simulate(["a a b a"], combiner=Subtotal, **WORD_COUNT)
    assert warnings_of(caplog) == []


def test_a_return_in_a_method_that_yields(caplog):
    class Both(Mapper):
        def map(self, number):
            if number:
                return "odd", number
            yield "even", number

    assert simulate([0, 1], Both).output == [("even", 0)]
    assert "Both.map yields, so what it returns is dropped" in caplog.text


def test_async_def(local, caplog):
    class Later(Mapper):
        async def map(self, line):
            yield line

    with pytest.raises(TaskError):
        local.output("1", mapper=Later, serialization={"output": "raw"})
    assert "Write def in place of async def" in caplog.text


def test_a_function_that_returns_its_records(local, caplog):
    assert local.output("a\nb", mapper=lambda offset, text, writer: (text, 1)) == []
    assert len(warnings_of(caplog)) == 1
    assert "returned a value 2 times" in caplog.text


def test_a_warning_reaches_standard_error_once(local):
    program = """
from hdpmanager import *
class Sum(Reducer):
    def reduse(self, key, values): pass
with HadoopManager() as manager:
    for _ in range(2): manager.create_job(input_paths="in", reducer=Sum).run()
"""
    local.write("in", "1\t1")
    assert python("-c", program).stderr == "Sum.reduse is never called. Name it reduce.\n"


def test_advice_for_len_and_for_mrjobs_counters(local):
    class Counts(Reducer):
        def reduce(self, key, values):
            yield len(values)

    class LikeMrjob(Mapper):
        def map(self, line):
            self.count("group", "name", 1)

    with pytest.raises(TaskError, match=r"values = list\(values\)"):
        local.output("1\t1", reducer=Counts)
    with pytest.raises(TaskError, match="the group last"):
        local.output("1", mapper=LikeMrjob)


def test_a_second_pass_over_values(caplog):
    class Twice(Reducer):
        def reduce(self, key, values):
            yield sum(values), sum(1 for _ in values)

    assert simulate([(1, 5), (2, 5)], reducer=Twice).output == [(5, 0), (5, 0)]
    assert len(warnings_of(caplog)) == 1
    assert "reads values a second time" in caplog.text


@pytest.mark.parametrize("fold", [statistics.mean, lambda values: len(list(values))])
def test_a_combiner_that_changes_the_answer(fold, caplog):
    class Folds(Reducer):
        def reduce(self, key, values):
            yield key, fold(values)

    simulate([("k", number) for number in (3, 1, 5)], combiner=Folds, reducer=Folds)
    assert "the combiner changes the answer" in caplog.text


WARNING_JOB = """
import hdpmanager, json
class Slips(hdpmanager.Mapper):
    def tearDown(self): pass
    def map(self, row): yield int(row["1"])
if __name__ == "__main__":
    with hdpmanager.HadoopManager() as manager:
        job = manager.create_job(
            input_paths=["in.csv", "none"], mapper=Slips, serialization={"input": "csv"},
            max_errors=1, skip_missing_input_paths=True,
        )
        promise = job.run_async()
        print(json.dumps([promise.join().warnings, list(promise.yield_stdout())]))
"""


def test_each_warning_reaches_the_result_the_log_and_standard_error_once(local):
    local.write("in.csv", "1\n2\nx\n")
    done = python(local.write("job.py", WARNING_JOB))
    warnings, log = json.loads(done.stdout)
    kinds = ["never called", "left out the input", "nothing but numbers", "'x'", "skipped 1 of 2"]
    assert len(warnings) == len(kinds)
    for kind, warning in zip(kinds, warnings):
        assert kind in warning
        assert [done.stderr.count(warning), "\n".join(log).count(warning)] == [1, 1]


def test_a_result_has_the_warnings_of_its_own_run(site, caplog):
    options = {"serialization": {"input": "csv"}, "output_path": "out", "resume": True}
    first = site.job("1\n2\n", **options)
    [warning] = first.run().warnings
    assert [warning in each for each in warnings_of(caplog)] == [True]
    assert pickle.loads(pickle.dumps(first.run())).warnings == []
