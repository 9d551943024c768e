"""`partition_by` and `part_mb`."""

import json
import random
import resource
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import pyarrow.dataset
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import (
    Avro,
    Csv,
    InvalidJobError,
    Mapper,
    OutputExistsError,
    Parquet,
    RecordError,
    TaskError,
)
from hdpmanager.testing import simulate
from tests.jobs import split_words
from tests.support import cli, python, slow_property, write_files
from tests.tables.rows import as_lines, files_in, from_conf, in_order, written

FORMATS = ["json", "jsonl", "pickle", "csv", "parquet", "orc", "avro"]
ROWS = [
    {"id": "1", "day": date(2024, 5, 1), "to": "a/b: 5% é"},
    {"id": "2", "day": date(2024, 5, 1), "to": ""},
    {"id": "3", "day": None, "to": None},
]
BY_DAY = {"partition_by": ["day", "to"]}
#: This is any text that a folder's name can hold.
NAMEABLE = st.text(max_size=20) | st.text('%/=:$_.+ \\{},*?[]"\n25Ff', max_size=8)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.thorough_except("parquet", "jsonl")
def test_a_table_comes_back_whole(site, name):
    table = from_conf(site, ROWS, name, **BY_DAY)
    reader = site.job(input_jobs=table, serialization={"output": "pickle"})
    assert reader.run().stats == {"input_records": 3, "output_records": 3}
    assert in_order(reader.cat_output()) == in_order(table.cat_output()) == in_order(ROWS)
    assert in_order(reader.preview().output) == in_order(ROWS)
    part = "part-00000" + ("" if name in ("json", "pickle") else f".{name}")
    assert files_in(site) == [
        "_SUCCESS",
        "_table.json",
        f"day=2024-05-01/to=/{part}",
        f"day=2024-05-01/to=a%2Fb%3A 5%25 é/{part}",
        f"day=__HIVE_DEFAULT_PARTITION__/to=__HIVE_DEFAULT_PARTITION__/{part}",
    ]


def test_on_yarn_with_reducers(yarn):
    def summary(key, values):
        yield {"n": key, "total": sum(values) if key else 0.5, "to": "é/%"}

    job = yarn.job(
        "0\t1\n1\t2\n1\t3\n",
        reducer=summary,
        num_reducers=2,
        serialization={"output": "orc"},
        partition_by=["n", "to"],
    )
    job.run()
    rows = [{"total": total, "n": n, "to": "é/%"} for n, total in enumerate([0.5, 5.0])]
    assert repr(list(job.cat_output())) == repr(rows)


def test_stats_save_and_pandas(local):
    job = from_conf(local, ROWS, **BY_DAY)
    assert job.run().stats["output_records"] == 3
    job.save("all.parquet")
    assert in_order(local.fs.cat("all.parquet", "parquet")) == in_order(ROWS)
    assert list(job.to_pandas()["day"]) == [date(2024, 5, 1), date(2024, 5, 1), None]
    assert json.loads(Path("table/_table.json").read_text()) == {
        "version": 1,
        "partition_by": [{"name": "day", "type": "date"}, {"name": "to", "type": "str"}],
    }
    with pytest.raises(OutputExistsError):
        job.save("table/day=2024-05-01/to=/more.parquet")


@pytest.mark.parametrize(
    "values",
    [
        [True, False],
        [-1, 2**70],
        [1.5, float("inf"), 1e-9],
        [1, 2.5],
        [Decimal("1.5")],
        [datetime(2024, 1, 2, 3, 4, 5, 600000)],
        [datetime(2024, 1, 2, tzinfo=timezone.utc)],
        ["01", "true", "x_$folder$", ".", "NULL"],
    ],
    ids=repr,
)
def test_a_partition_column_keeps_its_type(local, values):
    rows = written(local, [{"n": n, "p": each} for n, each in enumerate(values)], partition_by="p")
    assert [(row["p"], type(row["p"])) for row in rows] == [(v, type(values[-1])) for v in values]


def test_the_repeated_hour_of_a_zone_is_two_partitions():
    hour = datetime(2024, 10, 27, 2, tzinfo=ZoneInfo("Europe/Paris"))
    rows = [{"n": fold, "p": hour.replace(fold=fold)} for fold in (0, 1)]
    assert [row["p"].hour for row in simulate(rows, partition_by="p").output] == [0, 1]


