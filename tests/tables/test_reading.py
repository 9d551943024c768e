"""Reading partitioned folders."""

import json
from datetime import date, timedelta
from pathlib import Path

import pytest

from hdpmanager import (
    Avro,
    Csv,
    HadoopFileNotFoundError,
    Input,
    InvalidJobError,
    Mapper,
    Orc,
    Parquet,
    RecordError,
    TaskError,
)
from tests.formats.samples import AVRO_SCHEMA, ROWS, as_avro, as_csv, as_json, as_orc, as_parquet
from tests.support import cli, write_files
from tests.tables.rows import in_order

WRITERS = {
    "json": as_json,
    "jsonl": as_json,
    "csv": as_csv,
    "parquet": as_parquet,
    "orc": as_orc,
    "avro": as_avro,
}
PICKLED = {"output": "pickle"}
MAY_FIRST = date(2024, 5, 1)


def test_folders_add_typed_columns_in_every_format(site):
    folders = {"day=2024-05-01/n=01/to=a%2Fb c+é%25": [MAY_FIRST, 1, "a/b c+é%"]}
    folders["day=__HIVE_DEFAULT_PARTITION__/n=/to="] = [None, None, ""]
    files = {f"{name}/{each}/data": WRITERS[name](ROWS[:1]) for name in WRITERS for each in folders}
    for path, data in files.items():
        (site.local_folder / "t" / path).parent.mkdir(parents=True)
        (site.local_folder / "t" / path).write_bytes(data)
    site.fs.put(site.local_folder / "t", "t")
    inputs = [Input(f"t/{name}", name, partitions={"day": date, "n": int}) for name in WRITERS]
    expected = [{**ROWS[0], **dict(zip(["day", "n", "to"], each))} for each in folders.values()]
    output = site.output(input_paths=inputs, serialization=PICKLED)
    assert in_order(output) == in_order(expected * len(WRITERS))


def test_true_gives_text_and_nothing_gives_nothing(local):
    write_files("t", {"n=01/a": '{"x": 1}\n[2]'})
    assert local.output(input_paths=Input("t", partitions=True)) == [{"x": 1, "n": "01"}, [2]]
    assert local.output(input_paths="t") == [{"x": 1}, [2]]


def test_a_records_own_value_gives_way_only_to_a_declared_column(local):
    write_files("id=7/t", {"n=1/a": '{"id": 1, "n": "one"}'})
    assert local.output(input_paths=Input("id=7/t", partitions={"n": int})) == [{"id": 1, "n": 1}]


@pytest.mark.parametrize(
    ("types", "words"),
    [({"n": int}, r"n=x.*'n'.*'x' is no int"), ({"N": str}, r"no folder N=.*\['n'\]")],
)
def test_a_folder_that_does_not_fit_is_refused_before_the_job(local, types, words):
    write_files("t", {"n=x/a": "{}"})
    with pytest.raises(InvalidJobError, match=words):
        local.output(input_paths=Input("t", partitions=types))


@pytest.fixture
def days(local):
    write_files(
        "t",
        {
            f"day=2024-05-0{day}/to={city}/a": json.dumps({"id": f"{day}{city}"})
            for day in (1, 2, 3)
            for city in "xy"
        },
    )
    return local


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        (lambda p: p["day"] > MAY_FIRST, "2x 2y 3x 3y"),
        (lambda p: p["to"] == "y" and p["day"].day != 2, "1y 3y"),
        (lambda p: p.get("to", "y") == "y", "1y 2y 3y"),
        (lambda p: "to" in p and p["day"] == MAY_FIRST, "1x 1y"),
        (lambda p: isinstance(p, dict) and list(p.values()) == [MAY_FIRST, "x"], "1x"),
        (lambda p: '"y"' in json.dumps(p, default=str) and "y'" in str(p), "1y 2y 3y"),
        (lambda p: len(p) == 2, "1x 1y 2x 2y 3x 3y"),
    ],
)
@pytest.mark.parametrize("path", ["t", "t/day=*/to={x,y}", "t/**/a"])
def test_where_chooses_folders(days, path, where, ids):
    source = Input(path, partitions={"day": date}, where=where)
    job = days.job(input_paths=source, mapper=lambda row: row["id"])
    assert job.preview().output == ids.split()


def test_inputs_of_one_table_keep_their_own_mappers(site):
    write_files(site.local_folder / "t", {"n=1/a": "one", "n=2/a": "two", "n=3/a.gz": "no gzip"})
    site.fs.put(site.local_folder / "t", "t")
    inputs = [
        Input("t", "raw", lambda line: line.upper(), where=lambda p: p["n"] == "1"),
        Input("t", "raw", lambda line: line.title(), where=lambda p: p["n"] == "2"),
    ]
    assert sorted(site.output(input_paths=inputs)) == ["ONE", "Two"]


def test_a_link_that_leads_back_is_not_followed(days):
    Path("t/day=2024-05-01/up").symlink_to("..")
    assert len(days.output(input_paths=Input("t", where=lambda p: p["to"] == "x"))) == 3


def test_resume_counts_only_the_chosen_files(days):
    def run():
        source = Input("t", where=lambda p: p["day"] == "2024-05-02")
        return days.job(input_paths=source, output_path="out", resume=True).run()

    assert run().stats["input_records"] == 2
    write_files("t", {"day=2024-05-04/to=x/a": "{}"})
    assert run().resumed
    write_files("t", {"day=2024-05-02/to=z/a": "{}"})
    assert run().stats["input_records"] == 3


