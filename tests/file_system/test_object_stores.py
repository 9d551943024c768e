"""Jobs on the local engine over S3. Its files pass the contract in test_contract.py."""

import logging
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from hdpmanager import (
    HadoopManager,
    HadoopRunException,
    Input,
    InvalidJobError,
    Mapper,
    OutputExistsError,
    TaskError,
)
from tests.jobs import WORD_COUNT, ById, Rows
from tests.s3_server import KEY, SECRET
from tests.support import cli, python, wait_until, write_files


def key_of(site, name):
    return f"{site.base.removeprefix('s3://')}/{name}"


def test_tasks_read_their_own_ranges(s3, s3_server, make_site):
    text = "".join(f"w{number % 7} {'x' * 90}\n" for number in range(40_000))
    s3.write("in.txt", text)
    s3_server.reset()
    manager = s3.new_manager(split_mb=1)
    paths = {"input_paths": f"{s3.base}/in.txt", "output_path": f"{s3.base}/out"}
    job = manager.create_job(num_reducers=2, **paths, **WORD_COUNT)
    job.run()
    ranges = [span for _, path, span in s3_server.requests if path.endswith("in.txt") and span]
    fetched = sum(int(b) - int(a) for a, b in (span[6:].split("-") for span in ranges))
    assert len(text) <= fetched < 2.5 * len(text)
    local = make_site()
    local.job(text, num_reducers=2, output_path="out", **WORD_COUNT).run()
    assert s3.parts("out") == local.parts("out")
    assert s3.names() == ["in.txt", "out"]


class Priced(Mapper):
    def setup(self):
        self.prices = dict(self.side_input("prices"))

    def map(self, row):
        self.write_to(f"id={row['id']}", row)
        yield {"id": row["id"], "price": self.prices[row["id"]]}


def test_tables_side_inputs_named_outputs_chains_and_resume(s3):
    s3.write("in.csv", "id,note\r\n" + '1,"a\r\nb"\r\n2,c\r\n' * 200)
    s3.write("prices", '"1"\t5\n"2"\t7\n')

    def run():
        manager = s3.new_manager(split_mb=0.002, tmp_dir=f"{s3.base}/tmp")
        formats = {"input": "csv", "output": "parquet"}
        rows = manager.create_job(
            input_paths=s3.base.replace("s3:", "s3a:") + "/in.csv", output_path=f"{s3.base}/rows",
            mapper=ById, reducer=Rows, serialization=formats, resume=True,
        )  # fmt: skip
        job = manager.create_job(
            input_jobs=rows, mapper=Priced, output_path=f"{s3.base}/out", resume=True,
            side_inputs={"prices": Input(f"{s3.base}/prices", serializer="json")},
        )  # fmt: skip
        return job, job.run().resumed

    job, resumed = run()
    assert not resumed
    assert sum(row["price"] for row in job.cat_output()) == 200 * 12
    assert list(job.cat_output("id=1")) == [{"id": "1", "note": "a\r\nb"}] * 200
    assert run()[1]


def test_a_listing_of_over_a_thousand_keys(s3, s3_server):
    s3_server.request("PUT", key_of(s3, "in/"), b"")  # as Hadoop marks a folder
    for number in range(1010):
        s3_server.request("PUT", key_of(s3, f"in/{number}"), b"a\n")
    assert len(s3.names("in")) == 1010
    assert s3.output(input_paths="in/{9,10}??", **WORD_COUNT) == [("a", 110)]


def test_a_failed_request_is_retried(s3, s3_server):
    failed = set()

    def fail_once(method, path, span):
        if span or (method == "PUT" and "part-" in path):
            return 500 if path not in failed and not failed.add(path) else None
        return None

    s3.write("in", "a a\n")
    s3_server.hook = fail_once
    assert s3.output(input_paths="in", output_path="out", **WORD_COUNT) == [("a", 2)]
    assert len(failed) == 3


@pytest.mark.parametrize("new", [b"b b\n", b"b\n", b"a a\nb\n"])
def test_an_object_that_is_replaced_during_the_job(s3, s3_server, new):
    s3.write("in", "a a\n")

    def replace(method, path, span):
        if span:
            s3_server.request("PUT", key_of(s3, "in"), new)

    s3_server.hook = replace
    with pytest.raises(TaskError, match="/in was replaced"):
        s3.job(input_paths="in", output_path="out", **WORD_COUNT).run()
    assert s3.names() == ["in"]


