"""`sort_keys`, and `sort_values` by a function."""

from collections import Counter
from datetime import date
from functools import cmp_to_key
from operator import itemgetter

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import HadoopManager, Mapper, RecordError, Reducer, TaskError
from hdpmanager.testing import simulate
from tests.jobs import Collect, FromConf, Subtotal, Total
from tests.support import cli, slow_property, write_files

numbers = st.integers(-(10**30), 10**30) | st.floats(allow_nan=False).filter(lambda x: x % 1)
KEYS = [numbers, st.text(), st.dates(), st.tuples(st.text("ab", max_size=2), numbers)]
PICKLE = {"inter": "pickle", "output": "pickle"}


@given(st.sampled_from(KEYS).flatmap(st.lists), st.sampled_from([True, "descending"]))
def test_simulate_sorts_as_sorted_does(keys, direction):
    keys = [key for key in keys if key == key]
    output = simulate(
        [(key, 1) for key in keys], reducer=Total, serialization=PICKLE, sort_keys=direction
    ).output
    assert output == sorted(Counter(keys).items(), reverse=direction == "descending")


@slow_property
@given(
    st.sampled_from(KEYS).flatmap(lambda keys: st.lists(keys, min_size=1)),
    st.booleans(),
    st.integers(2, 5),
)
def test_the_engine_sorts_as_sorted_does(tmp_path_factory, keys, descends, reducers):
    path = tmp_path_factory.getbasetemp() / "one line"
    path.write_text("1")
    with HadoopManager() as manager:
        job = manager.create_job(
            input_paths=path,
            mapper=FromConf,
            conf=[(key, 1) for key in keys],
            reducer=Total,
            serialization=PICKLE,
            num_reducers=reducers,
            sort_keys="descending" if descends else True,
        )
        job.run()
        assert list(job.cat_output()) == sorted(Counter(keys).items(), reverse=descends)


class Numbers(Mapper):
    def map(self, number):
        self.count("seen")
        self.write_to("all", 12 // number)
        yield number, 1


NUMBERS = range(-3000, 9000)


@pytest.mark.parametrize("reducers", [1, 4, 31])
@pytest.mark.thorough_except("4")
def test_both_engines_make_the_same_sorted_parts(local, hadoop, reducers):
    text = "".join(f"{number}\t1\n" for number in NUMBERS)
    for site in local, hadoop:
        output = site.output(
            text,
            combiner=Subtotal,
            reducer=Total,
            sort_keys=True,
            num_reducers=reducers,
            output_path="out",
        )
        assert output == [(number, 1) for number in NUMBERS]
    assert hadoop.parts("out") == local.parts("out")


def test_parts_are_balanced_for_any_split_and_sampling_leaves_no_trace(local):
    local.write("in", "".join(f"{number}\n" for number in NUMBERS))
    for name, split_mb in ("one", 9), ("many", 0.01):
        job = local.new_manager(split_mb=split_mb).create_job(
            input_paths="in",
            mapper=Numbers,
            sort_keys="descending",
            num_reducers=4,
            max_errors=1,
            output_path=name,
        )
        assert job.run().counters == {"Numbers": {"seen": len(NUMBERS), "error lines": 1}}
        assert [len(list(each)) for each in (job.cat_output("all"), job.cat_skipped())] == [
            len(NUMBERS) - 1,
            1,
        ]
    assert local.parts("one") == local.parts("many")
    assert max(part.count(b"\n") for part in local.parts("one").values()) < len(NUMBERS) / 3


def test_equal_keys_of_three_types_stay_three():
    records = [(key, 1) for key in (2, True, 1.0, 1, 0.5, True)]
    output = simulate(records, reducer=Total, sort_keys=True).output
    assert repr(output) == "[(0.5, 1), (1, 1), (1.0, 1), (True, 2), (2, 1)]"


@pytest.mark.parametrize(
    "keys",
    [
        (1, "a"),
        (None, 1),
        ((1, 1), (1, "a")),
        (date(2024, 1, 1), 1),
        (float("nan"), 1),
        ({"a": 1}, 1),
    ],
    ids=repr,
)
def test_keys_that_cannot_be_compared_even_in_different_reducers(local, keys):
    with pytest.raises(TaskError, match="sort_keys cannot"):
        local.output(
            "1",
            mapper=FromConf,
            conf=[(key, 1) for key in keys],
            serialization=PICKLE,
            sort_keys=True,
            num_reducers=2,
        )


def test_values_by_a_function_whatever_their_number(local):
    class Times(Reducer):
        def reduce(self, user, events):
            yield [event["ts"] for event in events]

    times = [number * 7919 % 5000 for number in range(20_000)]
    local.write("in", "".join(f'"user"\t{{"ts": {each}}}\n' for each in times))
    job = local.new_manager(memory_mb=1).create_job(
        input_paths="in", reducer=Times, sort_values=itemgetter("ts")
    )
    job.run()
    assert list(job.cat_output()) == [sorted(times)]


def test_a_tie_of_dicts_points_to_the_function():
    records = [("k", (1, {"a": 1})), ("k", (1, {"a": 2}))]
    with pytest.raises(RecordError, match="sort_values=operator"):
        simulate(records, reducer=Collect, sort_values=True)
    assert len(simulate(records, reducer=Reducer, sort_values=lambda value: value[0]).output) == 2


def test_resume_sees_the_order(local):
    local.write("in", "2\t[1, 9]\n2\t[2, 0]\n10\t[0, 0]")
    arguments = {
        "input_paths": "in",
        "output_path": "out",
        "resume": True,
        "code_version": "1",
        "reducer": Reducer,
    }
    assert local.output(sort_values=itemgetter(0), **arguments) == [
        (10, [0, 0]),
        (2, [1, 9]),
        (2, [2, 0]),
    ]
    assert local.output(sort_values=itemgetter(1), **arguments) == [
        (10, [0, 0]),
        (2, [2, 0]),
        (2, [1, 9]),
    ]
    assert local.output(sort_values=itemgetter(1), sort_keys=True, **arguments)[0] == (2, [2, 0])


def test_the_command_line(local):
    write_files(".", {"in": "10\t1\n2\t1\n2\t3\n", "by.py": "def size(value): return -value"})
    assert (
        cli("run", "--sort-values-by", "by.size", "--sort-keys", "in").stdout
        == "2\t3\n2\t1\n10\t1\n"
    )
    assert cli("run", "--sort-keys", "descending", "in").stdout.startswith("10\t")


def test_a_sort_key_that_does_not_pickle_on_more_values_than_memory_holds(local):
    job = local.new_manager(memory_mb=1).create_job(
        input_paths=local.write("in", "".join(f"0\t{number}\n" for number in range(20_000))),
        reducer=Reducer,
        sort_values=lambda value: cmp_to_key(lambda left, right: right - left)(value),
    )
    job.run()
    assert [value for _, value in job.cat_output()] == list(reversed(range(20_000)))


def test_a_missing_time_has_no_order():
    pairs = [(0, pandas.Timestamp(text)) for text in ("2024-03-01", "NaT", "2024-01-01")]
    with pytest.raises(RecordError, match="NaT"):
        simulate(pairs, reducer=Reducer, sort_values=True, serialization={"inter": "pickle"})
