"""``overwrite="partitions"``."""

import json
import os
import threading
from datetime import date, datetime, timezone
from pathlib import Path

import duckdb
import pytest

from hdpmanager import (
    Avro,
    Csv,
    HadoopFileNotFoundError,
    HadoopRunException,
    Input,
    InvalidJobError,
    Mapper,
    OutputExistsError,
    Parquet,
    TaskError,
)
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.moves import Mover
from tests.formats.samples import as_orc, as_parquet
from tests.support import wait_until, write_files
from tests.tables.kills import assert_any_kill_is_safe, base_on
from tests.tables.rows import as_lines, files_in, from_conf, in_order, written

NIGHTLY = {"partition_by": "day", "overwrite": "partitions"}
OLD = [{"id": f"old {day}", "day": day} for day in (1, 2, 3)]
NEW = [{"id": f"new {day}", "day": day} for day in (2, 3)]
STORES = ["disk", "s3", *(pytest.param(n, marks=pytest.mark.hadoop) for n in ("native", "shell"))]


@pytest.fixture(params=STORES)
def place(request):
    if request.param == "shell":
        request.getfixturevalue("without_native")
    return request.getfixturevalue({"disk": "local", "s3": "s3"}.get(request.param, "hadoop"))


@pytest.mark.thorough_except("native")
def test_one_day_is_replaced_and_one_is_added(place):
    written(place, OLD, **NIGHTLY)
    rows = [NEW[0], {"id": "new 4", "day": 4}]
    job = from_conf(place, rows, **NIGHTLY)
    promise = job.run_async()
    assert promise.join().replaced == ["day=2"]
    assert promise.join().stats["output_records"] == 2
    assert any(line.endswith("replaced the partitions day=2") for line in promise.yield_stdout())
    assert in_order(job.cat_output()) == in_order([OLD[0], OLD[2], *rows])
    assert place.names() == ["in.txt", "table"]


@pytest.mark.parametrize("name", ["json", "jsonl", "csv", "orc", "avro"])
def test_in_each_format_and_in_a_chain(local, name):
    written(local, OLD, name, partition_by="day")
    table = from_conf(local, NEW, name, part_mb=1, **NIGHTLY)
    assert in_order(local.output(input_jobs=table)) == in_order([OLD[0], *NEW])


def test_a_table_that_duckdb_wrote(local):
    duckdb.sql(
        "copy (select * from (values (1::int, 1.5::float, 'a b', '01'), (2, 2, 'c', '01'), "
        "(3, 3, 'c', '02')) t(n, x, city, month)) to 'table' "
        "(format parquet, partition_by (month, city))"
    )
    rows = [{"n": 7.0, "month": 1, "city": city} for city in ("a b", "d")]
    result = from_conf(local, rows, partition_by=["month", "city"], overwrite="partitions").run()
    assert result.replaced == ["month=01/city=a%20b"]
    found = duckdb.sql("select n, x, city, month from 'table/*/*/*.parquet' order by month, city")
    assert [str(kind) for kind in found.types[:2]] == ["INTEGER", "FLOAT"]
    assert found.fetchall() == [
        (7, None, "a b", "01"),
        (2, 2.0, "c", "01"),
        (7, None, "d", "01"),
        (3, 3.0, "c", "02"),
    ]


