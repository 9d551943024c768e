"""What only the Spark engine has. The common suite runs on it through the `site` fixture."""

import os
import sys
from datetime import date
from pathlib import Path

import pytest

from hdpmanager import (
    HadoopManager,
    HadoopRunException,
    InvalidJobError,
    JobCancelled,
    Mapper,
    Parquet,
    TaskError,
)
from hdpmanager.engines.spark.routing import slots_for
from tests.jobs import RAW, WORD_COUNT, Sleeper
from tests.support import python, running_tasks, wait_until


def test_importing_the_library_does_not_import_spark():
    code = "import sys; from hdpmanager import *; HadoopManager(); print('pyspark' in sys.modules)"
    assert python("-c", code).stdout == "False\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "local", "spark": object()}, "engine is 'local'"),
        ({"engine": "spark", "storage_options": {"key": "a"}}, "storage_options is for the local"),
        ({"engine": "spark", "hadoop_home": "/opt"}, "hadoop_home is for Hadoop's engine"),
    ],
)
def test_another_engines_options_are_refused(options, message):
    with pytest.raises(InvalidJobError, match=message):
        HadoopManager(**options)


def test_each_reducer_has_a_partition_of_its_own(session):
    slots = session.createDataFrame([(each,) for each in slots_for(50)], "slot int")
    found = slots.selectExpr("pmod(hash(slot), 50)").collect()
    assert [row[0] for row in found] == list(range(50))


def test_the_session_stays_the_users(spark, session):
    settings = session.sql("set").collect()
    with HadoopManager(engine="spark") as manager:
        job = manager.create_job(input_paths=spark.write("in", "a b a"), **WORD_COUNT)
        assert job.run().job_id.startswith("job_spark")
        assert list(job.cat_output()) == [("a", 2), ("b", 1)]
        with pytest.raises(InvalidJobError, match="the Spark engine cannot honour"):
            manager.create_job(input_paths="in", streaming_args=["-outputformat", "Mine"])
    assert session.sql("set").collect() == settings


def test_a_cancel_ends_the_tasks_and_removes_their_folders(spark, tmp_path_factory):
    class Tells(Sleeper):
        def setup(self):
            Path(self.conf).with_suffix(".cwd").write_text(os.getcwd())

    marks = tmp_path_factory.mktemp("marks")
    promise = spark.job("1", mapper=Tells, conf=str(marks), output_path="out").run_async()
    wait_until(lambda: running_tasks(marks))
    folder = Path(marks.with_suffix(".cwd").read_text().partition("/task-")[0])
    assert (folder / "egg").exists()
    promise.cancel()
    with pytest.raises(JobCancelled):
        promise.join()
    wait_until(lambda: not running_tasks(marks) and not folder.exists(), 30)
    assert spark.names() == ["in.txt"]


def test_a_failed_attempt_leaves_no_trace_and_a_bug_runs_once(spark, tmp_path):
    class Flaky(Mapper):
        def map(self, line):
            self.count("lines")
            self.write_to("seen", line)
            with open(self.conf, "a+") as calls:
                print(line, file=calls)
                if calls.tell() < 4:
                    raise ConnectionError("not yet")
            yield line, 1

    arguments = {"mapper": Flaky, "conf": str(tmp_path / "calls"), "output_path": "out"}
    with pytest.raises(TaskError, match=r"(?s)not yet.*in\.txt, line 1.*in map"):
        spark.job("7", reducer=sum, **arguments).run()
    assert (tmp_path / "calls").read_text() == "7\n"
    assert spark.names() == ["in.txt"]
    (tmp_path / "calls").unlink()
    job = spark.job("7", reducer=sum, retries=1, **arguments)
    result = job.run()
    assert (list(job.cat_output()), list(job.cat_output("seen"))) == ([(7, 1)], [7])
    assert result.counters == {"Flaky": {"lines": 1}}
    assert "is run again" in result.warnings[0]
    assert spark.names() == ["in.txt", "out"]


@pytest.mark.thorough
def test_an_input_that_executors_cannot_reach(spark):
    """/proc/self/cwd names another folder in each process, as a local path does on each node."""
    spark.write("in", "1")
    with pytest.raises(TaskError, match=r"(?s)cannot reach the input.*all executors share"):
        spark.job(input_paths="/proc/self/cwd/in", output_path="out").run()


@pytest.mark.thorough
def test_an_output_that_executors_cannot_reach(spark, monkeypatch):
    monkeypatch.setattr("hdpmanager.fs.disk.DiskStore.resolve_links", lambda _, path: path)
    with pytest.raises(HadoopRunException, match=r"^an executor cannot reach .*tmp_dir"):
        spark.job("1", output_path="/proc/self/cwd/out").run()
    assert spark.names() == ["in.txt"]


@pytest.mark.thorough
def test_shipped_files_and_libraries_reach_another_python(spark, bare_python):
    def mapper(line):
        yield {"python": sys.executable, "text": Path("words").read_text() + line}

    job = spark.new_manager(python=bare_python).create_job(
        input_paths=spark.write("in", "b"),
        files=spark.write("words", "a"),
        mapper=mapper,
        serialization={**RAW, "output": "avro"},
    )
    job.run()
    assert list(job.cat_output()) == [{"python": str(bare_python), "text": "ab"}]


def test_a_dataframe_goes_through_a_job_and_back(spark, session):
    rows = [(1, "007", date(2024, 5, 1)), (2, "7", date(2024, 5, 2)), (3, None, None)]
    frame = session.createDataFrame(rows, "id int, code string, day date")
    job = spark.job(
        input_paths=spark.manager.input_from(frame),
        serialization={"output": "parquet"},
        partition_by=["code", "day"],
        output_path="out [1]",
    )
    job.run()
    back = job.to_spark()
    assert (back.dtypes, sorted(back.collect())) == (frame.dtypes, rows)


def test_what_needs_spark_is_refused_elsewhere(local, spark, session):
    with pytest.raises(InvalidJobError, match="only on the Spark engine"):
        local.manager.input_from(session.range(1))
    with pytest.raises(InvalidJobError, match="needs the Spark engine"):
        local.job("1").to_spark()
    with pytest.raises(InvalidJobError, match="typed columns"):
        spark.job("1").to_spark()


@pytest.mark.thorough
def test_a_column_that_a_later_partition_has_gained_comes_to_spark(spark):
    for day, schema in enumerate([{"a": "int64"}, {"a": "int64", "b": "int64"}]):
        job = spark.job(
            input_paths=spark.manager.input_from([dict.fromkeys([*schema, "day"], day)]),
            serialization={"output": Parquet(schema={**schema, "day": "int64"})},
            partition_by="day",
            overwrite="partitions",
            output_path="table",
        )
        job.run()
    assert sorted(job.to_spark().collect()) == [(0, None, 0), (1, 1, 1)]


@pytest.mark.thorough
@pytest.mark.parametrize("mapper", [None, lambda row: row])
def test_a_timestamp_stays_the_same_instant(spark, session, mapper):
    instant = "timestamp'2024-01-01 03:00:00+09:00'"
    frame = session.sql(
        f"select {instant} a, array({instant}) b, named_struct('c', {instant}) c, "
        "timestamp_ntz'2024-01-01 03:00:00' d"
    )
    given = spark.manager.input_from(frame, mapper=mapper)
    job = spark.job(input_paths=given, serialization={"output": "parquet"})
    job.run()
    assert (job.to_spark().dtypes, job.to_spark().collect()) == (frame.dtypes, frame.collect())
