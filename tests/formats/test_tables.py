"""Parquet and Avro."""

import io
import itertools
import math
import os
import zoneinfo
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from time import tzset

import duckdb
import fastavro
import numpy
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, strategies
from hypothesis import strategies as st

from hdpmanager import Avro, Mapper, Parquet, RecordError, TaskError
from hdpmanager.records.formats import read_records
from hdpmanager.records.formats.base import Reading, Writing
from hdpmanager.records.splits import FileSplit, Piece, Split
from hdpmanager.testing import simulate
from tests.formats.samples import AVRO_SCHEMA, ROWS, as_avro, as_json, as_parquet
from tests.jobs import ById, FromConf, Rows
from tests.support import warnings_of


def test_an_output_folder_is_one_table_to_other_tools(local):
    job = local.job(
        as_json(ROWS),
        mapper=ById,
        reducer=Rows,
        num_reducers=5,
        serialization={"output": "parquet"},
        output_path="out",
        resume=True,
    )
    job.run()
    rows = list(job.cat_output())
    assert len(rows) == len(ROWS)
    assert (
        pyarrow.parquet.read_table("out").to_pylist()
        == pandas.read_parquet("out").to_dict("records")
        == rows
    )
    assert duckdb.sql("select count(distinct id) from 'out/*.parquet'").fetchall() == [(20,)]


@given(cuts=strategies.sets(strategies.integers(1, len(as_avro(ROWS)) - 1), max_size=20))
def test_any_cuts_of_an_avro_file_give_each_record_once(cuts):
    data = as_avro(ROWS)
    borders = [0, *sorted(cuts), len(data)]
    pieces = [Piece(0, "f", start, end, len(data)) for start, end in zip(borders, borders[1:])]
    splits = (FileSplit(piece, io.BytesIO(data), int) for piece in pieces)
    assert [row for split in splits for row in read_records(Avro(), split, Reading())] == ROWS


def test_an_avro_file_that_holds_its_own_marker_is_not_misread(local):
    local.output(
        "1", mapper=lambda n: {"data": b""}, serialization={"output": "avro"}, output_path="a"
    )
    [inner] = local.parts("a").values()
    outer = lambda n: {"data": inner * 100}  # noqa: E731
    local.output("1", mapper=outer, serialization={"output": "avro"}, output_path="b")
    arguments = {"input_paths": "b", "serialization": {"input": "avro", "output": "pickle"}}
    with pytest.raises(TaskError, match="split=False"):
        local.new_manager(split_mb=0.005).create_job(**arguments).run()
    assert local.output(split=False, **arguments) == [{"data": inner * 100}]


