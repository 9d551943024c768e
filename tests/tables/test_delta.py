"""Delta Lake tables, as the deltalake package writes them."""

import json
import shutil
from datetime import date, datetime, timezone
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from deltalake import DeltaTable, write_deltalake

from hdpmanager import Delta, HadoopFileNotFoundError, Input, InvalidJobError
from tests.tables.rows import in_order

NOON = datetime(2024, 5, 1, 12, tzinfo=timezone.utc)
ROWS = [
    {"id": number, "day": date(2024, 5, 1 + number % 2), "to": city, "at": NOON}
    for number, city in enumerate(["a/b: %é", None, "x", "x", "x", "x"])
]
PICKLED = {"output": "pickle"}


def add(path, rows, **options):
    schema = pyarrow.Table.from_pylist([{**ROWS[0], **rows[0]}]).schema
    table = pyarrow.Table.from_pylist(rows, schema)
    write_deltalake(path, table, partition_by=["day", "to"], mode="append", **options)


@pytest.fixture
def table(tmp_path):
    add(tmp_path / "delta", ROWS[:4])
    add(tmp_path / "delta", ROWS[4:])
    return tmp_path / "delta"


def read(site, path, form="delta", **settings):
    return in_order(site.output(input_paths=Input(path, form, **settings), serialization=PICKLED))


def test_after_an_update_a_delete_and_a_compaction(site, table):
    DeltaTable(table).update({"id": "id + 10"}, predicate="id = 2")
    DeltaTable(table).delete("id = 0")
    DeltaTable(table).optimize.compact()
    site.fs.put(table, "t")
    expected = in_order([ROWS[1], {**ROWS[2], "id": 12}, *ROWS[3:]])
    assert read(site, "t") == in_order(site.fs.cat("t", "delta")) == expected
    assert in_order(site.fs.cat("t", Delta(version=0))) == in_order(ROWS[:4])


def test_on_s3(s3, table):
    s3.fs.put(table, "t")
    job = s3.manager.create_job(input_paths=Input(f"{s3.base}/t", "delta"), serialization=PICKLED)
    job.run()
    assert in_order(job.cat_output()) == in_order(ROWS)


def test_columns_and_where(local, table):
    rows = read(local, table, Delta(["id"]), where=lambda p: p["day"].day == 1 and p["to"] == "x")
    assert rows == [{"id": number, "day": date(2024, 5, 1), "to": "x"} for number in (2, 4)]
    with pytest.raises(InvalidJobError, match="no column 'ID'"):
        read(local, table, Delta(["ID"]))


def test_a_partition_column_keeps_its_type_in_a_copy(local):
    rows = pyarrow.table({"p": pyarrow.array([1], "int16"), "a": [1]})
    write_deltalake("t", rows, partition_by=["p"])
    local.job(
        input_paths=Input("t", "delta"), serialization={"output": "parquet"}, output_path="o"
    ).run()
    assert pyarrow.parquet.read_table("o").schema.field("p").type == "int16"


def test_the_log_gives_the_partition_values(local, table):
    for log in table.glob("_delta_log/*.json"):
        log.write_text(log.read_text().replace('"path":"day=2024-05-01', '"path":"day=wrong'))
    (table / "day=2024-05-01").rename(table / "day=wrong")
    assert read(local, table) == in_order(ROWS)


def test_a_newer_column_and_checkpoints(local, table):
    for number in range(3):
        DeltaTable(table).create_checkpoint()
        add(table, [{**ROWS[2], "new": number}], schema_mode="merge")
    rows = read(local, table, Delta(["new"]))
    assert sorted(str(row["new"]) for row in rows) == ["0", "1", "2", *["None"] * 6]
    assert read(local, table, Delta(version=1)) == in_order(ROWS)


def test_resume_sees_a_new_version(local, table):
    def run():
        source = Input(table, "delta")
        return local.job(
            input_paths=source, serialization=PICKLED, output_path="o", resume=True
        ).run()

    assert [run().resumed, run().resumed] == [False, True]
    DeltaTable(table).delete("id = 4")
    assert run().stats["input_records"] == 5


@pytest.mark.parametrize(
    ("feature", "setting", "words"),
    [
        ("deletionVectors", {}, "deletion vectors"),
        ("columnMapping", {"delta.columnMapping.mode": "name"}, "(?i)column.?mapping"),
    ],
)
def test_what_is_not_applied_is_refused_by_name(local, table, feature, setting, words):
    log = table / "_delta_log" / f"{0:020d}.json"
    actions = list(map(json.loads, log.read_text().splitlines()))
    for action in actions:
        if "protocol" in action:
            features = dict.fromkeys(["readerFeatures", "writerFeatures"], [feature])  # noqa: RUF024
            action["protocol"] = {"minReaderVersion": 3, "minWriterVersion": 7, **features}
        action.get("metaData", {}).get("configuration", {}).update(setting)
    log.write_text("\n".join(map(json.dumps, actions)))
    with pytest.raises(InvalidJobError, match=words):
        read(local, table)


def test_mistakes(local, table):
    with pytest.raises(HadoopFileNotFoundError, match="no Delta Lake table"):
        read(local, table / "day=2024-05-01")
    with pytest.raises(InvalidJobError, match="version 9"):
        read(local, table, Delta(version=9))
    DeltaTable(table).delete("id = 4")
    with pytest.raises(InvalidJobError, match='Read it as "delta"'):
        read(local, table, "parquet")
    shutil.rmtree(Path(table, "day=2024-05-02"))
    with pytest.raises(HadoopFileNotFoundError, match="VACUUM"):
        read(local, table)
