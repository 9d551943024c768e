"""All parts of a table have the same columns."""

import io
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import fastavro
import pyarrow
import pyarrow.orc
import pyarrow.parquet
import pytest

from hdpmanager import Mapper, Parquet, RecordError, TaskError
from hdpmanager.testing import simulate
from tests.formats.samples import as_orc
from tests.support import write_files
from tests.tables.rows import as_lines, from_conf, in_order

SCHEMA_OF = {
    "parquet": lambda file: pyarrow.parquet.read_schema(file),
    "orc": lambda file: pyarrow.orc.ORCFile(file).schema,
    "avro": lambda file: fastavro.reader(file).metadata["avro.schema"],
}
NARROW = [
    {"n": 1, "price": 1, "note": None, "sizes": [1], "tags": []},
    {"n": 2, "price": 2.4, "note": "x", "sizes": [0.5], "tags": ["a"], "new": True},
]
WIDE = [{**NARROW[0], "price": 1.0, "sizes": [1.0], "new": None}, NARROW[1]]
PADDING = {"padding": "x" * 9 * 2**20}


def schemas_in(site, folder, name):
    site.fs.get(folder, site.local_folder / "copy", overwrite=True)
    parts = (site.local_folder / "copy").rglob("part-*")
    return [str(SCHEMA_OF[name](io.BytesIO(part.read_bytes()))) for part in parts]


@pytest.mark.parametrize("name", SCHEMA_OF)
@pytest.mark.thorough_except("parquet")
def test_tasks_that_differ_get_the_wider_types(site, name):
    for number, row in enumerate(NARROW):
        site.write(f"in/{number}", as_lines([row]))
    output = site.output(input_paths="in", serialization={"output": name}, output_path="out")
    assert [repr(sorted(row.items())) for row in in_order(output)] == [
        repr(sorted(row.items())) for row in WIDE
    ]
    one, other = schemas_in(site, "out", name)
    assert one == other
    assert site.names() == ["in", "out"]


@pytest.mark.parametrize("name", SCHEMA_OF)
def test_partitions_that_differ(local, name):
    from_conf(local, NARROW, name, partition_by="n").run()
    one, other = schemas_in(local, "table", name)
    assert one == other
    if name == "parquet":
        query = "select price from 'table/*/*.parquet' order by n"
        assert duckdb.sql(query).fetchall() == [(1.0,), (2.4,)]


def test_on_s3(s3):
    job = from_conf(s3, NARROW, partition_by="n")
    job.run()
    assert list(job.cat_output()) == WIDE
    assert s3.names() == ["in.txt", "table"]


@pytest.mark.parametrize("name", SCHEMA_OF)
def test_a_late_record_widens_the_parts_before_it(name):
    output = simulate([{**NARROW[0], **PADDING}, NARROW[1]], serialization={"output": name}).output
    assert output == [{**WIDE[0], **PADDING}, {**WIDE[1], "padding": None}]
    assert isinstance(output[0]["price"], float)


@pytest.mark.parametrize("name", SCHEMA_OF)
def test_records_side_by_side_widen_alike(name):
    output = simulate([{"a": 1}, {"a": 2.4}], serialization={"output": name}).output
    assert repr(output) == repr([{"a": 1.0}, {"a": 2.4}])


def test_structs_and_decimals_widen_too():
    rows = [
        {"p": 1, "s": {"x": 1}, "d": Decimal("1.5")},
        {"p": 2, "s": {"y": "a"}, "d": Decimal("0.25")},
    ]
    output = simulate(rows, serialization={"output": "parquet"}, partition_by="p").output
    assert [(row["s"], row["d"]) for row in output] == [
        ({"x": 1, "y": None}, Decimal("1.5")),
        ({"x": None, "y": "a"}, Decimal("0.25")),
    ]


@pytest.mark.parametrize("name", SCHEMA_OF)
@pytest.mark.parametrize(
    ("one", "other"), [(2**53 + 1, 0.5), (0.5, 2**53 + 1), (1, "1"), (True, 1), ([1], ["a"])]
)
def test_any_other_difference_names_the_column(local, name, one, other):
    write_files("in", {"1": as_lines([{"a": one}]), "2": as_lines([{"a": other}])})
    with pytest.raises(TaskError, match="column 'a'"):
        local.output(input_paths="in", serialization={"output": name}, output_path="out")
    assert local.names() == ["in"]
    with pytest.raises(RecordError, match="column 'a'"):
        rows = [{"p": 1, "a": one}, {"p": 2, "a": other}]
        simulate(rows, serialization={"output": name}, partition_by="p")


