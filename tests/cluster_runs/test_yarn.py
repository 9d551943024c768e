"""Jobs on YARN, with HDFS."""

import logging
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from hdpmanager import JobCancelled, Mapper, Reducer, TaskError
from tests.jobs import RAW, WORD_COUNT, Divide, FailingReducer, Sleeper, Subtotal, Words
from tests.support import EXAMPLES, running_tasks, wait_until, write_files

# Fewer containers, for speed.
QUICK = {"mapreduce.job.maps": 1, "mapreduce.map.maxattempts": 1, "mapreduce.reduce.maxattempts": 1}


def test_word_count_with_a_combiner_and_three_reducers(yarn, local, caplog):
    text = (EXAMPLES / "data/mill.txt").read_text("utf-8")
    options = {"combiner": Subtotal, "num_reducers": 3, "output_path": "out", **WORD_COUNT}
    local.job(text, **options).run()
    with caplog.at_level(logging.INFO):
        result = yarn.job(text, **options).run()
    assert dict(yarn.fs.cat("out", "json")) == Counter(text.split())
    assert yarn.parts("out") == local.parts("out")
    assert result.counters["Subtotal"]["calls"] > 0
    assert sum(result.report.reducer_shares) == pytest.approx(1)
    assert len(result.report.largest_keys) == 10
    assert re.fullmatch(r"job_\d+_\d+", result.job_id)
    assert re.search(r"track it at http://.*application_", caplog.text)


@pytest.mark.thorough
def test_the_join(yarn):
    yarn.fs.put(EXAMPLES / "data/shop", "店, [1]")
    mappers = {
        rf"店, \[1\]/{name.lower()}.csv": f"{EXAMPLES}/join_by_mapper.py:{name}"
        for name in ("Locations", "Sales")
    }
    reducer = f"{EXAMPLES}/join_by_mapper.py:SalesWithPlace"
    output = yarn.output(mapper=mappers, reducer=reducer, sort_values=True, serialization=RAW)
    assert output[:3] == [
        ("ana", "Ljubljana", "rice", 10),
        ("ana", "Ljubljana", "tea", 4),
        ("bo", "Malmö", "rice", 12),
    ]
    assert len(output) == 6


@pytest.mark.thorough
def test_a_chain_that_ends_with_a_map_only_job(yarn):
    counts = yarn.job("b a\nb\n", properties=QUICK, **WORD_COUNT)
    job = yarn.job(input_jobs=[counts], serialization={"output": "raw"}, properties=QUICK)
    assert job.run().stats == {"input_records": 2, "output_records": 2}
    assert list(job.cat_output()) == [("a", "1"), ("b", "2")]


def test_requires_on_a_bare_python_of_another_version(yarn, other_python):
    code = "from dateutil.parser import parse\ndef f(k, text, w): w.emit(parse(text).year, 1)"
    write_files(".", {"years.py": code})
    job = yarn.new_manager(python=other_python).create_job(
        input_paths=yarn.write("in", "2 May 2026"),
        mapper="years.f",
        num_reducers=1,
        job_env={"requires": ["python-dateutil"]},
        properties=QUICK,
    )
    job.run()
    assert list(job.cat_output()) == [("2026", "1")]


def assert_fails_as_locally(yarn, local, data, properties=QUICK, **arguments):
    errors = []
    for site in local, yarn:
        with pytest.raises(TaskError) as caught:
            site.job(data, output_path="out", properties=properties, **arguments).run()
        errors.append((str(caught.value).replace(site.base, ""), caught.value.phase))
    assert errors[0] == errors[1]
    assert yarn.names() == ["in.txt"]


def test_a_failing_mapper_in_the_second_split(yarn, local):
    properties = {"mapreduce.map.maxattempts": 2}
    assert_fails_as_locally(yarn, local, "1\n" * 50 + "0\n", properties, mapper=Divide)


@pytest.mark.thorough
def test_a_failing_reducer(yarn, local):
    options = {"mapper": Words, "reducer": FailingReducer, "serialization": RAW}
    assert_fails_as_locally(yarn, local, "tea", **options)


@pytest.mark.thorough
def test_a_failure_with_log_aggregation(yarn, local, cluster):
    with cluster.log_aggregation():
        assert_fails_as_locally(yarn, local, "0\n", mapper=Divide)


@pytest.mark.thorough
def test_a_missing_interpreter(yarn):
    manager = yarn.new_manager(python="python9")
    with pytest.raises(TaskError, match="interpreter python9 cannot be run"):
        manager.create_job(input_paths=yarn.write("in", "1"), properties=QUICK).run()


@pytest.mark.thorough
def test_a_failed_import(yarn):
    class Imports(Mapper):
        def map(self, line):
            import pytest  # noqa: F401 (the driver has it, but the nodes do not)

    with pytest.raises(TaskError, match="pytest is not in the job's egg"):
        yarn.job("1", mapper=Imports, properties=QUICK).run()


