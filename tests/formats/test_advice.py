"""Following the advice in an error gives the right records."""

import csv
import gzip
import re

import pytest

from hdpmanager import Csv, RecordError, TaskError, WholeFile
from tests.formats.samples import ROWS, as_avro, as_parquet

AB = [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]


def error_of(local, data, form="csv", **options):
    with pytest.raises(RecordError) as caught:
        list(local.fs.cat(local.write("in", data), form, **options))
    return str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b,c\n1,2\n3,4", [{**row, "c": None} for row in AB]),
        ("a,b,c\nw,x\ny,z", [{"a": a, "b": b, "c": None} for a, b in ("wx", "yz")]),
        ("a,b\n1,2\n3", [AB[0], {"a": "3", "b": None}]),
        ("0,0\n1,5\n2,7", [["0", "0"], ["1", "5"], ["2", "7"]]),
        ("1,,3\n4,5,6", [["1", "", "3"], ["4", "5", "6"]]),
        ("id,P(a|b)\n1,2", [{"id": "1", "P(a|b)": "2"}]),
        ("x,y;z\n1,5;2", None),
        ("price, net;tax\n1;2", [{"price, net": "1", "tax": "2"}]),
        ('a,b\n"say \\"hi\\"",2', [{"a": 'say "hi"', "b": "2"}]),
        ('a,b\n"5" nail,2', [{"a": '"5" nail', "b": "2"}]),
        ("Sales\n\na,b\n1,2\n3,4", AB),
        ("# note\n" * 50 + "a;b\n1;2\n3;4", AB),
        ("# note; and, more\nmore\na\tb\n1\t2\n3\t4", None),
        ('\n"Sales\na,b\n1,2\n3,4', AB),
        ("Sales\n1,2\n3,4", AB),
        ("Sales\nid,2023\nx,1\ny,2", [{"id": "x", "2023": "1"}, {"id": "y", "2023": "2"}]),
        ("Sales\na,b\n1,2,\n3,4,", AB),
        ("# note\n# by x, y\na,b\n1,2\n3,4", AB),
        ('a,b\n1,"x\nsay \\"hi\\" x"', [{"a": "1", "b": 'x\nsay "hi" x'}]),
        ('a,b\n1,"x\\",y"', [{"a": "1", "b": 'x",y'}]),
        ('a, b\n1, "x, y"\n2, "z, w"', [{"a": "1", "b": "x, y"}, {"a": "2", "b": "z, w"}]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_first_csv_that_an_error_offers(local, text, expected):
    """Where nothing is expected, the file leaves the choice open, and the error must too."""
    offered = re.search(r"Csv\(.*?\)(?=[. ]|$)", error_of(local, text))[0]
    if expected is None:
        assert offered == "Csv(delimiter=...)"
    else:
        form = eval(offered.replace("[...]", "['a', 'b']"), {"Csv": Csv, "csv": csv})
        assert list(local.fs.cat("in", form)) == expected


@pytest.mark.parametrize("text", ["a,b,c\n1,2\n3,4", "0,0\n1,5\n2,7", "a,b\n1,2\n3,4,5"])
def test_no_advice_skips_a_row_of_numbers(local, text):
    assert "skip_rows" not in error_of(local, text)


def test_a_repeated_name_below_empty_lines(local):
    offered = re.search(r"Csv\(header=False, skip_rows=(\d)", error_of(local, "\n\na,a\n1,2\n3,4"))
    assert list(local.fs.cat("in", Csv(None, False, ["a", "b"], int(offered[1])))) == AB


@pytest.mark.parametrize("form", ["raw", WholeFile()])
@pytest.mark.parametrize(
    ("data", "encoding", "expected"),
    [
        ("café".encode("cp1252"), "utf-8", "café"),
        ("Á".encode(), "cp1252", "Á"),
        ("café".encode(), "ascii", "café"),
        ("café".encode("utf-16"), "utf-8", "café"),
        (b"\x81", "cp1252", None),
        (b"\x81", "utf-8", None),
        ("café".encode() + b"\xe9", "utf-8", None),
    ],
)
def test_an_encoding_is_offered_only_if_it_fits(local, form, data, encoding, expected):
    offered = re.findall(r'encoding="(.*?)"', error_of(local, data, form, encoding=encoding))
    read = [next(local.fs.cat("in", form, encoding=each)) for each in offered]
    assert read == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("data", "expected"),
    [(as_parquet(ROWS), ROWS), (as_avro(ROWS), ROWS), (b"plain text", ["plain text"])],
    ids=["parquet", "avro", "text"],
)
def test_the_format_that_an_error_offers(local, data, expected):
    with pytest.raises(TaskError) as caught:
        local.output(data)
    offered = eval(re.search(r"serialization=(\{.*?\})", str(caught.value))[1])
    assert local.output(data, serialization=offered) == expected


def test_the_suffix_that_an_error_offers(local):
    data = gzip.compress(b"1")
    suffix = re.search(r"End its name in (\S+),", error_of(local, data, "json"))[1]
    assert local.output(input_paths=local.write(f"in{suffix}", data)) == [1]


def test_the_place_that_an_error_offers_for_a_file_beside_the_code(local):
    code = """if True:
    import pathlib
    def mapper(line): return pathlib.Path(__file__).with_name("a.txt").read_text()"""
    local.write("a.txt", "found")
    mapper = local.write("job.py", code) + ":mapper"
    with pytest.raises(TaskError) as caught:
        local.output("1", mapper=mapper)
    offered = re.search(r"job_env=(\{.*\})", str(caught.value))[1].replace("...", "'a.txt'")
    assert local.output("1", mapper=mapper, job_env=eval(offered)) == ["found"]