def test_the_marker_brackets_publishing_and_success_comes_last(s3, s3_server):
    s3.job("a", output_path="out", **WORD_COUNT).run()
    job = s3.job("b c", output_path="out", overwrite=True, num_reducers=2, **WORD_COUNT)
    s3_server.reset()
    job.run()
    changes = [
        f"{method} {path.partition('/out/')[2].partition('/')[0][:11]}"
        for method, path, _ in s3_server.requests
        if "/out/" in path and method in ("PUT", "DELETE")
    ]
    assert changes[:3] == ["PUT _PUBLISHING", "DELETE _SUCCESS", "DELETE part-00000"]
    assert changes[-2:] == ["PUT _SUCCESS", "DELETE _PUBLISHING"]
    assert sorted(job.cat_output()) == [("b", 1), ("c", 1)]


def assert_refused_by_readers(s3):
    calls = [lambda: list(s3.fs.cat("out")), lambda: list(s3.fs.cat("out/part-*"))]
    calls += [lambda: s3.fs.get("out", "copy"), s3.job(input_paths="out/part-00000").run]
    for call in calls:
        with pytest.raises(HadoopRunException, match="/out is not whole"):
            call()


def test_publishing_that_fails_halfway(s3, s3_server):
    options = {"output_path": "out", "num_reducers": 2, **WORD_COUNT}
    job = s3.job("a b", **options)
    s3_server.hook = lambda method, path, _: 403 * (method == "PUT" and "/out/_SUCCESS" in path)
    with pytest.raises(HadoopRunException, match="AccessDenied"):
        job.run()
    s3_server.reset()
    assert_refused_by_readers(s3)
    with pytest.raises(OutputExistsError, match="half published"):
        job.run()
    assert sorted(s3.output("c", overwrite=True, **options)) == [("c", 1)]
    assert s3.names() == ["in.txt", "out"]


def test_a_rival_that_is_publishing_and_then_killed(s3, s3_server):
    reached, released = threading.Event(), threading.Event()

    def hold(method, path, _):
        if method == "PUT" and path.endswith("/out/_SUCCESS"):
            reached.set()
            return 403 * released.wait(60)
        return None

    s3.write("in", "1\n")
    s3_server.hook = hold
    command = [sys.executable, "-m", "hdpmanager", "run", f"{s3.base}/in", "-o", f"{s3.base}/out"]
    job = s3.job("2\n", output_path="out", overwrite=True)
    with subprocess.Popen(command, env=environment_for(s3_server)) as rival:
        try:
            wait_until(reached.is_set)
            assert_refused_by_readers(s3)
            with pytest.raises(OutputExistsError, match="being published by another run"):
                job.run()
        finally:
            rival.send_signal(signal.SIGKILL)
    s3_server.reset()
    released.set()
    job.run()
    assert list(job.cat_output()) == [2]
    assert s3.names() == ["in", "in.txt", "out"]


def environment_for(server):
    variables = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET}
    return {**os.environ, **variables, "AWS_ENDPOINT_URL": server.endpoint}


def test_the_command_line_takes_credentials_from_the_environment(s3, s3_server):
    s3.write("in", "é\n")
    assert cli("fs", "cat", f"{s3.base}/in", env=environment_for(s3_server)).stdout == "é\n"


def test_credentials_reach_no_log_egg_or_export(s3, s3_server, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "hdpmanager")
    (tmp_path / "kept").mkdir()
    manager = s3.new_manager(tmp_dir=tmp_path / "kept", keep_temp=True)
    write_files(".", {"same.py": "def f(offset, text, writer): writer.emit(text, 1)"})
    paths = {"input_paths": f"{s3.base}/{s3.write('in', '1')}", "output_path": f"{s3.base}/out"}
    job = manager.create_job(mapper="same.py:f", **paths)
    job.run()
    job.export(tmp_path / "kept/export")
    s3_server.hook = lambda *_: 403
    with pytest.raises(HadoopRunException, match="credentials") as caught:
        manager.fs.exists(s3.base)
    assert not isinstance(caught.value, FileNotFoundError)
    files = [path for path in Path(tmp_path, "kept").rglob("*") if path.is_file()]
    assert len(files) > 100
    assert not [path for path in files if SECRET.encode() in path.read_bytes()]
    assert SECRET not in caplog.text + str(caught.value)


def test_what_is_refused(s3, local, monkeypatch):
    with pytest.raises(InvalidJobError, match="refusing"):
        s3.fs.rm(s3.base.removesuffix("/work"))
    with pytest.raises(InvalidJobError, match=r"^a URL must not hold a secret key, [a-z ]+$"):
        local.job(input_paths=f"s3a://{KEY}:with/{SECRET}@bucket/in")
    with pytest.raises(InvalidJobError, match=r"must be a dict, not a str$"):
        HadoopManager(storage_options=SECRET)
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    with pytest.raises(InvalidJobError, match=r"hdpmanager\[gcs\]"):
        local.job(input_paths="gs://bucket/in")