def test_csv_parts_get_one_order(local):
    write_files("in", {"1": '{"a": 1, "b": 2}', "2": '{"b": 4, "a": 3}'})
    local.output(input_paths="in", serialization={"output": "csv"}, output_path="out")
    assert list(local.parts("out").values()) == [b"a,b\r\n1,2\r\n", b"a,b\r\n3,4\r\n"]


def test_named_outputs_keep_their_own_schemas_with_a_warning(local):
    class ByDay(Mapper):
        def map(self, row):
            self.write_to(f"day={row['n']}", {"price": row["price"]})
            self.write_to(f"other/{row['n']}", {"note": row["price"]})

    job = local.job(as_lines(NARROW), mapper=ByDay, serialization={"output": "parquet"})
    [warning] = job.run().warnings
    assert "'price' is int64 in day=1 and double in day=2" in warning
    assert "partition_by" in warning
    assert repr(list(job.cat_output("day=1"))) == "[{'price': 1}]"


@pytest.mark.parametrize(
    ("name", "value"), [("parquet", None), ("avro", []), ("orc", []), ("parquet", Decimal("9.5"))]
)
def test_a_type_that_the_first_night_may_get_wrong_draws_a_warning(local, name, value):
    job = from_conf(local, [{"n": 1, "a": value}], name, partition_by="n", overwrite="partitions")
    [warning] = job.run().warnings
    assert "column 'a' is" in warning


TYPED = pyarrow.table(
    {
        "small": pyarrow.array([1, None], "int32"),
        "never": pyarrow.array([None, None], "int16"),
        "single": pyarrow.array([0.1, 2], "float32"),
        "money": pyarrow.array([Decimal("1.50"), None], pyarrow.decimal128(10, 2)),
        "counts": pyarrow.array([{"a": 1}, {}], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        "inner": pyarrow.array(
            [{"days": [date.min]}, None], pyarrow.struct({"days": pyarrow.list_(pyarrow.date32())})
        ),
        "at": pyarrow.array(
            [datetime(2024, 5, 1, tzinfo=timezone.utc), None],
            pyarrow.timestamp("ms", "Europe/Paris"),
        ),
    }
)


@pytest.mark.parametrize("source", ["parquet", "orc"])
@pytest.mark.parametrize("target", ["parquet", "orc"])
def test_a_job_with_no_mapper_keeps_the_types(local, source, target):
    Path("in/p=1").mkdir(parents=True)
    if source == "orc":
        Path("in/p=1/a").write_bytes(as_orc(TYPED))
    else:
        pyarrow.parquet.write_table(TYPED, "in/p=1/a")
    formats = {"input": source, "output": target}
    output = local.output(
        input_paths="in", serialization=formats, partition_by="p", output_path="o"
    )
    assert output == [{**row, "p": "1"} for row in TYPED.to_pylist()]
    schema = SCHEMA_OF[target](f"o/p=1/part-00000.{target}")
    assert schema.types[:-1] == TYPED.schema.types[:-1]
    assert schema.types[-1].tz == ("UTC" if "orc" in (source, target) else "Europe/Paris")


def test_files_of_narrower_and_wider_types_are_compacted(local):
    Path("in").mkdir()
    for number in range(20):
        column = pyarrow.array([2**40], "int64") if number == 15 else pyarrow.array([1], "int32")
        pyarrow.parquet.write_table(pyarrow.table({"a": column}), f"in/{number:02d}")
    formats = {"input": "parquet", "output": "parquet"}
    output = local.output(input_paths="in", serialization=formats, output_path="out")
    assert sum(row["a"] for row in output) == 2**40 + 19
    assert set(schemas_in(local, "out", "parquet")) == {"a: int64"}


def test_a_map_crosses_the_shuffle():
    form = Parquet(schema=TYPED.schema)
    pairs = [(1, row) for row in TYPED.to_pylist()[:1]]
    output = simulate(pairs, reducer=lambda _, rows: rows, serialization={"output": form}).output
    assert output == TYPED.to_pylist()[:1]
