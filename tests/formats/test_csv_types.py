"""CSV with `types` and `null`."""

import csv
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from hdpmanager import Csv, InvalidJobError, RecordError
from hdpmanager.testing import simulate
from tests.support import cli


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (int, " -07", -7),
        (int, "", None),
        (str, "", ""),
        (float, "1e3", 1000.0),
        (Decimal, "1.10", Decimal("1.10")),
        (bool, "TRUE", True),
        (bool, "0", False),
        (date, "2024-05-01", date(2024, 5, 1)),
        (datetime, "2024-05-01", datetime(2024, 5, 1)),
        (datetime, "2024-05-01 03:04:05.600000000", datetime(2024, 5, 1, 3, 4, 5, 600000)),
        (datetime, "2024-05-01T03:04Z", datetime(2024, 5, 1, 3, 4, tzinfo=timezone.utc)),
        (
            datetime,
            "2024-05-01 03:04:05-0130",
            datetime(2024, 5, 1, 3, 4, 5, tzinfo=timezone(-timedelta(minutes=90))),
        ),
    ],
)
def test_a_field_is_converted(local, kind, text, value):
    rows = local.fs.cat(local.write("in", f"id,a\n1,{text}\n"), Csv(types={"a": kind}))
    assert repr(list(rows)) == repr([{"id": "1", "a": value}])


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (int, "2.4"),
        (int, "1_000"),
        (float, '"4,50"'),
        (bool, "yes"),
        (date, "20240501"),
        (date, "2024-05-01 12:00"),
        (datetime, "2024-05-01 03:04:05.000000001"),
    ],
)
def test_a_field_that_does_not_fit_is_named(local, kind, text):
    with pytest.raises(RecordError, match=rf"line 2.*column 'a'.*is no {kind.__name__}"):
        list(local.fs.cat(local.write("in", f"id,a\n1,{text}\n"), Csv(types={"a": kind})))


def test_such_a_row_is_a_bad_record(local):
    form = Csv(types={"a": int})
    job = local.job("a\n1\nx\n3\n", serialization={"input": form}, max_errors=1)
    job.run()
    assert list(job.cat_output()) == [{"a": 1}, {"a": 3}]
    assert [each["record"] for each in job.cat_skipped()] == ["x"]


def test_hives_text(site):
    form = Csv("\x01", False, ["name", "n"], quoting=csv.QUOTE_NONE, null="\\N", types={"n": int})
    data = b'"a\x011\n\\N\x01\\N\n\x012\n'
    output = site.output(data, serialization={"input": form, "output": form}, output_path="out")
    assert output == [{"name": '"a', "n": 1}, {"name": None, "n": None}, {"name": "", "n": 2}]
    assert b"".join(site.parts("out").values()) == data.replace(b"\n", b"\r\n")


@pytest.mark.parametrize("columns", ["a", "ab"])
def test_in_hives_text_a_row_of_empty_fields_is_a_record(local, columns):
    form = Csv("\x01", False, list(columns), quoting=csv.QUOTE_NONE, null="\\N")
    rows = [dict.fromkeys(columns, text) for text in ("", "x", " ", "")]
    data = "".join("\x01".join(row.values()) + "\n" for row in rows)
    assert local.output(data, serialization={"input": form, "output": form}) == rows


def test_text_that_would_come_back_as_none_is_refused():
    with pytest.raises(RecordError, match="read back as None"):
        simulate([{"a": "NA"}], serialization={"output": Csv(null="NA")})


def test_types_must_name_columns_and_be_types(local):
    with pytest.raises(RecordError, match="no column 'A'"):
        list(local.fs.cat(local.write("in", "a\n1\n"), Csv(types={"A": int})))
    for settings in {"types": {"a": "int"}}, {"types": {"a": int}, "header": False}, {"null": 0}:
        with pytest.raises(InvalidJobError):
            Csv(**settings)


def test_on_the_command_line(local):
    form = "input=csv(types={'a': float}, null='NA')"
    done = cli("run", local.write("in", "a\n1\nNA\n"), "--serialization", form)
    assert done.stdout == '{"a":1.0}\n{"a":null}\n'