def test_hives_files_and_markers_go_with_their_partition(local):
    for name in "day=2/000000_0", "day=02/000000_0_copy_1", "day=1/000000_0":
        local.write(f"table/{name}", as_orc([{"id": "old 1"}]))
    write_files("table/day=2", {"000001_0": "", "_SUCCESS": "", ".000000_0.crc": "sum"})
    assert written(local, NEW[:1], "orc", **NIGHTLY) == [OLD[0], NEW[0]]
    assert [name for name in files_in(local) if "000000_0" in name] == ["day=1/000000_0"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("notes.txt", "holds notes.txt"),
        ("other=1/a.parquet", "holds other=1/a.parquet"),
        ("Day=1/a.parquet", "holds Day=1/a.parquet"),
        ("day=2/notes.txt", "day=2 .* holds notes.txt"),
        ("day=2/000001_0", "holds 000001_0"),
        ("day=2/.secret", "holds .secret"),
        ("day=2/hour=1/a.parquet", "holds hour=1"),
        ("day=x/a.parquet", "'x' is no int"),
        ("_delta_log/0.json", "Delta Lake"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_what_is_no_such_table_is_left_alone(local, name, words):
    written(local, OLD, **NIGHTLY)
    local.write(f"table/{name}", as_parquet([{"id": ""}]) if ".parquet" in name else "mine")
    before = files_in(local)
    with pytest.raises(OutputExistsError, match=words):
        written(local, NEW, **NIGHTLY)
    assert files_in(local) == before
    assert local.names() == ["in.txt", "table"]


@pytest.mark.parametrize(
    ("old", "new"), [("parquet", "orc"), ("parquet", "json"), ("csv", "jsonl")]
)
def test_a_table_in_another_format_is_left_alone(local, old, new):
    written(local, OLD, old, **NIGHTLY)
    with pytest.raises(OutputExistsError, match="not in the job's format"):
        written(local, [{"id": "", "day": 4}], new, **NIGHTLY)


@pytest.mark.parametrize("name", ["parquet", "orc", "avro"])
def test_the_tables_schema_wins(local, name):
    written(local, [{"n": 1, "x": 0.5, "note": "a", "day": 1}], name, **NIGHTLY)
    rows = written(local, [{"x": 2, "n": 2.0, "day": 2}], name, **NIGHTLY)
    assert repr(rows[1]) == repr({"n": 2, "x": 2.0, "note": None, "day": 2})
    before = files_in(local)
    for column, value in ("n", 2.4), ("new", 1), ("n", True), ("x", 2**53 + 1), ("note", 1):
        with pytest.raises(TaskError, match=f"column '{column}'.*schema="):
            written(local, [{column: value, "day": 1}], name, **NIGHTLY)
    assert files_in(local) == before


def avro_of(*names):
    fields = [{"name": name, "type": ["null", "string"], "default": None} for name in names]
    return Avro({"type": "record", "name": "Record", "fields": fields})


@pytest.mark.parametrize(
    ("name", "declared"),
    [
        ("parquet", Parquet(schema=dict.fromkeys(["new", "id"], "string"))),
        ("avro", avro_of("new", "id")),
        ("csv", Csv(columns=["new", "id", "day"])),
    ],
)
def test_a_declared_column_may_be_added(local, name, declared):
    written(local, OLD[:1], name, **NIGHTLY)
    rows = [{"new": "x", **NEW[0]}]
    with pytest.raises(TaskError, match=r"'new'.*To add a column"):
        written(local, rows, name, **NIGHTLY)
    assert written(local, rows, declared, **NIGHTLY)[1] == rows[0]
    assert len(written(local, [{**rows[0], "day": 3}], name, **NIGHTLY)) == 3


NOON = datetime(2024, 5, 1, 12)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (1, "1"),
        (1, 1.5),
        ("2024-05-01", date(2024, 5, 1)),
        (NOON, NOON.replace(tzinfo=timezone.utc)),
    ],
)
def test_a_partition_column_keeps_the_tables_type(local, old, new):
    written(local, [{"id": "a", "day": old}], **NIGHTLY)
    with pytest.raises(OutputExistsError, match="partition column 'day'"):
        written(local, [{"id": "b", "day": new}], **NIGHTLY)


def test_partition_values_are_cast_or_learnt(local):
    written(local, [{"id": "a", "day": None}], **NIGHTLY)
    written(local, [{"id": "b", "day": 1}], **NIGHTLY)
    rows = written(local, [{"id": "c", "day": 1.0}], **NIGHTLY)
    assert repr(rows) == repr([{"id": "c", "day": 1}, {"id": "a", "day": None}])


@pytest.mark.parametrize(
    ("old", "new"), [("01", "1"), ("2024-05-01 03:00:00.0", "2024-05-01 03:00")]
)
def test_text_that_may_mean_a_partition_of_the_table_is_refused(local, old, new):
    local.write(f"table/day={old.replace(':', '%3A')}/a.parquet", as_parquet([{"id": "a"}]))
    written(local, [{"id": "b", "day": "other"}], **NIGHTLY)
    with pytest.raises(OutputExistsError, match="may mean the same"):
        written(local, [{"id": "c", "day": new}], **NIGHTLY)
    local.fs.mkdir(f"table/day={new.replace(':', '%3A')}")
    assert len(written(local, [{"id": "c", "day": new}], **NIGHTLY)) == 3


