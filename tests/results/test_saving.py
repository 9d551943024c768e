"""`save` and `to_pandas`."""

import os
import re
from collections import namedtuple
from datetime import timedelta
from decimal import Decimal
from io import BytesIO
from pathlib import Path, PurePosixPath

import fastavro
import pandas
import pyarrow
import pytest

from hdpmanager import (
    Csv,
    InvalidJobError,
    Orc,
    OutputExistsError,
    Parquet,
    RecordError,
    Serializer,
)
from hdpmanager.testing import simulate
from tests.jobs import FromConf
from tests.support import cli, python, warnings_of, write_files


@pytest.fixture
def made(local):
    def made(*records, **arguments):
        job = local.job("1", mapper=FromConf, conf=records, **arguments)
        job.run()
        return job

    return made


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.csv", pandas.read_csv),
        ("d/a.CSV.gz", pandas.read_csv),
        ("a.tsv.xz", pandas.read_table),
        ("a.jsonl", lambda path: pandas.read_json(path, lines=True)),
        ("a.parquet", pandas.read_parquet),
        (
            "a.avro",
            lambda path: pandas.DataFrame(fastavro.reader(BytesIO(Path(path).read_bytes()))),
        ),
    ],
)
def test_the_suffix_picks_the_format(made, name, read):
    job = made((("é,\n", 10), -1.5), (("a", 2), 2.0), sort_keys=True, num_reducers=2)
    job.save(name, columns=["city", "year", "total"])
    expected = [{"city": "a", "year": 2, "total": 2.0}, {"city": "é,\n", "year": 10, "total": -1.5}]
    assert (
        read(name).to_dict("records")
        == job.to_pandas(["city", "year", "total"]).to_dict("records")
        == expected
    )


@pytest.mark.parametrize(
    ("records", "name", "columns", "expected"),
    [
        ([("a", 1)], "a.csv", None, "a,1\n"),
        ([("a", 1)], "a.jsonl", None, '["a",1]\n'),
        ([{"a": 1, "b": [2]}], "a.csv", None, "a,b\n1,[2]\n"),
        ([{"a": 1, "b": 2}], "a.csv", ["b"], "b\n2\n"),
        ([], "a.csv", ["a", "b"], "a,b\n"),
    ],
)
def test_shapes_of_records(made, records, name, columns, expected):
    made(*records).save(name, columns)
    assert Path(name).read_text() == expected


def test_text_stays_text_in_a_spreadsheet(made, caplog):
    records = [("=A1", -1), ("@x", "-1"), ("a=", " +1")]
    job = made(*records)
    job.save("a.csv", ["=h", "n"])
    assert Path("a.csv").read_text() == "'=h,n\n'=A1,-1\n'@x,'-1\na=,' +1\n"
    assert len(warnings_of(caplog)) == 1
    assert re.search("5 texts.*escape_formulas=False", caplog.text)
    job.save("a.csv", escape_formulas=False)
    assert Path("a.csv").read_text() == "=A1,-1\n@x,-1\na=, +1\n"
    made(("-A1", -1.5), serialization={"output": "raw"}).save("a.csv")
    assert Path("a.csv").read_text() == "'-A1,-1.5\n"


def test_a_failure_leaves_the_earlier_file(made, local):
    job = made(("a", 1), ("b", 1, 2))
    local.write("d/a.csv", "earlier")
    with pytest.raises(RecordError, match="does not fit the columns"):
        job.save("d/a.csv", ["x", "y"])
    assert [path.read_text() for path in Path("d").iterdir()] == ["earlier"]
    with pytest.raises(InvalidJobError, match=r"must end in \.csv"):
        job.save("a.xlsx")
    with pytest.raises(OutputExistsError, match="is an input"):
        job.save("in.txt", serializer="csv")


@pytest.mark.thorough
def test_the_command_line(site):
    done = cli(
        "run", *site.flags, "--save", "a.csv", "--columns", "k,v", site.write("in", '"a"\t1')
    )
    assert (done.stdout, Path("a.csv").read_text()) == ("", "k,v\na,1\n")


def test_a_file_in_an_input_folder_is_never_replaced(local):
    local.write("exports/a.jsonl", "1")
    job = local.job(input_paths="exports")
    job.run()
    with pytest.raises(OutputExistsError, match="an input of the job"):
        job.save("exports/a.jsonl")


@pytest.mark.parametrize("columns", [None, ["k1", "k2", "v"]])
def test_a_value_never_moves_into_the_column_of_a_key(local, columns):
    job = local.job('["a","b"]\t[1]\n["c"]\t[2,3]')
    job.run()
    with pytest.raises(RecordError, match="another shape"):
        job.save("out.csv", columns)


