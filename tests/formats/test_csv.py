"""CSV as people save it."""

import csv
import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import Csv, Input, Mapper, RecordError, TaskError
from hdpmanager.records.formats.base import Reading
from hdpmanager.records.position import Position
from hdpmanager.records.splits import FileSplit, Piece, open_on_disk
from hdpmanager.testing import simulate
from tests.formats.samples import ROWS, as_csv
from tests.jobs import ById, FromConf
from tests.support import cli, warnings_of

CLEAN = [{"city": "Malmö", "total": "1"}, {"city": "a, b", "total": "007"}]
TEXT = 'city,total\nMalmö,1\n"a, b",007\n'


@pytest.fixture
def read(local):
    return lambda data, form="csv", **options: list(
        local.fs.cat(local.write("in", data), form, **options)
    )


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r").rstrip(),
        "\n,\n" + TEXT.replace("\n", "\n\n,\n,,,\n  \n"),
        TEXT.replace("\n", ",,\n"),
        'city,total\nMalmö,1,\n"a, b",007,\n',
        '\ufeff"city";"total"\nMalmö;1\na, b;007',
        "city\ttotal\nMalmö\t1\na, b\t007",
        "city|total\nMalmö|1\na, b|007",
        "sep=;\ncity;total\nMalmö;1\na, b;007",
    ],
)
def test_forms_that_give_the_clean_result(read, text):
    assert read(text) == CLEAN


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        ("", Csv(), []),
        ("a,b", Csv(), []),
        ('name\nx;y\n""\n \nz', Csv(), [{"name": each} for each in ("x;y", "", " ", "z")]),
        ('a,b\n"",""', Csv(), [{"a": "", "b": ""}]),
        ('"a;b",c\n5" nail,2', Csv(), [{"a;b": '5" nail', "c": "2"}]),
        (",a\n0,1", Csv(), [{"": "0", "a": "1"}]),
        ("1,2\n3,4", Csv(header=False), [["1", "2"], ["3", "4"]]),
        ("1;2", Csv(header=False, columns=["a", "b"]), [{"a": "1", "b": "2"}]),
        ("a,b\n1,2", Csv(columns=["b"]), [{"b": "2"}]),
        ('"Sales\n\na,b\n1,2', Csv(skip_rows=1), [{"a": "1", "b": "2"}]),
        ("a\tb\n'\t'\t2", Csv(dialect="excel-tab", quotechar="'"), [{"a": "\t", "b": "2"}]),
        ('"a","b"\n1,2', Csv(quoting=csv.QUOTE_NONNUMERIC), [{"a": "1", "b": "2"}]),
        ("a\n" + "x" * 200_000, Csv(), [{"a": "x" * 200_000}]),
        ('a,b\n"' + 'x,""\n' * 99_999 + '",1', Csv(), [{"a": 'x,"\n' * 99_999, "b": "1"}]),
        ("a,b\n1\n2,3,", Csv(ragged=True), [{"a": "1", "b": None}, {"a": "2", "b": "3"}]),
        ("a\n1,2\n3,4,", Csv(",", False, ragged=True), [["a"], ["1", "2"], ["3", "4", ""]]),
        ("1,2,\n", Csv(header=False, columns=["a", "b"]), [{"a": "1", "b": "2"}]),
        ("a\n" + "x\n" * 99 + "y;z\n" * 2, Csv(), [{"a": "x"}] * 99 + [{"a": "y;z"}] * 2),
    ],
    ids=range(18),
)
def test_settings_and_edges(read, text, form, expected):
    assert read(text, form) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Sales\n\n" + TEXT, r"line 1\b.*skip_rows=2"),
        ("Sales,\n" + TEXT, r"line 1\b.*skip_rows=1"),
        ("Sales, 2024\nby city\na;b;c\n1;2;3", r"line 1\b.*skip_rows=2"),
        ("a,b;c\n1,2", r"line 1\b.*delimiter="),
        ("Place,,Sums\na,b,c\n1,2,3", r"line 1\b.*column 2 has no name"),
        ("a,b,a\n1,2,3", r"line 1\b.*'a' is repeated"),
        ('a,b\n1,2\n3,"x\n4,5\n', r"line 3\b.*never closes"),
        ('a,b\n1,"x\n2,"y"\n', r"line 2\b.*never closes"),
        ('a,b\n1,"x\ny"\n2\n3,4', r"line 4\b.*1 fields.*2 columns"),
        ("a,b\n1,2\n3,4\nDoe, Jo,", r"line 4\b.*3 fields"),
        ('a,b\n1,"' + "x\n" * 200_000 + '"x', r"line 2\b.*wrongly 200000 lines further"),
        ("a, b\n1, 2\nb, a\n4, 3", r"line 3\b.*another order"),
        ("Sales, 2024\nid,2023,2024\nx,1,2\nSource: A, B", r"line 1\b.*skip_rows=1"),
        ("a,b,,\n1,2,3,", r"line 2\b.*4 fields"),
        (b"a,b\n1,2\n\xe9,3", r"line 3\b.*encoding="),
        (TEXT.encode("utf-16"), "UTF-16"),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_line_and_the_cause(read, text, message):
    with pytest.raises(RecordError, match=f"/in.*{message}"):
        read(text)


