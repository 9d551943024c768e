"""The format "jsonl"."""

import gzip
from datetime import date, datetime, timezone
from decimal import Decimal

import duckdb
import pytest

from hdpmanager import RecordError
from tests.jobs import FromConf


@pytest.mark.parametrize(("compression", "suffix"), [(None, ""), ("gzip", ".gz")])
@pytest.mark.thorough_except("gzip")
def test_each_line_is_one_value(site, compression, suffix):
    noon = datetime(2024, 5, 1, 12, tzinfo=timezone.utc)
    records = [("a", 1), {"day": date(2024, 5, 1), "at": [noon], "sum": Decimal("1.10")}, (), "é"]
    arguments = {"serialization": {"output": "jsonl"}, "compression": compression}
    output = site.output("0", mapper=FromConf, conf=records, output_path="out", **arguments)
    [(name, data)] = site.parts("out").items()
    assert name == f"part-00000.jsonl{suffix}"
    assert (gzip.decompress(data) if suffix else data).decode().splitlines() == [
        '["a",1]',
        '{"day":"2024-05-01","at":["2024-05-01T12:00:00+00:00"],"sum":1.10}',
        "[]",
        '"é"',
    ]
    assert output[0] == ["a", 1]


def test_other_tools_open_it_by_its_name(local):
    job = local.job('{"a": 1}\n', serialization={"output": "jsonl"}, output_path="out")
    job.run()
    assert duckdb.sql("select a from 'out/*.jsonl'").fetchall() == [(1,)]


def test_arrays_are_the_fields_of_a_saved_table(local):
    job = local.job('"a"\t1\n', serialization={"output": "jsonl"})
    job.run()
    assert job.to_pandas(["key", "n"]).to_dict("records") == [{"key": "a", "n": 1}]


def test_a_tab_is_white_space_and_two_values_are_an_error(local):
    assert list(local.fs.cat(local.write("a", '\t{"a":\t1}\t\r\n\n[2]'), "jsonl")) == [
        {"a": 1},
        [2],
    ]
    with pytest.raises(RecordError, match=r'line 2.*not one JSON value.*"json"'):
        list(local.fs.cat(local.write("b", '1\n"a"\t1\n'), "jsonl"))