@pytest.mark.thorough
def test_row_groups_spread_over_tasks_on_hadoop(hadoop):
    properties = {"mapreduce.input.fileinputformat.split.maxsize": len(as_parquet(ROWS)) // 2}
    output = hadoop.output(
        as_parquet(ROWS),
        serialization={"input": "parquet"},
        properties=properties,
        output_path="out",
    )
    assert sorted(output, key=lambda row: int(row["id"])) == ROWS
    assert len(hadoop.parts("out")) > 1


def test_named_columns_and_those_of_folders(local):
    local.write("t/day=2024-05-01/id=no/city=a%2Fb/f", as_parquet(ROWS[:1]))
    local.write("t/day=__HIVE_DEFAULT_PARTITION__/f", as_parquet(ROWS[:1]))
    local.write("t/day=x/empty", b"")
    assert list(local.fs.cat("t", "parquet")) == [
        {**ROWS[0], "day": "2024-05-01", "city": "a/b"},
        {**ROWS[0], "day": None},
    ]
    assert list(local.fs.cat("t", Parquet(["day"]))) == [{"day": "2024-05-01"}, {"day": None}]
    with pytest.raises(RecordError, match=r"no column 'ID'.*'id', 'text'"):
        list(local.fs.cat("t", Parquet(["ID"])))


def test_the_times_of_hive_and_impala(local):
    rows = [{"until": datetime(9999, 12, 31), "tags": ["a"]}]
    local.write("in", as_parquet(rows, use_deprecated_int96_timestamps=True, store_schema=False))
    assert list(local.fs.cat("in", "parquet")) == rows


@pytest.mark.parametrize(
    "form",
    [
        Parquet(["id", "text"]),
        Parquet(schema={"id": "string", "text": "string"}),
        Avro(AVRO_SCHEMA),
    ],
)
def test_tuples_are_named_by_columns_or_a_schema(form):
    assert simulate([("1", "a")], serialization={"output": form}).output == [
        {"id": "1", "text": "a"}
    ]


@pytest.mark.parametrize("name", ["parquet", "orc", "avro"])
@pytest.mark.parametrize(
    ("first", "late"),
    [
        ({"a": 1}, {"a": 2**70}),
        ({"a": 0.5}, {"a": 2**60 + 1}),
        ({"a": b"x"}, {"a": "x"}),
        ({"a": ["x"]}, {"a": "xy"}),
        ({"a": date(2024, 1, 1)}, {"a": datetime(2024, 1, 1, 12)}),
        ({"a": date(2024, 1, 1)}, {"a": 5}),
        ({"a": datetime(2024, 1, 1)}, {"a": datetime(2024, 1, 1, tzinfo=timezone.utc)}),
    ],
    ids=repr,
)
def test_a_late_record_that_does_not_fit_is_never_changed(name, first, late):
    records = [{**first, "padding": "x" * 9 * 2**20}, late]
    with pytest.raises(RecordError, match=r"'[ab]'.*schema="):
        simulate(records, serialization={"output": name})


NESTED = {"type": "record", "name": "Inner", "fields": [{"name": "x", "type": "long"}]}


@pytest.mark.parametrize(
    ("form", "values"),
    [
        (
            Avro({**NESTED, "name": "R", "fields": [{"name": "a", "type": NESTED}]}),
            [{"x": 1, "y": 2}],
        ),
        (Avro(), [datetime(2024, 1, 1), datetime(2024, 1, 1, tzinfo=timezone.utc)]),
        (Parquet(), ["text", b"bytes"]),
        (Parquet(), [pandas.Timestamp(1)]),
        (Parquet(schema={"a": "timestamp[ms]"}), [datetime(2024, 1, 1, microsecond=1)]),
    ],
)
def test_a_value_that_would_be_changed_is_refused(form, values):
    with pytest.raises(RecordError, match="'a'"):
        simulate([{"a": value} for value in values], serialization={"output": form})


def test_a_later_decimal_may_have_more_digits():
    records = [{"a": Decimal("9.99"), "b": "x" * 9 * 2**20}, {"a": Decimal("10.00"), "b": ""}]
    assert simulate(records, serialization={"output": "parquet"}).output == records


def test_a_schema_types_the_column_of_a_folder(local):
    local.write("t/year=2024/f", as_parquet(ROWS[:1]))
    assert list(local.fs.cat("t", Parquet(schema={"year": "int64"}))) == [{"year": 2024}]


def test_named_outputs_alone_are_a_partitioned_table(local):
    class ByYear(Mapper):
        def map(self, number):
            self.write_to("year=2024", {"n": number})

    assert not local.output(
        "7", mapper=ByYear, serialization={"output": "parquet"}, output_path="t"
    )
    assert pyarrow.parquet.read_table("t").to_pylist() == [{"n": 7, "year": 2024}]


def test_a_skipped_record_is_kept_as_it_was_read(local):
    class Takes(Mapper):
        def map(self, row):
            yield int(row.pop("raw"))

    data = as_parquet([{"raw": "1"}, {"raw": "x"}])
    job = local.job(data, mapper=Takes, serialization={"input": "parquet"}, max_errors=1)
    job.run()
    assert [each["record"] for each in job.cat_skipped()] == ['{"raw": "x"}']


ZONE = timezone(timedelta(hours=2))
#: Values of each type that a column might hold, beside those that only look alike.
VALUES = [
    *(True, 0, 90, 2**53 + 1, 2.0, 0.1, math.inf, "", "y", b"y", None, Decimal("1.5")),
    *(numpy.float32(0.5), numpy.int8(3), numpy.bool_(True), numpy.uint64(2**63), {1}),
    *(date(2024, 1, 2), datetime(2024, 1, 2, 3), datetime(2024, 1, 2, 3, tzinfo=ZONE)),
    *(time(3), time(3, tzinfo=ZONE), timedelta(seconds=1), ("string", "y"), (46.05, 14.5)),
]
values = st.recursive(
    st.sampled_from(VALUES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=3,
)


def assert_kept(given_value, stored):
    value = given_value.item() if isinstance(given_value, numpy.generic) else given_value
    if isinstance(value, (list, tuple)):
        assert (type(stored), len(stored)) == (list, len(value))
        for pair in zip(value, stored):
            assert_kept(*pair)
    elif isinstance(value, dict):
        for name in {*value, *stored}:
            assert_kept(value.get(name), stored[name])
    else:
        assert value == stored
        assert type(value) is type(stored) or (type(value), type(stored)) == (int, float)


def assert_kept_or_refused(name, column, is_late):
    """With so small a buffer, each row is a batch, and must fit the first."""
    blocks = []
    form = Parquet() if name == "parquet" else Avro()
    writer = form.writer(blocks.append, Writing(buffer_bytes=10 if is_late else 2**20))
    try:
        writer.consume({"a": value} for value in column)
        writer.close()
    except RecordError as error:
        assert "'a'" in str(error)
        return
    rows = read_records(form, Split(io.BytesIO(b"".join(blocks))), Reading())
    assert_kept(column, [row["a"] for row in rows])


@pytest.mark.parametrize("name", ["parquet", "avro"])
@pytest.mark.parametrize("is_late", [False, True])
def test_every_pair_of_types_is_kept_or_refused(name, is_late):
    for pair in itertools.product(VALUES, repeat=2):
        assert_kept_or_refused(name, pair, is_late)


@given(
    st.sampled_from(["parquet", "avro"]), st.lists(values, min_size=1, max_size=3), st.booleans()
)
def test_nested_values_are_kept_or_refused(name, column, is_late):
    assert_kept_or_refused(name, column, is_late)


@pytest.mark.parametrize("name", ["parquet", "avro"])
def test_a_tuple_is_a_list(name):
    record = {"a": ("string", "y"), "b": (46.05, 14.5)}
    output = simulate([record], serialization={"output": name}).output
    assert output == [{"a": ["string", "y"], "b": [46.05, 14.5]}]


def test_an_array_is_a_list_in_parquet():
    output = simulate([{"a": numpy.ones(2, "float32")}], serialization={"output": "parquet"}).output
    assert output == [{"a": [1.0, 1.0]}]


@pytest.mark.parametrize("zone", ["Europe/Ljubljana", "CET-1CEST,M3.5.0,M10.5.0/3"])
@pytest.mark.thorough_except("local")
def test_a_naive_time_is_taken_in_the_drivers_zone(site, zone, monkeypatch):
    class OnANodeInTokyo(FromConf):
        def setup(self):
            os.environ["TZ"] = "JST-9"
            tzset()

    if "/" in zone[:9] and zone not in zoneinfo.available_timezones():
        pytest.skip("needs the system's zone files")
    monkeypatch.setenv("TZ", zone)
    kinds = {"instant": "timestamp-micros", "local": "local-timestamp-micros"}
    fields = [{"name": n, "type": {"type": "long", "logicalType": t}} for n, t in kinds.items()]
    form, noon = Avro({**AVRO_SCHEMA, "fields": fields}), datetime(2024, 7, 1, 12)
    assert site.output(
        "1", mapper=OnANodeInTokyo, conf=[(noon, noon)], serialization={"output": form}
    ) == [{"instant": datetime(2024, 7, 1, 10, tzinfo=timezone.utc), "local": noon}]


def test_a_flipped_bit_is_noticed(local):
    job = local.job('{"n": 500}', serialization={"output": "parquet"}, output_path="out")
    job.run()
    data = bytearray(Path("out/part-00000.parquet").read_bytes())
    data[data.index((500).to_bytes(4, "little")) + 2] ^= 1
    with pytest.raises(RecordError, match="checksum"):
        list(local.fs.cat(local.write("flipped", bytes(data)), "parquet"))


def test_a_footer_that_counts_no_rows(local):
    data = as_parquet(ROWS, row_group_size=11)
    # In Thrift, the file's count of 20 stands before the list of its two row groups.
    assert data.count(b"\x16\x28\x19\x2c") == 1
    data = data.replace(b"\x16\x28\x19\x2c", b"\x16\x00\x19\x2c")
    assert local.output(data, serialization={"input": "parquet"}) == ROWS


@pytest.mark.parametrize(
    ("day", "mark", "is_warned_of"),
    [(1500, "legacyDateTime", True), (1583, "legacyDateTime", False), (1500, "other", False)],
)
def test_old_dates_in_sparks_legacy_calendar(local, caplog, day, mark, is_warned_of):
    metadata, rows = {f"org.apache.spark.{mark}": ""}, [{"days": [date(day, 1, 1)]}]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows, metadata=metadata), "in.parquet")
    days = {"type": "array", "items": {"type": "int", "logicalType": "date"}}
    with open("in.avro", "wb") as file:
        schema = {**AVRO_SCHEMA, "fields": [{"name": "days", "type": days}]}
        fastavro.writer(file, schema, rows, metadata=metadata)
    for name in "parquet", "avro":
        assert list(local.fs.cat(f"in.{name}", name)) == rows
    assert ["off by days" in text for text in warnings_of(caplog)] == [True, True] * is_warned_of