@given(st.lists(NAMEABLE, max_size=4))
def test_any_text_comes_back(texts):
    rows = [{"n": number, "p": text} for number, text in enumerate(texts)]
    assert in_order(simulate(rows, partition_by="p").output) == rows


@slow_property
@given(
    texts=st.lists(NAMEABLE.filter(lambda text: text.upper() != "NULL"), min_size=1, max_size=20)
)
def test_other_tools_read_any_text(local, texts):
    rows = in_order({"n": number, "p": text} for number, text in enumerate(texts))
    assert written(local, rows, partition_by="p", overwrite=True) == rows
    folders = pyarrow.dataset.partitioning(pyarrow.schema({"p": "string"}), flavor="hive")
    table = pyarrow.dataset.dataset("table", partitioning=folders).to_table()
    assert in_order(table.to_pylist()) == rows
    query = "from read_parquet('table/**/*.parquet', hive_types={'p': varchar}) order by n"
    assert duckdb.sql(query).fetchall() == list(enumerate(texts))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"a": 1, "p": "é" * 128}], "255 bytes"),
        ([{"a": 1, "p": "__HIVE_DEFAULT_PARTITION__"}], "stands for None"),
        ([{"a": 1, "p": "\udcff"}], "surrogate"),
        ([{"a": 1, "p": [1]}], "one of the types"),
        ([{"a": 1, "p": 1}, {"a": 1, "p": "1"}], "'p' is int in one record and str"),
        ([{"a": 1, "p": 1}, {"a": 1, "p": True}], "'p' is bool in one record and int"),
        ([{"a": 1, "p": 2**53 + 1}, {"a": 1, "p": 0.5}], "a float cannot hold"),
        ([{"a": 1}], "no column 'p'"),
        ([{"p": 1}], "a column beside"),
        ([(1, 2)], "no names"),
    ],
)
def test_what_no_folder_can_hold_is_named(rows, words):
    with pytest.raises(RecordError, match=words):
        simulate(rows, serialization={"output": "parquet"}, partition_by="p")


def test_tasks_must_agree_on_a_partition_columns_type(local):
    write_files("in", {"1": '{"a": 1, "p": 1}', "2": '{"a": 1, "p": "x"}'})
    with pytest.raises(TaskError, match="'p' is int in one record and str"):
        local.output(input_paths="in", partition_by="p")


@pytest.mark.parametrize(
    "form",
    [
        Csv(header=False, columns=["p", "a"]),
        Parquet(schema={"p": "int32", "a": "string"}),
        Avro(
            {
                "type": "record",
                "name": "R",
                "fields": [{"name": "p", "type": "int"}, {"name": "a", "type": "string"}],
            }
        ),
    ],
)
def test_the_formats_columns_name_a_tuple(local, form):
    assert written(local, [(1, "x")], form, partition_by="p") == [{"a": "x", "p": 1}]
    assert simulate([(1, "x")], serialization={"output": form}, partition_by="p").output == [
        {"a": "x", "p": 1}
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"partition_by": "_p"}, "starts with _"),
        ({"partition_by": ["p", "p"]}, "distinct"),
        ({"partition_by": "p", "serialization": {"output": "raw"}}, "Csv"),
        ({"partition_by": "p", "serialization": {"output": Csv(header=False)}}, "named columns"),
        ({"partition_by": "p", "mapper": split_words}, "partition_by does not apply"),
        ({"overwrite": "partitions", "output_path": "out"}, "needs partition_by"),
        ({"overwrite": "partitions", "partition_by": "p"}, "output_path"),
    ],
)
def test_mistakes_in_the_arguments(local, arguments, words):
    with pytest.raises(InvalidJobError, match=words):
        local.job(input_paths="in", **arguments)


def test_what_cannot_take_a_table_says_so(local):
    table = local.job(input_paths="in", partition_by="p", output_path="table")
    with pytest.raises(InvalidJobError, match="lack the partition columns"):
        local.job(input_jobs=table, mapper=split_words)
    with pytest.raises(InvalidJobError, match="partition_by needs the driver"):
        table.export("e")


class SetsOddApart(Mapper):
    def map(self, row):
        if row["n"] % 2:
            self.write_to(self.conf, row)
        else:
            yield row