def test_a_missing_column_shows_the_files_columns(local, read):
    with pytest.raises(RecordError, match=r"no column 'City'.*\['city', 'total'\]"):
        read(TEXT, Csv(columns=["City"]))
    with pytest.raises(TaskError, match=r"(?s)KeyError: 'id'.*\['city', 'total'\]"):
        local.output(TEXT, mapper=ById, serialization={"input": "csv"})


def test_max_errors_skips_a_row_but_no_open_quote_and_no_title(local):
    arguments = {"serialization": {"input": "csv"}, "max_errors": 9}
    assert local.output(b'a,b\n1\n"x"y,2\n\xff,3\n4,5', **arguments) == [{"a": "4", "b": "5"}]
    for text in 'a,b\n"1,2\n3,4', "Sales\na,b\n1,2":
        with pytest.raises(TaskError):
            local.output(text, **arguments)


@pytest.mark.parametrize(
    "title", ["Sales,2024\nRegion,North\n", "# note\n" * 50, "Notes\n" * 99, "key,value\n" * 60]
)
def test_a_header_below_a_title_is_no_bad_row(local, title):
    arguments = {"serialization": {"input": "csv"}, "max_errors": math.inf}
    with pytest.raises(TaskError, match=f"skip_rows={len(title.splitlines())}"):
        local.output(title + "a,b,c\n" + "1,2,3\n" * 70, **arguments)


def test_warnings_about_a_header_name_the_line(site, caplog):
    site.write("in/joined", 'a,b\n1,2\n\ufeff"a","b"\n3,4\n')
    site.write("in/numbers", "1,2\n2,1\n1,2\n")
    assert len(site.output(input_paths="in", serialization={"input": "csv"})) == 5
    joined, numbers = sorted(warnings_of(caplog))
    assert re.search(r"joined, line 3: this row is the same as the header", joined)
    assert re.search(r"numbers, line 1: the header has nothing but numbers", numbers)


def test_joined_files_with_their_columns_in_another_order(local):
    text = "a,b\n" + "1,2\n" * 50_000 + "b,a\n2,1\n"
    flags = ["--serialization=input=csv", "--max-errors=inf", "--split-mb=0.1"]
    said = cli("run", *flags, "-", input=text, status=1).stderr
    assert re.search(r"(?s)another order.*line 50002", said)


def test_a_mapper_that_fails_at_a_repeated_header_is_told_why(local):
    with pytest.raises(TaskError, match="same as the header"):
        local.output("id\n1\nid\n", mapper=ById, serialization={"input": "csv"})


def test_each_input_has_its_own_header_format_encoding_and_mapper(site):
    class Shouts(Mapper):
        def map(self, line):
            yield {"city": line.upper()}

    site.write("d/1", TEXT)
    site.write("d/2", "total;city\n1;Malmö")
    inputs = [
        "d",
        Input(site.write("wide", TEXT.encode("utf-16")), encoding="utf-16"),
        Input(site.write("lines", "é\r\n".encode("utf-16")), "raw", Shouts, "utf-16"),
    ]
    output = site.output(input_paths=inputs, serialization={"input": "csv"})
    assert sorted(row["city"] for row in output) == ["Malmö"] * 3 + ["a, b"] * 2 + ["É"]


