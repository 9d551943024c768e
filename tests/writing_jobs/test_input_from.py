"""Data in memory as an input."""

from datetime import date

import pandas
import pyarrow
import pytest

from hdpmanager import InvalidJobError
from tests.jobs import split_words

EXACT = {"serialization": {"output": "pickle"}, "mapper": lambda record: [record]}


@pytest.mark.thorough_except("local")
def test_each_record_reaches_the_mapper_as_it_was(site):
    records = [(), (1,), ("a\tb\n", [2]), None, "", {"day": date(2024, 5, 1)}, 10**5000, b"\r"]
    output = site.output(input_paths=site.manager.input_from(iter(records)), **EXACT)
    assert [record for [record] in output] == records


@pytest.mark.parametrize("make", [pandas.DataFrame, pyarrow.table, pyarrow.record_batch])
def test_a_tables_rows_are_dicts(local, make):
    table = make({"n": [1, 2], "city": ["é", None]})
    output = local.output(input_paths=local.manager.input_from(table))
    assert output == [{"n": 1, "city": "é"}, {"n": 2, "city": None}]


def test_no_records(local):
    assert local.output(input_paths=local.manager.input_from([]), reducer=sum) == []


def test_lines_for_a_function_with_a_writer(local):
    lines = local.manager.input_from(["a b", "a"], "raw")
    assert local.output(input_paths=lines, mapper=split_words, reducer=len) == [
        ("a", "2"),
        ("b", "1"),
    ]


def test_with_a_mapper_of_its_own(local):
    given = local.manager.input_from
    inputs = [given([1], mapper=lambda n: ("k", n)), given([1], mapper=lambda n: ("k", 10 * n))]
    assert local.output(input_paths=inputs, reducer=sum) == [("k", 11)]


@pytest.mark.parametrize("data", ["in.txt", {"a": 1}, 5])
def test_what_is_no_list_of_records_is_refused(local, data):
    with pytest.raises(InvalidJobError, match="takes records or a table"):
        local.manager.input_from(data)


def test_another_librarys_table_is_not_taken_for_its_columns(local):
    class Frame(list):
        columns = ("x", "y")

    with pytest.raises(InvalidJobError, match="Convert it first"):
        local.manager.input_from(Frame(Frame.columns))


@pytest.mark.parametrize("serializer", [None, "raw"])
def test_the_jobs_encoding_is_for_its_files_alone(local, serializer):
    given = local.manager.input_from(["Malmö"], serializer)
    assert local.output(input_paths=given, encoding="utf-16") == ["Malmö"]