def test_equal_numbers_share_a_partition(local):
    written(local, OLD, **NIGHTLY)
    rows = [{"id": "whole", "day": 2}, {"id": "fraction", "day": 2.0}]
    expected = in_order([OLD[0], OLD[2], *({**row, "day": 2} for row in rows)])
    assert repr(written(local, rows, **NIGHTLY)) == repr(expected)


def test_files_that_hold_the_partition_column_too(local):
    options = "format parquet, partition_by day, write_partition_columns true"
    duckdb.sql(f"copy (select 'old' id, 2 as day) to 'table' ({options})")
    written(local, NEW, **NIGHTLY)
    assert list(local.fs.cat("table", "parquet")) == NEW


@pytest.mark.parametrize(
    ("name", "text", "form"),
    [
        ("000000_0", "a\x01b", "json"),
        ("000000_0", "5", "json"),
        ("a.csv", "id;n\na;1", "csv"),
        ("a.csv", "a,1", Csv(header=False, columns=["id", "day"])),
    ],
)
def test_text_in_another_form_is_left_alone(local, name, text, form):
    local.write(f"table/day=2/{name}", text)
    with pytest.raises(OutputExistsError, match="not in the job's format"):
        written(local, NEW, form, **NIGHTLY)


def test_a_column_is_not_added_in_another_letter_case(local):
    written(local, OLD, **NIGHTLY)
    with pytest.raises(OutputExistsError, match="spells the column 'ID' as 'id'"):
        written(local, [{"ID": "a", "day": 1}], Parquet(schema={"ID": "string"}), **NIGHTLY)


def test_links_and_the_users_own_files(local):
    written(local, OLD, **NIGHTLY)
    Path("table/day=4").symlink_to("day=1")
    write_files("table/_skipped", {"notes.txt": "mine"})
    with pytest.raises(OutputExistsError, match="is a link"):
        written(local, [{"id": "new", "day": 4}], **NIGHTLY)
    written(local, NEW, **NIGHTLY)
    assert Path("table/_skipped/notes.txt").exists()


def test_a_move_that_fails_says_how_to_go_on(local, monkeypatch):
    def refuse(*_):
        raise HadoopRunException("permission denied")

    written(local, OLD, **NIGHTLY)
    Path("current").symlink_to("table/day=2")
    with monkeypatch.context() as patch:
        patch.setattr(DiskStore, "move_into", refuse)
        with pytest.raises(HadoopRunException, match=r"denied.*next run finishes"):
            written(local, NEW, **NIGHTLY)
    for read in (
        lambda: list(local.fs.cat("current", "parquet")),
        lambda: local.fs.get("table", "x"),
    ):
        with pytest.raises(HadoopRunException, match="is not whole"):
            read()
    assert written(local, [], **NIGHTLY) == in_order([OLD[0], *NEW])


def test_the_whole_table_is_never_removed_by_default(local):
    class Named(Mapper):
        def map(self, row):
            self.write_to("odd", row)

    whole = from_conf(local, OLD, partition_by="day", resume=True)
    whole.run()
    job = from_conf(local, NEW, **NIGHTLY)
    job.run()
    for call in job.rm_output, lambda: job.output("odd"):
        with pytest.raises(InvalidJobError, match='overwrite="partitions"'):
            call()
    with pytest.raises(InvalidJobError, match="write_to cannot"):
        local.job("{}", mapper=Named, output_path="table", **NIGHTLY)
    for other in whole, local.job(input_jobs=from_conf(local, OLD, partition_by="day")):
        with pytest.raises(OutputExistsError, match="deletes all"):
            other.run()
    assert written(local, NEW[:1], partition_by="day", overwrite=True) == NEW[:1]


def test_compaction(site):
    for number in range(3):
        site.write(f"table/day=1/{number}.parquet", as_parquet([{"n": number}]))
    site.write("table/day=2/0.parquet", as_parquet([{"n": 9}]))
    source = Input("table", "parquet", partitions={"day": int}, where=lambda p: p["day"] == 1)
    formats = {"output": "parquet"}
    output = site.output(input_paths=source, serialization=formats, output_path="table", **NIGHTLY)
    assert sorted(row["n"] for row in output) == [0, 1, 2, 9]
    assert [name for name in files_in(site) if "/part-" not in name] == [
        "_SUCCESS",
        "_table.json",
        "day=2/0.parquet",
    ]


