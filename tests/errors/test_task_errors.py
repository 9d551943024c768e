"""A failing task gives a TaskError that says what and where, and leaves no output."""

import math
import os
import pickle
import sys
from decimal import Decimal

import pytest

from hdpmanager import (
    Combiner,
    HadoopFileNotFoundError,
    HadoopManager,
    HadoopRunException,
    HdpError,
    InvalidJobError,
    JobCancelled,
    Mapper,
    OutputExistsError,
    Reducer,
    Serializer,
    TaskError,
)
from tests.jobs import RAW, Collect, Divide, FailingReducer, FromConf, Total, Words


def failure(site, data, **arguments):
    with pytest.raises(TaskError) as caught:
        site.job(data, output_path="out", **arguments).run()
    assert site.names() == ["in.txt"]
    return caught.value


def test_the_family_of_errors(local):
    assert issubclass(InvalidJobError, ValueError)
    assert issubclass(OutputExistsError, FileExistsError)
    assert issubclass(HadoopFileNotFoundError, FileNotFoundError)
    for kind in TaskError, JobCancelled, OutputExistsError, HadoopFileNotFoundError:
        assert issubclass(kind, HadoopRunException)
        copy = pickle.loads(pickle.dumps(kind("text", "log")))
        assert (str(copy), copy.stderr) == ("text", "log")
        assert isinstance(copy, HdpError)
    assert HadoopManager.HadoopRunException is HadoopRunException
    assert local.fs.HadoopFileNotFoundError is HadoopFileNotFoundError


def test_a_failing_mapper(site):
    error = failure(site, "1\n\n0\n2\n", mapper=Divide)
    lines = str(error).splitlines()
    assert lines[0].startswith("ZeroDivisionError: ")
    assert lines[1:4] == ["  phase: map", f"  input: {site.base}/in.txt, line 3", "  record: '0'"]
    assert (error.phase, error.input_path) == ("map", f"{site.base}/in.txt")
    assert 'File "tests/jobs.py"' in error.traceback
    assert "12 // number" in error.traceback
    assert "hdpmanager/" not in error.traceback
    assert error.traceback.strip() in str(error)
    assert "ZeroDivisionError" in error.stderr


def test_the_line_is_counted_from_the_start_of_the_file(local):
    local.write("in", "1\r\n" * 700 + "0\n" + "1\n" * 300)
    job = local.new_manager(split_mb=0.0005).create_job(input_paths="in", mapper=Divide)
    with pytest.raises(TaskError, match="in, line 701\n"):
        job.run()


def test_a_failing_reducer(local):
    error = failure(local, "tea", mapper=Words, reducer=FailingReducer, serialization=RAW)
    assert str(error).startswith("LookupError: no price for tea\n  phase: reduce\n  key: 'tea'\n")
    assert (error.phase, error.input_path) == ("reduce", None)


def test_a_combiner_must_keep_its_key(local):
    class Renames(Combiner):
        def reduce(self, key, values):
            yield key.upper(), 1

    error = failure(local, "a a", mapper=Words, combiner=Renames, reducer=Total, serialization=RAW)
    assert error.phase == "combine"
    assert "must keep its key" in str(error)


def test_plain_text_is_told_to_use_raw(local):
    assert 'serialization={"input": "raw"}' in str(failure(local, "Once upon a time\n"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('[\n  {"a": 1},\n  {"a": 2}\n]\n', "one value for each line"),
        ("[1,\n2]\n", "not valid JSON"),
        ("1 2\n", "column 3"),
        ("1,2\n", "column 2"),
        ("[" * 200_000 + "]" * 200_000, "nested too deeply"),
        ("{}".encode("utf-16"), "UTF-16"),
    ],
    ids=["pretty", "two halves", "space", "comma", "deep", "utf-16"],
)
def test_lines_that_are_not_json(local, data, message):
    error = failure(local, data)
    assert message in str(error)
    assert len(str(error)) < 1000


