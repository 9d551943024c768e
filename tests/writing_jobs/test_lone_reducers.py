"""A function of the values alone as a reducer, and the errors for a function that does not fit."""

import heapq
import statistics
import tracemalloc
from functools import partial

import numpy
import pytest

from hdpmanager import InvalidJobError, TaskError
from hdpmanager.testing import simulate
from hdpmanager.worker.kinds.lone_reducers import of_values
from tests.support import cli

PAIRS = [(2, 1), (2, 2), (2, 6), (5, 4)]
TEXT = "".join(f"{key}\t{value}\n" for key, value in PAIRS)


def top_two(values):
    return heapq.nlargest(2, values)


def with_a_default(key, values=()):
    return key, -sum(values)


@pytest.mark.parametrize(
    ("reducer", "results"),
    [
        (len, [3, 1]),
        (statistics.fmean, [3, 4]),
        (numpy.median, [2, 4]),
        (numpy.add.reduce, [9, 4]),
        (top_two, [[6, 2], [4]]),
        (partial(heapq.nlargest, 1), [[6], [4]]),
        (lambda values: max(values) - min(values), [5, 0]),
        (sorted, [[1, 2, 6], [4]]),
        (list, [[1, 2, 6], [4]]),
        (with_a_default, [-9, -4]),
    ],
)
def test_the_record_is_the_key_and_the_result(local, reducer, results):
    expected = list(zip([2, 5], results))
    assert simulate(PAIRS, reducer=reducer, sort_values=True).output == expected
    job = local.job(TEXT, reducer=reducer, sort_values=True, output_path="out", resume=True)
    assert job.preview().output == expected
    job.run()
    assert list(job.cat_output()) == expected
    assert job.run().resumed


@pytest.mark.thorough_except("local")
def test_it_travels_to_every_engine(site):
    assert site.output(TEXT, reducer=statistics.fmean) == [(2, 3), (5, 4)]


def test_another_function_outdates_the_output(local):
    arguments = {"input_paths": local.write("in", TEXT), "output_path": "out", "resume": True}
    for reducer, first in (statistics.mean, 3), (statistics.median, 2):
        assert local.output(reducer=reducer, code_version="1", **arguments)[0] == (2, first)


@pytest.mark.parametrize(("name", "output"), [("len", "3\n5\t1"), ("statistics.median", "2\n5\t4")])
def test_on_the_command_line(name, output, tmp_path):
    assert cli("run", "--reducer", name, "-", input=TEXT, cwd=tmp_path).stdout == f"2\t{output}\n"


def test_after_a_mapper_with_a_writer():
    def mapper(offset, text, writer):
        writer.emit(text, offset)

    assert simulate(["a", "a"], mapper=mapper, reducer=len).output == [("a", "2")]


def test_len_keeps_no_values():
    tracemalloc.start()
    try:
        assert of_values(len)(bytes(1000) for _ in range(10_000)) == 10_000
        assert tracemalloc.get_traced_memory()[1] < 100_000
    finally:
        tracemalloc.stop()


def yields(values):
    yield from values


def returns_nothing(values):
    sum(values)


def takes_two(key, line):
    yield key, line


def takes_self(self, key, values):
    yield key, sum(values)


def takes_three(key, values, limit):
    return key, limit


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"reducer": yields}, "must return one result"),
        ({"reducer": returns_nothing}, "neither yields nor returns"),
        ({"mapper": takes_two}, "takes one record"),
        ({"reducer": takes_self}, "takes a key and its values"),
        ({"mapper": lambda line: (line, 1), "reducer": takes_three}, "too many arguments"),
    ],
)
def test_a_slip_in_a_plain_function_is_explained_in_its_own_terms(roles, message):
    with pytest.raises(InvalidJobError, match=message) as caught:
        simulate(PAIRS, **roles)
    assert not {"writer", "pydoop"} & set(str(caught.value).lower().replace("'", " ").split())
    assert "emit" not in str(caught.value)


def test_a_tuple_that_came_back_as_a_list_gets_its_cure(local):
    with pytest.raises(TaskError, match=r"set\(map\(tuple, values\)\)"):
        local.output("1", mapper=lambda n: (n, (n, n)), reducer=lambda values: len(set(values)))