def test_what_the_output_format_declares_is_saved(local):
    def saved(data, form, name, **arguments):
        job = local.job(data, serialization={"output": form})
        job.run()
        job.save(name, **arguments)
        return Path(name)

    assert saved("", Csv(columns=["a", "b"]), "1.csv").read_text() == "a,b\n"
    assert saved('["a"]', Csv(header=False), "2.csv", columns=["c"]).read_text() == "c\na\n"
    assert saved("1\t2", "json", "3.tsv", serializer=Csv(header=False)).read_text() == "1\t2\n"
    table = saved("1", Parquet(schema={"a": "int8"}), "4.parquet")
    assert pyarrow.parquet.read_schema(table).types == [pyarrow.int8()]


def test_large_numbers_stay_exact_in_a_data_frame(local):
    job = local.job(f"{2**60 + 1}\t1\nnull\t2.5")
    job.run()
    assert job.to_pandas(["id", "n"]).to_dict("list") == {"id": [2**60 + 1, None], "n": [1, 2.5]}


@pytest.mark.parametrize(
    "arguments",
    [
        {"input_paths": "latest.csv"},
        {"input_paths": "linked/s*.csv"},
        {"input_paths": "hard.csv"},
        {"input_paths": "other.csv", "side_inputs": {"sales": "latest.csv"}},
        {"input_paths": "other.csv", "files": ["latest.csv"]},
        {"input_paths": "other.csv", "files": ["data"]},
    ],
    ids=repr,
)
def test_no_file_that_a_job_reads_is_replaced_under_another_name(local, arguments):
    write_files(".", {"data/sales.csv": "a\n1\n", "other.csv": "a\n2\n"})
    os.symlink("data/sales.csv", "latest.csv")
    os.symlink("data", "linked")
    os.link("data/sales.csv", "hard.csv")
    job = local.job(input_jobs=local.job(**arguments, serialization={"input": "csv"}))
    job.run()
    for name in "data/sales.csv", "latest.csv", "linked/sales.csv":
        with pytest.raises(OutputExistsError, match="is an input"):
            job.save(name)
    assert Path("data/sales.csv").read_text() == "a\n1\n"


def test_an_uploaded_file_is_not_replaced(site):
    write_files(".", {"sales.csv": "a\n1\n"})
    job = site.job(input_paths=site.manager.upload("sales.csv"), serialization={"input": "csv"})
    with pytest.raises(OutputExistsError, match="is an input"):
        job.save("sales.csv")


def test_the_mode_stays_and_a_links_target_is_written(made):
    write_files(".", {"private.csv": "old"})
    os.chmod("private.csv", 0o600)
    os.symlink("private.csv", "link.csv")
    modes_meanwhile = []

    class Looks(Serializer):
        def dumps(self, value):
            modes_meanwhile.extend(path.stat().st_mode & 0o777 for path in Path().glob(".hdp*"))
            return str(value)

    made("new").save("link.csv", serializer=Looks)
    assert (Path("private.csv").read_text(), os.readlink("link.csv")) == ("new\n", "private.csv")
    assert [*modes_meanwhile, os.stat("private.csv").st_mode & 0o777] == [0o600, 0o600]


def test_a_file_saved_in_the_output_folder_is_no_part_of_the_output(made, local, caplog):
    job = made(1, 2, output_path="out", overwrite=True)
    job.save("out/all.jsonl")
    [warning] = warnings_of(caplog)
    assert "A later run will refuse" in warning
    assert list(job.cat_output()) == local.output(input_jobs=job) == [1, 2]
    with pytest.raises(OutputExistsError, match=r"all\.jsonl"):
        job.run()
    with pytest.raises(OutputExistsError, match="a file of the job's output"):
        job.save("out/part-all.jsonl")


@pytest.mark.parametrize("is_replacing", [False, True])
def test_the_next_save_removes_what_a_killed_one_left(made, is_replacing):
    code = """
        import os, hdpmanager
        class Dies(hdpmanager.Serializer):
            def dumps(self, value): os._exit(9)
        with hdpmanager.HadoopManager(tmp_dir="..") as manager:
            job = manager.create_job(input_paths="in.txt")
            job.run()
            job.save("saved/a.csv", serializer=Dies)
    """
    job = made(1)
    write_files(".", {"dies.py": code, **({"saved/a.csv": "old"} if is_replacing else {})})
    python("dies.py", status=9)
    assert len(os.listdir("saved")) == 1 + is_replacing
    job.save("saved/a.csv")
    assert os.listdir("saved") == ["a.csv"]


