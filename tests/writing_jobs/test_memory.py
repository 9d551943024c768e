"""A task's memory stays near `memory_mb`, whatever its input."""

import sys

import pyarrow.parquet
import pytest

from hdpmanager import Mapper, Reducer
from hdpmanager.testing import simulate
from tests.support import ROOT, python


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
