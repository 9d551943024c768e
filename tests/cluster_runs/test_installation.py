"""Finding Hadoop, the command line, and what is asked of the client."""

import os
import pwd
import re
import shlex
import shutil

import pytest

from hdpmanager import HadoopManager, HadoopRunException, InvalidJobError
from tests.jobs import WORD_COUNT, Collect, FromConf
from tests.support import cli, run, warnings_of, write_files


def lay_out(home, *files, script="exit 1"):
    write_files(home, {"bin/hadoop": f"#!/bin/sh\n{script}\n", "etc/hadoop/empty": ""})
    write_files(home, dict.fromkeys(files, ""))
    (home / "bin/hadoop").chmod(0o755)
    return home


def command(*arguments, job=(), **options):
    with HadoopManager(*arguments, **options) as manager:
        return manager.create_job(input_paths="/in", output_path="/out", **dict(job)).command()


@pytest.mark.parametrize(
    "jar",
    [
        "share/hadoop/tools/lib/hadoop-streaming-3.4.2.jar",
        "libexec/share/hadoop/tools/lib/hadoop-streaming-3.4.2.jar",
        "../hadoop-mapreduce/hadoop-streaming-3.1.1.7.1.9.0-387.jar",
        "hadoop-streaming.jar",
    ],
    ids=["Apache", "Homebrew", "Cloudera", "EMR"],
)
def test_the_streaming_jar_is_found(tmp_path, jar):
    decoys = [jar.replace(".jar", f"-{kind}.jar") for kind in ("sources", "tests", "test-sources")]
    home = lay_out(tmp_path / "lib/hadoop", jar, *decoys)
    assert command(home)[:3] == [str(home / "bin/hadoop"), "jar", os.path.normpath(home / jar)]


def test_hadoop_is_found_by_its_variable_and_then_by_path(tmp_path, monkeypatch):
    first, second = (lay_out(tmp_path / name, "hadoop-streaming.jar") for name in "ab")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/hadoop").symlink_to(second / "bin/hadoop")
    monkeypatch.setenv("HADOOP_HOME", str(first))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert command(engine="hadoop")[2] == str(first / "hadoop-streaming.jar")
    monkeypatch.delenv("HADOOP_HOME")
    assert command(engine="hadoop")[2] == str(second / "hadoop-streaming.jar")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InvalidJobError, match="HADOOP_HOME is not set"):
        command(engine="hadoop")


def test_a_missing_jar_lists_the_places_tried(tmp_path):
    with pytest.raises(InvalidJobError, match=f"streaming_jar=.*{tmp_path}/share/hadoop/tools/lib"):
        command(lay_out(tmp_path))


def test_the_command_line(tmp_path):
    home = lay_out(tmp_path, "hadoop-streaming.jar")
    job = {"streaming_args": ["-verbose", "-libjars", "a.jar", "-files", "b"], **WORD_COUNT}
    words = command(home, "hdfs://nn:8020/base", "rm:8032", job=job)
    text = shlex.join(words)
    assert "-D mapreduce.framework.name=yarn -D yarn.resourcemanager.address=rm:8032" in text
    assert "-D fs.defaultFS=hdfs://nn:8020/" in text
    assert "-input /in -output /out" in text
    assert words.index("-libjars") < words.index("-input") < words.index("-verbose")
    assert words.count("-files") == 1


def test_a_client_that_says_nothing_useful(tmp_path, local):
    """A stand-in: a real client does not break in these ways on demand."""
    listing = "-rw-r--r--   1 me us 1 2026-01-02 03:04 /in"
    for client, message in [
        ("echo out of luck; exit 7", "status 7: out of luck"),
        ("", "status 0"),
    ]:
        script = f'case "$1$3" in fs-R) echo {shlex.quote(listing)};; jar*) {client} ;; esac'
        manager = local.new_manager(
            hadoop_home=lay_out(tmp_path, "hadoop-streaming.jar", script=script)
        )
        with pytest.raises(HadoopRunException, match=message):
            manager.create_job(input_paths="/in", output_path="out").run()


def test_hadoops_own_secondary_sort_sees_each_value(hadoop):
    conf = [("k", value) for value in "bca"]
    comparator = "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator"
    properties = {
        "stream.num.map.output.key.fields": 2,
        "mapreduce.job.output.key.comparator.class": comparator,
        "mapreduce.partition.keycomparator.options": "-k2,2r",
    }
    output = hadoop.output(
        "1", mapper=FromConf, conf=conf, reducer=Collect, serialization={"inter": "raw"},
        properties=properties, streaming_args=["-cmdenv", "A=b"],
    )  # fmt: skip
    assert [value for value in output[0][1] if value] == ["c", "b", "a"]


def test_with_hdfs_native_a_job_needs_no_hadoop_fs(hadoop, cluster, tmp_path, monkeypatch):
    script = f'[ "$1" != fs ] && exec {cluster.home}/bin/hadoop "$@"'
    home = lay_out(tmp_path / "no shell", script=script)
    (home / "share").symlink_to(cluster.home / "share")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(cluster.home / "etc/hadoop"))
    with hadoop.new_manager(hadoop_home=home) as manager:
        job = manager.create_job(input_paths=hadoop.write("in", "a"), **WORD_COUNT)
        job.run()
        assert list(job.cat_output()) == [("a", 1)]