def test_a_side_input_has_partitions_too(days):
    class Sides(Mapper):
        def map(self, _):
            yield from self.side_input("t")

    side = Input("t", partitions=True, where=lambda p: p["day"] > "2024-05-02" and p["to"] == "x")
    job = days.job("0", mapper=Sides, side_inputs={"t": side})
    job.run()
    expected = [{"id": "3x", "day": "2024-05-03", "to": "x"}]
    assert list(job.cat_output()) == job.preview().output == expected


def test_mistakes_in_where_show_the_values(days):
    with pytest.raises(HadoopFileNotFoundError, match=r"rejected all.*'day': '2024-05-0"):
        days.output(input_paths=Input("t", where=lambda p: p["day"] == MAY_FIRST))
    with pytest.raises(InvalidJobError, match=r"where raised KeyError: 'Day' for .*to=x"):
        days.output(input_paths=Input("t", where=lambda p: p["Day"]))
    with pytest.raises(InvalidJobError, match="must be a function"):
        Input("t", where="day > 1")


def test_choosing_a_week_takes_few_requests(s3, s3_server):
    bucket = s3.base.removeprefix("s3://")
    for number in range(400):
        s3_server.request("PUT", f"{bucket}/t/day={MAY_FIRST + timedelta(number)}/a", b"{}")
    source = Input(
        f"{s3.base}/t", partitions={"day": date}, where=lambda p: p["day"] < date(2024, 5, 8)
    )
    s3_server.requests.clear()
    job = s3.manager.create_job(input_paths=source, serialization=PICKLED)
    assert job.run().stats["input_records"] == 7
    assert len(s3_server.requests) < 50


def test_export_refuses_them_by_name(local):
    for setting in {"partitions": True}, {"where": bool}:
        with pytest.raises(InvalidJobError, match=f"{next(iter(setting))}.* needs the driver"):
            local.job(input_paths=Input("t", **setting), output_path="out").export("e")


def test_on_the_command_line(days):
    write_files(".", {"days.py": "def last(p): return p['day'].day == 3 and p['to'] == 'x'"})
    flags = "--partitions", "day=date,to", "--where", "days.py:last"
    done = cli("run", "t", *flags, "--serialization", "output=jsonl")
    assert done.stdout == '{"id":"3x","day":"2024-05-03","to":"x"}\n'


NEW_FIELD = {"name": "new", "type": "string"}
NEWER_SCHEMA = {**AVRO_SCHEMA, "fields": [*AVRO_SCHEMA["fields"], NEW_FIELD]}
NAMING_NEW = {
    "csv": Csv(columns=["id", "text", "new"]),
    "parquet": Parquet(schema=dict.fromkeys(["id", "text", "new"], "string")),
    "orc": Orc(["id", "text", "new"]),
    "avro": Avro(NEWER_SCHEMA),
}


def write_rows(site, path, name, rows):
    if name == "avro":
        fields = [{"name": column, "type": "string"} for column in rows[0]]
        return site.write(path, as_avro(rows, schema={**AVRO_SCHEMA, "fields": fields}))
    return site.write(path, WRITERS[name](rows))


@pytest.mark.parametrize("name", NAMING_NEW)
@pytest.mark.thorough_except("parquet")
def test_an_older_file_may_lack_a_newer_column(site, name):
    paths = [
        write_rows(site, "t/1", name, ROWS[:1]),
        write_rows(site, "t/2", name, [{**ROWS[1], "new": "yes"}]),
    ]
    expected = [{**ROWS[0], "new": None}, {**ROWS[1], "new": "yes"}]
    assert list(site.fs.cat("t", NAMING_NEW[name])) == expected
    output = site.output(input_paths=paths, serialization={"input": NAMING_NEW[name]})
    assert in_order(output) == expected


@pytest.mark.parametrize("name", NAMING_NEW)
@pytest.mark.parametrize(
    "files",
    [
        [ROWS[0], ROWS[1]],
        [{**ROWS[0], "new": "a"}, {**ROWS[1], "NEW": "b"}],
        [{**ROWS[0], "new": "a"}, {"other": "b"}],
    ],
    ids=["in no file", "in another case", "none of the columns"],
)
def test_other_missing_columns_are_errors(local, name, files):
    for number, row in enumerate(files):
        write_rows(local, f"t/{number}", name, [row])
    with pytest.raises(RecordError, match=r"new|'id'"):
        list(local.fs.cat("t", NAMING_NEW[name]))
    with pytest.raises(TaskError, match=r"new|'id'"):
        local.output(input_paths="t", serialization={"input": NAMING_NEW[name]})


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        (["data/day=1/a.parquet", "metadata/v1.metadata.json"], "Iceberg"),
        (["day=1/a.parquet", ".hoodie/hoodie.properties"], "Hudi"),
        (["day=1/delta_0000002_0000002_0000/bucket_00000"], "transactional"),
        (["day=1/base_0000005_v0000123/bucket_00000"], "transactional"),
    ],
)
def test_tables_that_keep_removed_files_are_refused_by_name(local, files, kind):
    for name in files:
        local.write(f"t/{name}", as_parquet(ROWS))
    for source in "t", f"t/{files[0].rpartition('/')[0]}", Input("t", where=bool):
        with pytest.raises(InvalidJobError, match=kind):
            local.output(input_paths=source, serialization={"input": "parquet"})