def test_a_compaction_that_would_lose_data_is_refused(local):
    for name in "day=1/a", "day=1/b", "day=2/a":
        local.write(f"table/{name}", as_parquet([{"n": int(name[4]), "other": "x"}]))

    def compact(path, form="parquet", types=None, **arguments):
        source = Input(path, form, partitions=types or {"day": int})
        formats = {"output": "parquet"}
        return local.job(
            input_paths=source, serialization=formats, output_path="table", **NIGHTLY, **arguments
        ).run()

    with pytest.raises(OutputExistsError, match=r"would lose .*day=1/b"):
        compact("table/day=1/a")
    with pytest.raises(InvalidJobError, match=r"without their columns \['other'\]"):
        compact("table", Parquet(["n"]))
    [warning] = compact("table", mapper=lambda row: row if row["n"] == 1 else None).warnings
    assert "no record to ['day=2']" in warning
    with pytest.raises(OutputExistsError, match=r"partitions=\{'day': int\}"):
        compact("table", types=True)


def test_a_type_that_cannot_be_written_again_is_refused(local):
    duckdb.sql(
        "copy (select interval 2 day i, 2 as day) to 'table' (format parquet, partition_by day)"
    )
    with pytest.raises(InvalidJobError, match="'i' is INTERVAL"):
        written(local, [{"i": None, "day": 2}], **NIGHTLY)


def test_resume_keeps_each_day_until_it_is_replaced(local):
    def is_kept(*days):
        name = "".join(map(str, days))
        if not os.path.exists(name):
            write_files(".", {name: as_lines({"id": name, "day": day} for day in days)})
        return (
            local.job(input_paths=name, output_path="table", resume=True, **NIGHTLY).run().resumed
        )

    assert [is_kept(1), is_kept(2, 3), is_kept(1), is_kept(2, 3)] == [False, False, True, True]
    assert [is_kept(3), is_kept(2, 3), is_kept(1), is_kept(3)] == [False, False, True, False]


def test_skipped_records_are_those_of_the_last_run(local):
    for text in "first", "second":
        job = local.job(f"{as_lines(NEW)}{text}", max_errors=1, output_path="table", **NIGHTLY)
        job.run()
        assert [each["record"] for each in job.cat_skipped()] == [text]
        assert list(job.cat_output()) == NEW


def test_a_run_with_no_records_replaces_nothing(local):
    job = from_conf(local, [], **NIGHTLY)
    with pytest.raises(HadoopFileNotFoundError):
        list(job.cat_output())
    written(local, OLD, **NIGHTLY)
    assert job.run().replaced == []
    assert list(job.cat_output()) == OLD


class Waits(Mapper):
    """Waits for the file that conf names, after it has said that it runs."""

    def map(self, row):
        Path(f"{self.conf}-{row['id']}").touch()
        wait_until(Path(self.conf).exists)
        yield row


def run_together(site, rows, meanwhile=lambda: None):
    """Run a job for each row, so that all have begun before any ends. Return which succeeded."""
    go = site.local_folder / f"go-{rows[0]['id']}"
    promises = [
        site.new_manager()
        .create_job(
            input_paths=f"{site.base}/{site.write(row['id'], as_lines([row]))}",
            mapper=Waits,
            conf=str(go),
            serialization={"output": "parquet"},
            output_path=f"{site.base}/table",
            **NIGHTLY,
        )
        .run_async()
        for row in rows
    ]
    wait_until(lambda: len(list(go.parent.glob(f"{go.name}-*"))) == len(rows))
    meanwhile()
    go.touch()
    winners = []
    for row, promise in zip(rows, promises):
        try:
            promise.join()
            winners.append(row)
        except OutputExistsError:
            pass
    return winners