def test_formulas_that_are_no_str_or_are_a_columns_name(made):
    values = [PurePosixPath("=A1"), timedelta(-1), Decimal(-1), -2.5]
    job = made(*({"=x": value} for value in values), serialization={"output": "pickle"})
    for form in None, Csv(columns=["=x"]):
        job.save("a.csv", serializer=form)
        expected = ["'=x", "'=A1", '"\'-1 day, 0:00:00"', "-1", "-2.5"]
        assert Path("a.csv").read_text().splitlines() == expected


@pytest.mark.parametrize("records", [[("a", 1), "xy"], ["xy", ("a", 1)], [("a", 1), 7]])
def test_a_data_frame_refuses_what_save_does(made, records):
    job = made(*records)
    for hand_over in job.to_pandas, lambda: job.save("a.csv"):
        with pytest.raises(RecordError, match="another shape"):
            hand_over()


def test_neither_standard_input_nor_a_pipe_is_replaced(made):
    write_files(".", {"in.jsonl": "1"})
    with open("in.jsonl") as file:
        assert "is an input" in cli("run", "--save", "in.jsonl", "-", stdin=file, status=1).stderr
    os.mkfifo("pipe.csv")
    with pytest.raises(OutputExistsError, match="a pipe"):
        made(1).save("pipe.csv")


SPREAD = {"mapper": lambda n: (("é", n), n / 2), "reducer": sum}


def test_a_text_file_has_tabs_between_the_fields(local):
    job = local.job("1\n2\n", **SPREAD)
    job.run()
    job.save("answer.txt")
    assert Path("answer.txt").read_bytes() == "é\t1\t0.5\né\t2\t1.0\n".encode()
    job = local.job('"a\\tb"\t1')
    job.run()
    with pytest.raises(RecordError, match="holds a tab"):
        job.save("answer.txt")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_encoding_with_one_mark_however_long_the_file(local, encoding):
    job = local.job("".join(f"{n}\n" for n in range(30_000)), mapper=lambda n: ("é", n))
    job.run()
    job.save("out.csv", encoding=encoding)
    text = "".join(f"é,{n}\r\n" for n in range(30_000))
    assert Path("out.csv").read_bytes() == text.encode(encoding)
    with pytest.raises(RecordError, match="ascii has no 'é'"):
        job.save("out.csv", encoding="ascii")
    with pytest.raises(InvalidJobError, match="not text"):
        job.save("out.parquet", encoding=encoding)


@pytest.mark.parametrize("partition_by", [None, "number"])
@pytest.mark.parametrize("kind", [Csv, Parquet, Orc])
def test_an_output_format_spreads_a_key_as_save_does(kind, partition_by):
    form = kind(columns=["letter", "number", "half"])
    arguments = {"serialization": {"output": form}, "partition_by": partition_by}
    [row] = simulate([1], **SPREAD, **arguments).output
    assert {name: str(value) for name, value in row.items()} == {
        "letter": "é",
        "number": "1",
        "half": "0.5",
    }
    with pytest.raises(RecordError, match="another shape"):
        simulate([(("a", 1), 2), ("a", (1, 2))], **arguments)


def test_a_text_file_keeps_each_key_of_a_dict_in_its_place(local):
    job = local.job('{"a": 1, "b": [2, 3]}\n{"b": 20, "a": 10}')
    job.run()
    job.save("answer.txt")
    assert Path("answer.txt").read_text() == "1\t[2, 3]\n10\t20\n"
    job = local.job('{"a": 1, "b": 2}\n{"b": 200}')
    job.run()
    with pytest.raises(RecordError, match="does not have the keys"):
        job.save("answer.txt")


def test_a_named_tuple_goes_by_its_names():
    Pair = namedtuple("Pair", "key value")
    form = {"output": Parquet(["value", "key"])}
    output = simulate([1], mapper=lambda n: Pair("a", n), serialization=form).output
    assert output == [{"value": 1, "key": "a"}]


def test_a_table_that_has_gained_a_column(local):
    for day, schema in enumerate([{"a": "int64"}, {"a": "int64", "b": "int64"}]):
        job = local.job(
            input_paths=local.manager.input_from([dict.fromkeys([*schema, "day"], day)]),
            serialization={"output": Parquet(schema={**schema, "day": "int64"})},
            partition_by="day",
            overwrite="partitions",
            output_path="table",
        )
        job.run()
    job.save("table.csv")
    assert Path("table.csv").read_text() == "a,b,day\n0,,0\n1,1,1\n"