@pytest.mark.thorough
def test_a_killed_container(yarn):
    class Dies(Mapper):
        def map(self, line):
            os.killpg(0, signal.SIGKILL)  # the container's own group

    with pytest.raises(TaskError, match="container was killed"):
        yarn.job("1", mapper=Dies, properties=QUICK).run()


@pytest.mark.thorough
def test_a_stuck_task_times_out_but_a_slow_one_does_not(yarn):
    class Slow(Mapper):
        def map(self, seconds):
            time.sleep(seconds)
            if seconds:
                return None
            Path(self.conf).touch()
            return time.sleep(600)

    timing = {"timeout": 15_000, "timeout.check-interval-ms": 500, "progress-report.interval": 200}
    properties = {**QUICK, **{f"mapreduce.task.{name}": value for name, value in timing.items()}}
    mark = yarn.local_folder / "mark"
    with pytest.raises(TaskError, match="timed out"):
        yarn.job("0.5\n" * 40 + "0\n", mapper=Slow, conf=str(mark), properties=properties).run()
    assert mark.exists()


@pytest.mark.thorough
def test_a_retried_attempt_and_a_skipped_record_count_once(yarn, caplog):
    class FailsOnce(Mapper):
        def map(self, number):
            self.count("seen")
            yield "sum", 12 // number

        def teardown(self):
            if os.environ["mapreduce_task_attempt_id"].endswith("_0"):
                raise OSError("a passing fault")

    class Sum(Reducer):
        def reduce(self, key, values):
            yield sum(values)

    properties = {"mapreduce.job.maps": 1}
    job = yarn.job("1\n0\n2\n", mapper=FailsOnce, reducer=Sum, max_errors=1, properties=properties)
    promise = job.run_async()
    assert promise.join().counters == {"FailsOnce": {"seen": 3, "error lines": 1}}
    assert list(job.cat_output()) == [18]
    assert any("Status : FAILED" in line for line in promise.yield_stdout())
    assert "in.txt, line 2, '0': ZeroDivisionError" in caplog.text


def test_tasks_write_files_as_the_jobs_own_user(yarn, monkeypatch):
    monkeypatch.setenv("HADOOP_USER_NAME", "alice")
    manager = yarn.new_manager()
    manager.fs.put(EXAMPLES / "data/events.jsonl", "/tmp/alice/in")
    job = manager.create_job(
        input_paths="/tmp/alice/in", mapper=Divide, max_errors=9, properties=QUICK
    )
    job.run()
    files = list(manager.fs.ls(job.get_output_path(), recursive=True))
    assert {(file.user, "_skipped" in file.path) for file in files} == {
        ("alice", True),
        ("alice", False),
    }


@pytest.mark.thorough
def test_a_slow_reducer_hands_in_its_keys(yarn, caplog):
    class Slow(Reducer):
        def reduce(self, key, values):
            time.sleep(61)
            yield key

    job = yarn.job(
        "a " * 10_000, **{**WORD_COUNT, "reducer": Slow}, num_reducers=2, properties=QUICK
    )
    job.run()
    assert "the key 'a' has 100% of all values" in caplog.text
    assert yarn.names(job.get_output_path()) == ["_SUCCESS", "part-00000", "part-00001"]


@pytest.mark.thorough
def test_a_resource_manager_that_does_not_answer_is_named(yarn, caplog):
    manager = yarn.new_manager(hadoop_job_tracker="localhost:9")  # nothing listens in the namespace
    promise = manager.create_job(input_paths=yarn.write("in", "1")).run_async()
    wait_until(lambda: "cannot reach localhost" in caplog.text)
    assert not promise.done()  # it has not fallen back on the local runner


def assert_killed(cluster, log, marks):
    application = re.search(r"application_\d+_\d+", log)[0]
    wait_until(lambda: cluster.final_status(application) == "KILLED", 30)
    wait_until(lambda: not running_tasks(marks), 30)


def test_cancel(yarn, cluster, tmp_path_factory):
    marks = tmp_path_factory.mktemp("marks")
    manager = yarn.new_manager(hadoop_job_tracker=cluster.resource_manager)
    options = {"mapper": Sleeper, "conf": str(marks), "output_path": "out"}
    promise = manager.create_job(input_paths=yarn.write("in", "1"), **options).run_async()
    wait_until(lambda: running_tasks(marks))
    promise.cancel()
    with pytest.raises(JobCancelled):
        promise.join()
    assert_killed(cluster, "\n".join(promise.yield_stdout()), marks)
    assert yarn.names() == ["in"]


def test_ctrl_c_as_soon_as_the_job_is_submitted(yarn, cluster, tmp_path_factory):
    command = [sys.executable, "-m", "hdpmanager", "stream", *yarn.flags, "--log-level=debug"]
    command += ["-input", yarn.write("in", "1"), "-output", "out", "-mapper", "sleep 600"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        line = next(line for line in driver.stderr if "Submitted application" in line)
        driver.send_signal(signal.SIGINT)
        driver.communicate()
    assert driver.returncode == 130
    assert_killed(cluster, line, tmp_path_factory.mktemp("marks"))