@pytest.mark.parametrize(
    ("record", "inter", "message"),
    [
        (("k", 1, 2), "json", "yield key, (a, b)"),
        ("ab", "json", "exactly a key and a value"),
        (["k", 1], "json", "exactly a key and a value"),
        (None, "json", "exactly a key and a value"),
        (("k", b"x"), "json", "pickle"),
        (("k", {b"x": 1}), "json", "pickle"),
        ((Decimal(1), 1), "json", "pickle"),
        (({1: 1, "1": 2}, 1), "json", "same string"),
        ((1j, 1), "pickle", "cannot be in a key"),
        (("a\tb", 1), "raw", "cannot hold a tab"),
        (("k", "a\rb"), "raw", "line end"),
        (("k", "\ud83d"), "raw", "lone surrogate"),
    ],
)
def test_records_that_cannot_be_written(local, record, inter, message):
    options = {"mapper": FromConf, "conf": [record], "serialization": {"inter": inter}}
    error = failure(local, "1", reducer=Collect, **options)
    assert message in str(error)
    assert "in.txt, line 1" in str(error)


def test_a_late_record_that_cannot_be_written_is_still_placed(local):
    class Sporadic(Mapper):
        def map(self, number):
            yield number, (1j if number == self.conf else "\x7f" * (number % 9000 == 0), 1)

    class AlsoSporadic(Reducer):
        def reduce(self, key, values):
            yield key, b"" if key == 777 else 1

    data = "".join(f"{number}\n" for number in range(1, 40_000))
    error = failure(local, data, mapper=Sporadic, conf=33_333, num_reducers=1)
    assert "line 33333\n  record: '33333'" in str(error)
    assert "key: 777" in str(failure(local, data, mapper=Sporadic, reducer=AlsoSporadic))
    expected = [(number, ["\x7f" * (number % 9000 == 0), 1]) for number in range(1, 40_000)]
    assert sorted(local.output(data, mapper=Sporadic, num_reducers=2)) == expected


def test_a_lone_surrogate_in_raw_output_is_placed(local):
    error = failure(local, '"a"\n"\\ud83d"\n"c"\n', serialization={"output": "raw"})
    assert "lone surrogate" in str(error)
    assert "in.txt, line 2\n" in str(error)


@pytest.mark.parametrize("combiner", [None, Collect])
@pytest.mark.parametrize("bad", [("m", "1"), ("7", "m")], ids=["key", "value"])
def test_what_cannot_be_decoded_is_blamed_on_its_own_key(local, bad, combiner):
    class Numbers(Serializer):
        def dumps(self, value):
            return str(value)

        def loads(self, text):
            return int(text)

    records = [("1", "1"), bad, ("9", "1")] * 2
    options = {"reducer": Collect, "combiner": combiner, "serialization": {"inter": Numbers}}
    error = failure(local, "1", mapper=FromConf, conf=records, **options)
    assert f"key: {bad[0]}\n" in str(error).replace("'", "")


def test_a_serializer_is_held_to_the_rules(local):
    class Broken(Serializer):
        def dumps(self, value):
            return "a\nb"

        def loads(self, text):
            return next(iter([]))

    assert "Broken.dumps must return" in str(failure(local, "1", serialization={"output": Broken}))
    assert "StopIteration" in str(failure(local, "1", serialization={"input": Broken}))


def test_stop_iteration_does_not_end_a_task_quietly(local):
    class Stops(Mapper):
        def map(self, line):
            return next(iter([]))

    assert "StopIteration" in str(failure(local, "1\n2\n", mapper=Stops))


def test_an_error_of_the_librarys_cannot_be_swallowed(local):
    class Unreadable(Serializer):
        def dumps(self, value):
            return str(value)

        def loads(self, text):
            if text == "79999":
                raise ValueError("unreadable")
            return text

    class Many(Mapper):
        def map(self, line):
            for number in range(80_000):
                yield "key", number

    class Careless(Reducer):
        def reduce(self, key, values):
            try:
                yield len(list(values))
            except ValueError:
                yield 0

    options = {"mapper": Many, "reducer": Careless, "serialization": {"inter": Unreadable}}
    assert "unreadable" in str(failure(local, "1", **options))


def test_values_that_cannot_be_sorted(local):
    options = {"mapper": FromConf, "conf": [("k", 1), ("k", "a")], "sort_values": True}
    assert "can be compared" in str(failure(local, "1", reducer=Collect, **options))


