"""A cluster as companies run it: Kerberos, two NameNodes, HTTPS and the like."""

import os
import re
import secrets
import sys
import threading
import time
from pathlib import Path

import pandas
import pytest

from hdpmanager import HadoopManager, HadoopRunException, JobCancelled, Mapper, TaskError
from tests import cluster as clusters
from tests.cluster.home import jvm_flags
from tests.cluster_runs.ranges import assert_tasks_read_ranges
from tests.jobs import RAW, WORD_COUNT, ByFile, ByShop, Divide, Sleeper, Total
from tests.spark_sessions import environment
from tests.support import cli, python, run, running_tasks, wait_until, warnings_of, write_files

ONCE = {"mapreduce.job.maps": 1, "mapreduce.map.maxattempts": 1}


def needs(kind):
    return pytest.mark.skipif(kind not in clusters.kinds(), reason=f"needs a cluster with {kind}")


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    if not (clusters.available() and clusters.kinds()):
        pytest.skip("needs `python -m tests.cluster --with KINDS run --`")
    with (
        clusters.Cluster(tmp_path_factory.mktemp("company"), clusters.kinds()) as running,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in running.environment.items():
            patch.setenv(name, value)
        yield running


@pytest.fixture
def site(make_site, company, bare_python):
    return make_site(company, python=bare_python)


def test_a_job(site, caplog):
    site.write("in/日本.txt", "1\n0\n2\n")
    options = {"serialization": RAW, "max_errors": 1, "properties": ONCE}
    job = site.job(input_paths="in", output_path="out", mapper=ByFile, reducer=Total, **options)
    result = job.run()
    assert result.report.records == {"map": (3, 2), "reduce": (2, 1)}
    assert result.report.largest_keys or "history server: " in str(result.report)
    assert result.counters == {"ByFile": {"lines": 3, "error lines": 1}}
    assert list(job.cat_output()) == [("日本.txt", 18)]
    assert "日本.txt, line 2, '0': ZeroDivisionError" in caplog.text
    assert site.names("out") == ["_SUCCESS", "_outputs.json", "_skipped", "part-00000"]


@pytest.mark.parametrize("is_uber", [True, pytest.param(False, marks=pytest.mark.thorough)])
def test_a_traceback(site, is_uber):
    properties = {**ONCE, "mapreduce.job.ubertask.enable": is_uber}
    with pytest.raises(TaskError, match=r"(?s)in\.txt, line 2.*12 // number.*ZeroDivisionError"):
        site.job("1\n0\n", mapper=Divide, output_path="out", properties=properties).run()
    assert site.names() == ["in.txt"]


def test_a_missing_interpreter(site):
    flags = [*site.flags, "--python=python9", "-Dmapreduce.job.ubertask.enable=true"]
    assert "interpreter python9 cannot be run" in cli("doctor", *flags, status=1).stdout


@pytest.mark.thorough
def test_an_interpreter_that_is_too_old(site, bare_python, tmp_path):
    old = tmp_path / "python"
    old.write_text(
        f"#!{bare_python}\nimport runpy, sys\nsys.version_info = (3, 8)\n"
        "runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    old.chmod(0o755)
    properties = {**ONCE, "mapreduce.job.ubertask.enable": True}
    job = site.new_manager(python=old).create_job(
        input_paths=site.write("in", "1"), properties=properties
    )
    with pytest.raises(TaskError, match=r"need Python 3\.9"):
        job.run()
    assert site.names() == ["in"]


@pytest.mark.thorough
def test_a_task_that_can_leave_no_report(site):
    class Dies(Mapper):
        def map(self, line):
            os.kill(os.getppid(), 15)

    properties = {**ONCE, "mapreduce.job.ubertask.enable": False}
    with pytest.raises(TaskError) as caught:
        site.job("1", mapper=Dies, properties=properties).run()
    assert re.search(r"container was killed|the history server: \w+", str(caught.value))


def test_ranged_reads(site, caplog):
    assert_tasks_read_ranges(site, "in", caplog)


@pytest.mark.thorough
@needs("kerberos")
def test_ranged_reads_from_a_second_name_service(site, company, caplog):
    with company.second_name_service() as folder:
        assert_tasks_read_ranges(site, folder, caplog)


@needs("s3")
@pytest.mark.timeout(900)
def test_one_task_copies_a_file_from_s3(site, caplog):
    assert_tasks_read_ranges(site, "s3a://bucket/ranges", caplog, is_direct=False)
    site.fs.rm("s3a://bucket/ranges")


@pytest.mark.thorough
def test_parquet_in_and_named_outputs(site):
    pandas.DataFrame({"shop": ["a", "é"], "sold": [1, 2]}).to_parquet("in.parquet")
    site.fs.put("in.parquet", "in.parquet")
    job = site.new_manager(python=sys.executable).create_job(
        input_paths="in.parquet", mapper=ByShop, serialization={"input": "parquet"}
    )
    job.run()
    assert [list(job.cat_output(f"shop={name}")) for name in "aé"] == [[1], [2]]


ON_SPARK = """
    import sys
    from hdpmanager import HadoopManager

    def total(key, amounts):
        yield {"shop": key, "sold": sum(amounts)}

    if __name__ == "__main__":
        with HadoopManager(engine="spark") as manager:
            job = manager.create_job(
                input_paths=f"{sys.argv[1]}/in", output_path=f"{sys.argv[1]}/out", reducer=total,
                serialization={"output": "parquet"}, partition_by="shop", num_reducers=2,
            )
            job.run()
            print(sorted(map(tuple, job.to_spark().collect())))
"""


@pytest.mark.thorough
@pytest.mark.timeout(900)
def test_spark_on_yarn_reads_hdfs_and_writes_a_table_there(site, company):
    jars = Path(pytest.importorskip("pyspark").__file__).parent / "jars"
    flags = " ".join(jvm_flags(company.home, company.kinds))
    settings = {
        f"spark.{each}.extraJavaOptions": flags for each in ("driver", "executor", "yarn.am")
    }
    settings.update({"spark.master": "yarn", "spark.yarn.jars": f"local:{jars}/*"})
    settings.update({"spark.executor.instances": 1, "spark.yarn.populateHadoopClasspath": "false"})
    variables = {**environment(**settings), "HADOOP_CONF_DIR": str(company.home / "etc/hadoop")}
    site.write("in", '"a"\t1\n"é"\t2\n"a"\t3\n')
    write_files(".", {"on_spark.py": ON_SPARK})
    assert python("on_spark.py", site.base, env=variables).stdout == "[(2, 'é'), (4, 'a')]\n"
    assert site.names() == ["in", "out"]
    assert site.names("out") == ["_SUCCESS", "_table.json", "shop=a", "shop=é"]


def test_cancel(site, company, tmp_path_factory, caplog):
    marks = tmp_path_factory.mktemp("marks")
    promise = site.job("1", mapper=Sleeper, conf=str(marks), output_path="out").run_async()
    wait_until(lambda: running_tasks(marks))
    promise.cancel()
    with pytest.raises(JobCancelled):
        promise.join()
    wait_until(lambda: not running_tasks(marks), 30)
    assert "KILLED" in company.application_states().values()
    assert (site.names(), warnings_of(caplog)) == (["in.txt"], [])


@needs("ha")
def test_a_failover_during_a_job(site, company, tmp_path):
    class Waits(Mapper):
        def map(self, line):
            Path(self.conf, "started").touch()
            while not Path(self.conf, "failing over").exists():
                time.sleep(0.1)
            yield line

    job = site.job("1\n2\n", mapper=Waits, conf=str(tmp_path), output_path="out", properties=ONCE)
    promise = job.run_async()
    wait_until((tmp_path / "started").exists)
    failover = threading.Thread(target=company.fail_over)
    failover.start()
    (tmp_path / "failing over").touch()
    waits = []
    while failover.is_alive():
        start = time.monotonic()
        assert site.fs.exists("in.txt")
        waits.append(time.monotonic() - start)
        time.sleep(0.1)
    assert max(waits) > 4  # or no call has met the gap
    promise.join()
    assert list(job.cat_output()) == [1, 2]


def test_doctor(site):
    lines = cli("doctor", *site.flags, "-D", "a.secret=Hadoop").stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 8
    assert "*** 3." in lines[0]


@needs("vendor")
def test_the_sites_umask_and_trash(site, company):
    name = site.write(f"folder/{secrets.token_hex(4)}", "")
    assert [file.permissions for file in site.fs.ls(".", True)] == ["drwxr-x---", "-rw-r-----"]
    site.fs.rm(name)
    assert site.fs.exists(f"~/.Trash/Current{site.base}/{name}")


@needs("kerberos")
@pytest.mark.parametrize("ticket", ["missing", "run out"])
def test_with_no_valid_ticket(company, ticket, tmp_path):
    if ticket == "run out":
        company.kinit(tmp_path / "ticket")
        time.sleep(3)
    options = {"status": 1, "env": {**os.environ, "KRB5CCNAME": str(tmp_path / "ticket")}}
    done = cli("fs", "ls", "--hadoop-home", company.home, "/", **options)
    assert re.fullmatch(r"hdpmanager: .* Get one with kinit\.\n", done.stderr)
    done = cli("doctor", "--hadoop-home", company.home, **options)
    assert re.search(r"FAILED  Ticket: .*kinit", done.stdout)


def test_a_denial_is_one_line(site):
    if "kerberos" not in clusters.kinds():
        pytest.skip("without Kerberos, the tests run as the superuser")
    with pytest.raises(HadoopRunException, match=r"^cannot .*Permission denied: [^\\]{,200}$"):
        site.fs.mkdir("/forbidden")


@needs("s3")
@pytest.mark.timeout(900)  # each call starts a JVM that loads the S3 SDK
def test_an_output_in_s3(company, bare_python, tmp_path):
    (tmp_path / "in").write_text("a b a\n")
    with HadoopManager(company.home, python=bare_python) as manager:
        manager.fs.put(tmp_path / "in", "s3a://bucket/in")
        paths = {"input_paths": "s3a://bucket/in", "output_path": "s3a://bucket/out"}
        for reducers in 2, 1:
            job = manager.create_job(overwrite=True, num_reducers=reducers, **paths, **WORD_COUNT)
            job.run()
        assert list(job.cat_output()) == [("a", 2), ("b", 1)]
    listing = run(company.home / "bin/hadoop", "fs", "-ls", "-R", "-C", "s3a://bucket/").stdout
    names = [line.removeprefix("s3a://bucket/") for line in listing.split()]
    assert sorted(names) == ["in", "out", "out/_SUCCESS", "out/part-00000"]