def test_nanoseconds_are_never_rounded(local, make_site, bare_python):
    def write(count, kind):
        column = pyarrow.array([[count]], pyarrow.list_(kind))
        pyarrow.parquet.write_table(pyarrow.table({"at": column}), "in")

    def read(site, form="parquet"):
        return site.output(
            input_paths="in", mapper=lambda row: str(*row["at"]), serialization={"input": form}
        )

    without_pandas = make_site(python=bare_python)
    write(1000, pyarrow.timestamp("ns"))
    assert read(without_pandas) == ["1970-01-01 00:00:00.000001"]
    write(1001, pyarrow.timestamp("ns"))
    assert read(local) == ["1970-01-01 00:00:00.000001001"]
    with pytest.raises(TaskError, match=r"'at' has nanoseconds.*requires"):
        read(without_pandas)
    write(1001, pyarrow.time64("ns"))
    with pytest.raises(TaskError, match="'at' has nanoseconds"):
        read(local)
    assert read(local, Parquet(schema={"at": pyarrow.list_(pyarrow.int64())})) == ["1001"]


@pytest.mark.parametrize("name", ["x.parquet.gz", "x.parquet.snappy", "x.avro.zst"])
@pytest.mark.thorough_except("local")
def test_a_file_that_is_compressed_only_inside(site, name):
    form = name.split(".")[1]
    site.write(name, as_parquet(ROWS, compression="gzip") if form == "parquet" else as_avro(ROWS))
    assert site.output(input_paths=name, serialization={"input": form}) == ROWS


def test_zstd_with_a_long_window(local):
    frame = b"\x28\xb5\x2f\xfd\0" + bytes([(31 - 10) << 3]) + b"\x11\0\0" + b"7\n"
    assert local.output(input_paths=local.write("dump.zst", frame)) == [7]