@pytest.fixture(params=["local", "s3"])
def racing(request, monkeypatch):
    """A site on which two runs claim their partitions at the same moment."""
    barrier, write_claim = threading.Barrier(2), Mover._write_claim

    def write_together(mover, moves):
        write_claim(mover, moves)
        barrier.wait(60)

    site = request.getfixturevalue(request.param)
    written(site, OLD, **NIGHTLY)
    monkeypatch.setattr(Mover, "_write_claim", write_together)
    return site


def held_by(site):
    return in_order(from_conf(site, [], **NIGHTLY).cat_output())


def test_two_runs_on_different_days(racing):
    assert run_together(racing, NEW) == NEW
    assert held_by(racing) == in_order([OLD[0], *NEW])


def test_of_two_runs_on_one_day_one_wins(racing):
    [winner] = run_together(racing, [{"id": name, "day": 2} for name in "ab"])
    assert held_by(racing) == in_order([OLD[0], winner, OLD[2]])
    assert [name for name in racing.names() if name.startswith(".")] == []


@pytest.mark.parametrize("store", ["local", "s3"])
def test_two_first_runs_must_agree_on_the_columns(request, store):
    site = request.getfixturevalue(store)
    assert run_together(site, NEW) == NEW
    site.fs.rm("table")
    rows = [{"id": "a", "x": 1, "day": 1}, {"id": "b", "x": 0.5, "day": 2}]
    assert len(run_together(site, rows)) == len(held_by(site)) == 1


def test_a_file_that_comes_during_the_run_is_not_lost(local):
    written(local, OLD, **NIGHTLY)
    late = as_parquet([{"id": "late"}])
    assert run_together(local, NEW, lambda: local.write("table/day=2/late", late)) == NEW[1:]
    assert {"id": "late", "day": 2} in held_by(local)


def test_a_table_that_is_made_anew_during_the_run(local):
    def make_anew():
        written(local, [{"other": 1, "day": 1}], partition_by="day", overwrite=True)

    written(local, OLD, **NIGHTLY)
    assert run_together(local, [{"id": "a", "day": 4}], make_anew) == []


def test_a_partition_that_comes_while_input_jobs_run_is_not_deleted(local):
    written(local, OLD, partition_by="day")
    go = local.local_folder / "go"
    slow = local.job(as_lines(OLD[:1]), mapper=Waits, conf=str(go))
    whole = local.job(input_jobs=slow, output_path="table", partition_by="day", resume=True)
    promise = local.job(input_jobs=whole).run_async()
    wait_until(lambda: list(go.parent.glob("go-*")))
    local.write("new", as_lines(NEW))
    formats = {"output": "parquet"}
    local.job(input_paths="new", serialization=formats, output_path="table", **NIGHTLY).run()
    go.touch()
    with pytest.raises(OutputExistsError, match="deletes all"):
        promise.join()


def test_a_claim_from_a_lost_machine_blocks_nothing(local):
    written(local, OLD, **NIGHTLY)
    moves = {"staging": ".hdpmanager-moves-x", "added": {}, "removed": [], "locked": ["day=2"]}
    write_files("table/_moves", {"0-1-0.claim": json.dumps({"version": 1, **moves})})
    assert written(local, NEW, **NIGHTLY) == in_order([OLD[0], *NEW])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"added": {"day=2/gone": "day=2"}}, "files are gone"),
        ({"removed": ["../in.txt"]}, "outside"),
    ],
)
def test_a_list_that_cannot_be_finished_removes_nothing(local, change, words):
    written(local, OLD, **NIGHTLY)
    moves = {"staging": ".hdpmanager-moves-x", "added": {}, "removed": files_in(local)[2:]}
    text = json.dumps({"version": 1, **moves, "locked": ["day=2"], **change})
    write_files("table/_moves", {"0-1-0.json": text})
    before = files_in(local)
    with pytest.raises(HadoopRunException, match=words):
        written(local, NEW, **NIGHTLY)
    assert files_in(local) == before


@pytest.mark.thorough
@pytest.mark.parametrize("store", ["disk", "s3", pytest.param("hdfs", marks=pytest.mark.hadoop)])
def test_a_kill_at_any_moment(request, local, store):
    written(local, OLD, output_path="ours", **NIGHTLY)
    base, options = base_on(request, store)
    manager = local.new_manager(storage_options=options)
    assert_any_kill_is_safe(manager, "ours", base, NEW, options)