def test_write_to_works_beside_it_and_all_is_replaced_or_resumed(local):
    rows = [{"n": number, "p": 1} for number in range(2)]
    arguments = {"mapper": SetsOddApart, "partition_by": "p", "output_path": "table"}
    job = local.job(as_lines(rows), conf="odd", resume=True, **arguments)
    assert [job.run().resumed, job.run().resumed] == [False, True]
    assert [list(job.cat_output()), list(job.cat_output("odd"))] == [rows[:1], rows[1:]]
    with pytest.raises(OutputExistsError, match=r'"partitions".*deletes all'):
        local.job(input_paths="in.txt", conf="odd", **arguments).run()
    with pytest.raises(TaskError, match="taken for a partition"):
        local.job(input_paths="in.txt", conf="p=2", overwrite=True, **arguments).run()
    job.rm_output()
    assert local.names() == ["in.txt"]


def test_named_outputs_that_look_like_a_table_draw_warnings(local):
    named = local.job('{"n": 1}', mapper=SetsOddApart, conf="day=1")
    [warning] = local.job(input_jobs=named).run().warnings
    assert "only the named outputs ['day=1']" in warning
    [warning] = local.job('{"n": 1}\n{"n": 2}', mapper=SetsOddApart, conf="day=1").run().warnings
    assert "Spark" in warning


def test_a_table_with_no_records(local):
    table = from_conf(local, [], **BY_DAY)
    assert local.output(input_jobs=table) == list(table.cat_output()) == []


THOUSAND_PARTITIONS = """
    import resource
    from hdpmanager import HadoopManager

    def rows(_):
        for number in range(150_000):
            yield {"p": number % 1000, "text": f"{number:01000d}"}

    if __name__ == "__main__":
        with HadoopManager(memory_mb=64) as manager:
            manager.create_job(
                input_paths="in", mapper=rows, serialization={"output": "parquet"},
                partition_by="p", output_path="table",
            ).run()
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""


def test_a_thousand_partitions_need_few_files_and_little_memory(local):
    write_files(".", {"in": "0", "job.py": THOUSAND_PARTITIONS})
    write_files(
        ".", {"few.py": THOUSAND_PARTITIONS.replace("150_000", "1").replace("table", "few")}
    )

    def megabytes(script):
        limit = resource.RLIMIT_NOFILE, (256, 256)
        return int(python(script, preexec_fn=lambda: resource.setrlimit(*limit)).stdout)

    assert megabytes("job.py") - megabytes("few.py") < 64
    assert len(local.names("table")) == 1002


@pytest.mark.parametrize(
    ("name", "compression"), [*((name, None) for name in FORMATS), ("json", "gzip")]
)
@pytest.mark.thorough_except("gzip")
def test_part_mb_keeps_the_size_and_the_order(site, name, compression):
    rows = [{"text": f"{n:06d}{random.Random(n).randbytes(150).hex()}"} for n in range(12_000)]
    arguments = {"serialization": {"output": name}, "compression": compression}
    assert site.output(as_lines(rows), part_mb=0.5, output_path="out", **arguments) == rows
    parts = site.parts("out")
    assert next(iter(parts)).startswith("part-00000_00000")
    assert len(parts) > 3
    assert 0.5 <= max(map(len, parts.values())) / 2**20 < 0.8


def test_part_mb_for_functions_named_outputs_and_partitions(local):
    lines = [f"{number:0999d}" for number in range(300)]

    def mapper(offset, line, writer):
        writer.emit(line, 1)
        writer.write_to("copy", line)

    job = local.job("\n".join(lines), mapper=mapper, part_mb=0.1, output_path="out", overwrite=True)
    job.run()
    assert list(job.cat_output("copy")) == [key for key, _ in job.cat_output()] == lines
    assert len(local.parts("out")) == len(local.parts("out/copy")) == 3
    job.run()

    rows = [{"text": line, "p": 1} for line in lines]
    assert written(local, rows, "csv", partition_by="p", part_mb=0.1) == rows
    assert len(local.parts("table/p=1")) > 1


def test_on_the_command_line(local):
    flags = "run", "in", "--partition-by", "p", "--part-mb", "1"
    local.write("in", '{"a": 1, "p": 2}')
    assert json.loads(cli(*flags).stdout) == json.loads(cli(*flags, "--preview", "1").stdout)
    assert json.loads(cli(*flags).stdout) == {"a": 1, "p": 2}
    cli(*flags, "-o", "table")
    assert "Replaced: p=2" in cli(*flags, "-o", "table", "--overwrite-partitions").stderr
