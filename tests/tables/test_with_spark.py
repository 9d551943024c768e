"""Tables that Spark writes, and reads again."""

from datetime import date, datetime
from decimal import Decimal

import duckdb
import pyarrow.dataset
import pytest

from hdpmanager import Input
from tests.tables.kills import assert_any_kill_is_safe, base_on
from tests.tables.rows import from_conf, in_order

STORES = ["disk", "s3", pytest.param("hdfs", marks=[pytest.mark.hadoop, pytest.mark.thorough])]
COLUMNS = (
    "id int, money decimal(10,2), tags map<string,smallint>, sizes array<float>, at timestamp, "
    "day date, city string"
)
ROWS = [
    (number, Decimal("1.50"), {"a": 1}, [0.5], datetime(2024, 5, 1, 1, 2, 3, 4), day, city)
    for number, (day, city) in enumerate(
        [
            (date(2024, 5, 1), "a/b"),
            (date(2024, 5, 1), "12:30 = 100%"),
            (date(2024, 5, 2), "Malmö+京都%20"),
            (date(2024, 5, 2), None),
            (None, "x"),
        ]
    )
]


def seen_by_spark(session, path, name):
    frame = session.read.format(name).load(str(path))
    return frame.dtypes, sorted(frame.collect())


def seen_by_pyarrow(path, name):
    table = pyarrow.dataset.dataset(path, format=name, partitioning="hive").to_table()
    return table.schema.types, table.sort_by("id").to_pylist()


def seen_by_duckdb(path):
    rows = duckdb.sql(f"from '{path}/*/*/*.parquet' order by id")
    return rows.types, rows.fetchall()


@pytest.mark.thorough_except("local")
@pytest.mark.parametrize("name", ["parquet", "orc"])
def test_a_table_passes_through_a_job_unchanged(site, session, name):
    theirs, ours = site.local_folder / "theirs", site.local_folder / "ours"
    session.createDataFrame(ROWS, COLUMNS).write.partitionBy("day", "city").save(str(theirs), name)
    site.fs.put(theirs, "in")
    site.job(
        input_paths=Input("in", name, partitions={"day": date}),
        serialization={"output": name},
        partition_by=["day", "city"],
        output_path="out",
    ).run()
    site.fs.get("out", ours)

    assert seen_by_spark(session, ours, name) == seen_by_spark(session, theirs, name)
    assert seen_by_spark(session, ours, name)[1] == ROWS
    assert seen_by_pyarrow(ours, name) == seen_by_pyarrow(theirs, name)
    if name == "parquet":
        assert seen_by_duckdb(ours) == seen_by_duckdb(theirs)


@pytest.mark.parametrize("name", ["parquet", "orc"])
def test_a_day_is_replaced_in_sparks_types(local, session, name):
    table = local.local_folder / "table"
    session.createDataFrame(ROWS, COLUMNS).write.partitionBy("day", "city").save(str(table), name)
    types, _ = seen_by_spark(session, table, name)
    new = dict(zip([column for column, _ in types], [7, 2, *ROWS[1][2:]]))
    arguments = {"partition_by": ["day", "city"], "overwrite": "partitions"}
    result = from_conf(local, [new], name, table, **arguments).run()
    assert result.replaced == ["day=2024-05-01/city=12%3A30 %3D 100%25"]
    assert seen_by_spark(session, table, name) == (types, [ROWS[0], *ROWS[2:], (*new.values(),)])


def test_the_warning_about_the_empty_string_is_true(local, session):
    rows = [{"id": 1, "city": ""}, {"id": 2, "city": "x"}]
    [warning] = from_conf(local, rows, partition_by="city").run().warnings
    assert "Spark refuses" in warning
    with pytest.raises(Exception, match=r"[eE]mpty partition column value"):
        session.read.parquet(f"{local.base}/table").collect()
    rows[0]["city"] = None
    from_conf(local, rows, partition_by="city", overwrite=True).run()
    found = session.read.parquet(f"{local.base}/table").collect()
    assert in_order(row.asDict() for row in found) == in_order(rows)


@pytest.mark.thorough
@pytest.mark.parametrize("store", STORES)
def test_a_kill_at_any_moment(request, local, session, store):
    frame = session.createDataFrame(
        [(f"old {day}", day) for day in (1, 2, 3)], "id string, day int"
    )
    frame.write.partitionBy("day").parquet(f"{local.base}/theirs")
    base, options = base_on(request, store)
    rows = [{"id": f"new {day}", "day": day} for day in (2, 3)]
    assert_any_kill_is_safe(
        local.new_manager(storage_options=options), "theirs", base, rows, options
    )