def test_site_files_that_only_hadoop_can_read(cluster, tmp_path, monkeypatch):
    conf = tmp_path / "conf"
    shutil.copytree(cluster.home / "etc/hadoop", conf)
    (conf / "core-site.xml").rename(conf / "included.xml")
    include = f'<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="{conf}/included.xml"/>'
    (conf / "core-site.xml").write_text(f"<configuration>{include}</configuration>")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(conf))
    with HadoopManager(cluster.home) as manager:
        job = manager.create_job(input_paths=f"{cluster.fs_url}/in", output_path="out")
        assert job.get_output_path() == f"/user/{pwd.getpwuid(os.getuid()).pw_name}/out"
        assert "/in" in job.command()


def test_a_relative_path_is_where_hadoop_looks_for_it(cluster, monkeypatch):
    monkeypatch.setenv("LOGNAME", "stranger")
    monkeypatch.setenv("USER", "stranger")
    with HadoopManager(cluster.home) as manager:
        manager.fs.mkdir("relative")
    run(cluster.home / "bin/hadoop", "fs", "-rmdir", "relative")


@pytest.mark.parametrize("how", ["moved", "attributes", "wrapper"])
def test_the_default_file_system_is_found(cluster, tmp_path, monkeypatch, how):
    real, conf = cluster.home / "etc/hadoop", tmp_path / "conf"
    attribute = f'<property name="fs.defaultFS" value="{cluster.fs_url}"/>'
    write_files(
        conf,
        {"core-site.xml": f"<configuration>{attribute * (how == 'attributes')}</configuration>"},
    )
    if how == "moved":
        write_files(conf, {"hadoop-env.sh": f"export HADOOP_CONF_DIR={real}"})
    variable = f"HADOOP_CONF_DIR={real}" * (how == "wrapper")
    home = lay_out(tmp_path / "home", script=f'{variable} exec {cluster.home}/bin/hadoop "$@"')
    monkeypatch.setenv("HADOOP_CONF_DIR", str(conf))
    with HadoopManager(home) as manager:
        assert [file.path for file in manager.fs.ls("/use?")] == [f"/user/{cluster.user}"]


def test_a_trash_that_only_the_client_has_set(hadoop):
    fs = hadoop.new_manager(properties={"fs.trash.interval": 60}).fs
    fs.rm(hadoop.write("precious", "1"))
    assert fs.exists(f"~/.Trash/Current{hadoop.base}/precious")


def test_hadoop_fs_serves_what_hdfs_native_cannot(hadoop, monkeypatch):
    """The faults are those of an encryption zone, and of a machine with no GSSAPI library."""

    def unsupported(*_):
        raise NotImplementedError("Encrypted files")

    for method in "read", "create":
        monkeypatch.setattr(f"hdfs_native.Client.{method}", unsupported)
    assert list(hadoop.fs.cat(hadoop.write("a", "1"))) == ["1"]
    monkeypatch.setattr("hdfs_native.Client.get_file_info", unsupported)
    assert hadoop.new_manager().fs.exists("a")


def test_a_local_file_that_the_cluster_lacks_is_pointed_out(hadoop):
    write_files(".", {"books/a": "1"})
    with pytest.raises(HadoopRunException, match=r"/work/books is on this machine.*upload"):
        hadoop.job(input_paths="books").run()


def test_cancelling_a_job_that_has_just_ended(tmp_path, local, caplog):
    """A stand-in: a real job cannot be made to end between the cancel and the kill."""
    listing = "-rw-r--r--   1 me us 1 2026-01-02 03:04 /in"
    client = "echo Running job: job_1_1; sleep 600"
    script = f'case "$1$3" in fs-R) echo {shlex.quote(listing)};; jar*) {client} ;; esac'
    home = lay_out(tmp_path, "hadoop-streaming.jar", script=script)
    said = "Could not kill the job job_1_1, as it has already succeeded."
    write_files(home, {"bin/mapred": f"#!/bin/sh\ntouch {home}/asked; echo {said}; exit 255"})
    (home / "bin/mapred").chmod(0o755)
    promise = local.new_manager(hadoop_home=home).create_job(input_paths="/in").run_async()
    assert any("job_1_1" in line for line in promise.yield_stdout())
    promise.cancel()
    assert (home / "asked").exists()
    assert warnings_of(caplog) == []


def test_doctor_stops_at_what_is_missing(tmp_path):
    home = lay_out(tmp_path, script="echo Hadoop 3.4.2")
    first, second = cli("doctor", "--hadoop-home", home, status=1).stdout.splitlines()
    assert first.split()[:4] == ["ok", "Hadoop:", "Hadoop", "3.4.2,"]
    assert re.fullmatch(r"FAILED  Streaming jar: .*\(--streaming-jar\)", second)