def test_an_mv_that_is_stopped_loses_nothing(s3, s3_server):
    for name in "abc":
        s3.write(f"from/{name}", name)
    s3_server.hook = lambda method, path, _: 403 * (method == "DELETE" and path.endswith("/b"))
    with pytest.raises(HadoopRunException, match="AccessDenied"):
        s3.fs.mv("from", "to")
    s3_server.reset()
    for call in lambda: list(s3.fs.cat("from")), lambda: s3.fs.mv("from", "to", overwrite=True):
        with pytest.raises(HadoopRunException, match="/from is not whole"):
            call()
    assert s3.names("to") == ["_PUBLISHING", "a", "b", "c"]
    with pytest.raises(HadoopRunException, match="/from is not whole"):
        s3.fs.mv("from", s3.write("file", "kept"), overwrite=True)
    assert list(s3.fs.cat("file")) == ["kept"]


def test_mv_leaves_what_arrives_meanwhile(s3, s3_server):
    def arrive(method, path, _):
        if method == "PUT" and path.endswith("/to/a"):
            s3_server.request("PUT", key_of(s3, "from/late"), b"1")

    s3.write("from/a", "1")
    s3_server.hook = arrive
    s3.fs.mv("from", "to")
    assert (s3.names("from"), s3.names("to")) == (["late"], ["a"])


def test_get_never_mixes_two_versions(s3, s3_server):
    def replace(method, path, span):
        if span and not span.startswith("bytes=0-"):
            s3_server.request("PUT", key_of(s3, "a"), b"n" * 400_000)

    s3.write("a", b"o" * 300_000)
    s3_server.hook = replace
    with pytest.raises(HadoopRunException, match="replaced while it was read"):
        s3.fs.get("a", "copy")
    assert not Path("copy").exists()


def test_keys_that_are_no_tree(s3, s3_server):
    for name, data in {"in": b"", "in/a": b"1", "odd/a": b"1", "odd//b": b"2"}.items():
        s3_server.request("PUT", key_of(s3, name), data)
    assert list(s3.fs.cat("in")) == list(s3.fs.cat("i?")) == ["1"]
    with pytest.raises(HadoopRunException, match="two slashes"):
        list(s3.fs.cat("odd"))


def test_a_version_in_a_path_is_never_taken_for_the_current_object(s3, s3_server):
    s3.write("in/a", "current")
    for call in s3.fs.exists, s3.fs.rm, lambda path: list(s3.fs.cat(path)):
        with pytest.raises(HadoopRunException, match="Versions"):
            call("in/a?versionId=7")
    s3_server.request("PUT", key_of(s3, "in/a%3FversionId=7"), b"another")
    for call in s3.fs.rm, lambda path: s3.fs.mv(path, "to"), lambda path: list(s3.fs.cat(path)):
        with pytest.raises(HadoopRunException, match="Versions"):
            call("in")
    assert list(s3.fs.cat("in/a")) == ["current"]


def test_a_job_passes_over_its_output_under_another_scheme(s3):
    s3.write("d/in", "1\n")
    source = s3.base.replace("s3:", "s3a:") + "/d"
    for _ in range(2):
        assert s3.output(input_paths=source, output_path="d/out", overwrite=True) == [1]


def test_resume_clears_a_marker_that_is_left(s3, s3_server):
    job = s3.job("1\n", output_path="out", resume=True)
    s3_server.hook = lambda method, path, _: 403 * (method == "DELETE" and "_PUBLISHING" in path)
    with pytest.raises(HadoopRunException, match="AccessDenied"):
        job.run()
    s3_server.reset()
    with pytest.raises(HadoopRunException, match="not whole"):
        list(job.cat_output("never written"))
    assert not job.run().resumed
    assert list(job.cat_output()) == [1]


def test_a_table_is_found_below_a_folder_that_may_not_be_listed(s3, s3_server):
    s3.write("t/day=1/a.parquet", "1")
    s3_server.hook = lambda method, path, _: "/t/" not in path and "_delta_log" in path and 403
    assert s3.output(input_paths="t/day=1") == [1]
    s3.write("t/_delta_log/_last_checkpoint", "")
    with pytest.raises(InvalidJobError, match="Delta Lake"):
        s3.output(input_paths="t/day=1")


def test_large_parts_are_uploaded_in_little_memory(s3, s3_server):
    for number in range(4):
        Path("parts").mkdir(exist_ok=True)
        Path(f"parts/{number}").write_bytes(b"a" * 40 * 2**20)
    program = f"""
import tracemalloc, hdpmanager
fs = hdpmanager.HadoopManager(storage_options={s3_server.options}).fs
fs.exists({s3.base!r})
tracemalloc.start()
fs.put("parts", "{s3.base}/parts")
print(tracemalloc.get_traced_memory()[1] // 2**20)
"""
    assert int(python("-c", program).stdout) < 64
    assert [file.size for file in s3.fs.ls("parts")] == [40 * 2**20] * 4