@pytest.mark.parametrize("how", ["sys.exit", "os._exit"])
@pytest.mark.thorough_except("os._exit")
def test_leaving_with_status_0_is_not_success(site, how):
    class Leaves(Mapper):
        def map(self, number):
            yield number
            if number == 2:
                (sys.exit if self.conf == "sys.exit" else os._exit)(0)

    assert how in str(failure(site, "1\n2\n3\n", mapper=Leaves, conf=how))


def test_a_failed_import_in_a_task_says_what_to_do(local):
    class Imports(Mapper):
        def map(self, line):
            import not_installed_anywhere  # noqa: F401

    assert '"requires"' in str(failure(local, "1", mapper=Imports))


def test_a_missing_interpreter(site):
    job = site.new_manager(python="/no where/python9").create_job(input_paths=site.write("in", "1"))
    with pytest.raises(HadoopRunException, match=r"interpreter /no where/python9(?s:.*)python="):
        job.run()


@pytest.mark.parametrize("files", [1, 2])
@pytest.mark.thorough
def test_too_many_counters(site, files):
    class Counts(Mapper):
        def map(self, names):
            for name in names:
                self.count(str(name))

    for index in range(files):
        site.write(f"in/{index}", str(list(range(index, 51, files))))
    with pytest.raises(TaskError, match="at most 50 counters"):
        site.job(input_paths="in", mapper=Counts, output_path="out").run()
    assert site.names() == ["in"]


@pytest.mark.parametrize(("name", "amount"), [("n" * 64, 1), ("", 1), (7, 1), ("n", 0.5)])
def test_wrong_counters(local, name, amount):
    class Counts(Mapper):
        def map(self, line):
            self.count(*self.conf)

    assert "counter" in str(failure(local, "1", mapper=Counts, conf=(name, amount)))


class TestMaxErrors:
    def test_bad_records_are_skipped_whole_counted_and_logged(self, site, caplog):
        class Halfway(Mapper):
            def map(self, number):
                yield "seen", number
                yield "quotient", 12 // number

        data = b"4\n0\nnot json\n\xff\n" + b"[" * 200_000 + b"\n6\n"
        job = site.job(data, mapper=Halfway, reducer=Total, max_errors=4)
        assert job.run().counters == {"Halfway": {"error lines": 4}}
        assert list(job.cat_output()) == [("quotient", 5), ("seen", 10)]
        assert f"{site.base}/in.txt, line 2, '0': ZeroDivisionError" in caplog.text
        assert "skipped 4 of 6 records" in caplog.text

    def test_the_budget_is_for_the_whole_job(self, local):
        for name in "abc":
            local.write(f"in/{name}", "1\n0\n")
        with pytest.raises(TaskError, match=r"(?s)ZeroDivisionError.*3 bad records.*max_errors=2"):
            local.job(input_paths="in", mapper=Divide, max_errors=2, output_path="out").run()
        assert local.names() == ["in"]

    def test_one_task_stops_as_soon_as_it_is_over_the_budget(self, local):
        error = failure(local, "0\n" * 5, mapper=Divide, max_errors=2)
        assert "line 3" in str(error)
        assert "max_errors=2" in str(error)

    def test_functions_skip_too(self, local):
        def halfway(offset, text, writer):
            writer.emit(offset, text)
            int(text)

        output = local.output(
            "1\nx\n2\n", mapper=halfway, max_errors=math.inf, output_separator=":"
        )
        assert output == ["0:1", "4:2"]

    def test_a_record_that_cannot_be_copied_is_not_the_inputs_fault(self, local):
        class Keys(Mapper):
            def map(self, row):
                yield row.keys()

        options = {"mapper": Keys, "serialization": {"output": "raw"}, "max_errors": math.inf}
        assert "cannot be copied" in str(failure(local, '{"a": 1}', **options))

    def test_nothing_after_the_mapper_is_skipped(self, local):
        options = {"mapper": Words, "serialization": RAW, "max_errors": math.inf}
        assert failure(local, "a a", reducer=FailingReducer, **options).phase == "reduce"
        assert (
            failure(local, "a a", combiner=FailingReducer, reducer=Total, **options).phase
            == "combine"
        )
        assert "pickle" in str(failure(local, "1", mapper=FromConf, conf=[b""], max_errors=9))
