"""What a job reads and starts, counted. Nothing in the driver may be done for each file."""

import json
import logging
import random
import shlex

import pyarrow
import pytest

from hdpmanager import Csv, Parquet
from tests.cluster.daemons import bytes_served
from tests.cluster_runs.ranges import LARGEST_SPLIT, assert_tasks_read_ranges
from tests.formats.samples import as_parquet
from tests.jobs import RAW, ByShop, Total, Words
from tests.support import ROOT, python, write_files


@pytest.mark.parametrize("form", ["parquet", "raw"])
def test_ten_terabytes_in_a_made_up_listing(form, monkeypatch):
    monkeypatch.delenv("HADOOP_CONF_DIR", raising=False)
    done = python("-m", "tests.cluster_runs.simulation", 50_000, 10, form, cwd=ROOT)
    found = json.loads(done.stdout)
    assert found["bytes_given_out"] == 10**13
    assert 19_000 < found["tasks"] <= (21_000 if form == "parquet" else 50_000)
    assert found["command_bytes"] < 5000
    requests = found["requests"]
    assert requests["list"] + requests["look"] < 2100  # There are 500 folders.
    assert requests["open"] + requests["read"] < 4000
    assert requests["write"] < 10
    assert found["fetched_mib"] < 60
    assert found["peak_mib"] < 300


@pytest.mark.thorough
def test_only_the_wanted_columns_are_served(hadoop, caplog):
    caplog.set_level(logging.INFO, "hdpmanager")
    values = random.Random(1).randbytes(8 * 400_000)
    column = pyarrow.Array.from_buffers(pyarrow.int64(), 400_000, [None, pyarrow.py_buffer(values)])
    table = pyarrow.table({f"c{number}": column for number in range(10)})
    data = as_parquet(table, row_group_size=40_000, use_dictionary=False)
    job = hadoop.job(
        data,
        mapper=lambda row: iter(()),
        serialization={"input": Parquet(["c2", "c7"])},
        properties={LARGEST_SPLIT: len(data) // 10},
    )
    before = bytes_served()
    assert job.run().stats["input_records"] == 400_000
    assert len(data) / 5 < bytes_served() - before < 1.3 * len(data) / 5
    assert len(hadoop.parts(job.get_output_path())) == 10
    assert "tasks started hadoop fs 0 times" in caplog.text


@pytest.mark.thorough
def test_without_hdfs_native_one_task_copies_a_file(without_native, hadoop, caplog):
    assert_tasks_read_ranges(hadoop, "in", caplog, is_direct=False)


@pytest.mark.thorough
def test_a_task_that_cannot_load_hdfs_native_takes_the_shell(hadoop, tmp_path):
    write_files(tmp_path, {"broken/hdfs_native.py": "raise ImportError('another platform')"})
    rows = [{"number": number} for number in range(9)]
    job = hadoop.job(
        data := as_parquet(rows),
        serialization={"input": "parquet"},
        properties={LARGEST_SPLIT: len(data) // 2},
        env={"PYTHONPATH": str(tmp_path / "broken")},
    )
    assert "another platform" in job.run().warnings[0]
    assert sorted(job.cat_output(), key=str) == rows


@pytest.mark.thorough
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("has_native", "most"), [(True, 1), (False, 11)])
def test_the_drivers_jvms(request, make_site, cluster, bare_python, tmp_path, has_native, most):
    """Many files, parts and names take no more JVMs than one of each."""
    home, calls = tmp_path / "counting", tmp_path / "calls"
    script = (
        f'#!/bin/sh\necho "$1" >> {shlex.quote(str(calls))}\nexec {cluster.home}/bin/hadoop "$@"'
    )
    write_files(home, {"bin/hadoop": script})
    (home / "bin/hadoop").chmod(0o755)
    for name in "share", "etc":
        (home / name).symlink_to(cluster.home / name)
    site, counts = make_site(cluster, python=bare_python), []
    if not has_native:
        request.getfixturevalue("without_native")
    for files in 1, 300:
        write_files(".", {f"in{files}/{n}.csv": f"shop,sold\n{n % 20},1\n" for n in range(files)})
        site.fs.put(f"in{files}", f"in{files}")
        calls.write_text("")
        job = site.new_manager(hadoop_home=home).create_job(
            input_paths=f"in{files}",
            output_path=f"out{files}",
            mapper=ByShop,
            serialization={"input": "csv", "output": Csv(columns=["sold"])},
        )
        job.run()
        counts.append(len(calls.read_text().split()))
        assert len(list(site.fs.cat(f"out{files}/shop=*", "csv"))) == files
    assert counts == [most, most]


@pytest.mark.thorough_except("local")
def test_many_samples_are_merged_by_tasks_to_the_same_cuts(site, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "hdpmanager")
    for start in range(3):
        site.write(f"in/{start}", "".join(f"word{n}\n" for n in range(start, 15_000, 3)))
    job = {"input_paths": "in", "mapper": Words, "reducer": Total, "serialization": RAW}
    job.update(sort_keys=True, num_reducers=3)
    site.job(output_path="few", **job).run()
    assert caplog.text.count("running as") == 2
    monkeypatch.setattr("hdpmanager.running.passes._MOST_SAMPLES", 2)
    site.job(output_path="many", **job).run()
    assert caplog.text.count("running as") == 5
    assert site.parts("many") == site.parts("few")