@pytest.mark.parametrize("multiline", [False, True])
@pytest.mark.thorough_except("False")
def test_hadoop_splits_only_where_it_is_safe(yarn, multiline):
    rows = [row for row in ROWS if multiline or "\n" not in row["text"]]
    job = yarn.job(
        b"A title that is longer than a split" * 3 + b"\r\n" + as_csv(rows),
        serialization={"input": Csv(skip_rows=1, multiline=multiline)},
        properties={"mapreduce.job.maps": 3},
        output_path="out",
    )
    job.run()
    assert sorted(job.cat_output(), key=lambda row: int(row["id"])) == rows
    assert (sum(map(bool, yarn.parts("out").values())) == 1) == multiline


@given(
    st.lists(st.sampled_from(["a", ",", '"', '""', "\n", "\r", "\r\n", '"a\n1,2\n"', "1,2\n"])),
    st.integers(1, 9),
    st.booleans(),
)
def test_records_and_errors_never_depend_on_the_cuts(tmp_path_factory, parts, size, header):
    path, form = tmp_path_factory.getbasetemp() / "cut.csv", Csv(",", header, ["x", "y"])
    path.write_bytes(data := ("\ufeff" + "x,y\n" * header + "".join(parts)).encode())
    whole = Piece(0, str(path), 0, len(data), len(data))

    def outcomes(pieces):
        found = []
        for piece in pieces:
            with path.open("rb") as file:
                try:
                    for batch in form.read(FileSplit(piece, file, int), Reading(), Position()):
                        while (outcome := next_or_error(batch)) is not None:
                            found.append(outcome)
                except RecordError:
                    return "the job fails"
        return found

    cutter, cuts = form.cutter(whole, Reading(), open_on_disk), [0]
    while cuts[-1] < len(data):
        cuts.append(cutter(cuts[-1] + size) if cutter else len(data))
    assert outcomes(whole._replace(start=a, end=b) for a, b in zip(cuts, cuts[1:])) == outcomes(
        [whole]
    )


def next_or_error(batch):
    try:
        return next(batch, None)
    except RecordError:
        return "a bad row"


@pytest.mark.parametrize(
    "form",
    [
        Csv(columns=["a", "b"]),
        Csv(";", False, ["a", "b"], lineterminator="\n"),
        Csv(columns=["a", "b"], dialect="unix", skipinitialspace=True),
    ],
)
def test_a_chain_reads_the_dialect_that_wrote(local, form):
    first = local.job(
        "1", mapper=FromConf, conf=[(" x;\r", 1.5), ("", None)], serialization={"output": form}
    )
    assert local.output(input_jobs=first) == [{"a": " x;\r", "b": "1.5"}, {"a": "", "b": ""}]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([(1, 2)], r"Csv\(columns="),
        ([{"a": 1}, {"b": 1}], "does not have the columns"),
        ([{"a": [1]}], "one text"),
    ],
)
def test_what_cannot_be_written(records, message):
    with pytest.raises(RecordError, match=message):
        simulate(records, serialization={"output": "csv"})


def test_the_command_line(local):
    flags = [
        "--serialization",
        "input=csv(delimiter=';', skip_rows=1)",
        "--serialization",
        "output=csv",
    ]
    assert cli("run", *flags, "-", input="Title\na;b,c\n1;2\n").stdout == '"a","b,c"\n1,2\n'
    assert (
        cli("fs", "cat", "--serializer", "csv", local.write("in", "a\n1")).stdout == '{"a": "1"}\n'
    )


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_row_of_spaces_is_a_row_however_it_is_read(local, gap):
    local.write("in", f"a\tb\n{gap} \t \n")
    assert list(local.fs.cat("in", "csv")) == [{"a": " ", "b": " "}]


def test_a_first_row_of_many_lines():
    rows = [["a", "line\n" * 200, "c"], ["d", "e", "f"]]
    assert simulate(rows, serialization={"output": Csv(header=False)}).output == rows


def test_the_bom_of_utf8_under_another_encoding(local, caplog):
    data = "\ufeffcity\nMalmö\n"
    with pytest.raises(TaskError, match="BOM of UTF-8"):
        local.output(data, serialization={"input": "csv"}, encoding="cp1252")
    local.output(data, serialization={"input": "raw"}, encoding="cp1252")
    assert "BOM of UTF-8" in caplog.text


def test_a_constant_of_the_csv_module_on_the_command_line(local):
    local.write("in", 'a\n"b\n')
    printed = cli("fs", "cat", "in", "--serializer", "csv(quoting=csv.QUOTE_NONE)").stdout
    assert printed == '{"a": "\\"b"}\n'
