"""One contract for the disk, S3, object stores with real folders, `hadoop fs` and hdfs-native."""

import datetime
import gzip
import os
import secrets
import sys
from pathlib import Path

import pytest

from hdpmanager import (
    HadoopFileNotFoundError,
    HadoopRunException,
    HdpError,
    InvalidJobError,
    OutputExistsError,
)
from tests.jobs import WORD_COUNT, ByShop
from tests.support import run, warnings_of, write_files

HDFS_STORES = [pytest.param(name, marks=pytest.mark.hadoop) for name in ("hadoop fs", "native")]
NAMES = ["two  words ", 'it\'s "quoted"', "a,b", "50%20", "#1", "日本語", "-rf", "$(x) +"]


@pytest.fixture(params=["disk", "s3", "abfs", "gs", *HDFS_STORES])
def place(request, make_site):
    if request.param == "disk":
        return make_site()
    if request.param == "s3":
        return request.getfixturevalue("s3")
    if request.param in ("abfs", "gs"):
        return request.getfixturevalue("with_real_folders")(request.param)
    if request.param == "hadoop fs":
        request.getfixturevalue("without_native")
    return make_site(request.getfixturevalue("cluster"), hadoop_job_tracker="local")


def upload(place, name, files):
    write_files(place.local_folder / "tree", files)
    place.fs.put(place.local_folder / "tree", name)


@pytest.mark.thorough_except("native")
def test_awkward_names(place, tmp_path):
    upload(place, "dir, [1]", {name: name for name in NAMES})
    assert place.names(r"dir, \[1\]") == sorted(NAMES)
    assert list(place.fs.cat(r"dir, \[1\]/*")) == sorted(NAMES)
    odd = " ".join(NAMES) + " {*}"
    place.fs.put(tmp_path / "tree" / "50%20", odd)
    place.fs.mv(odd, f"{odd}2/{odd}")
    place.fs.get(f"{odd}2", tmp_path / odd)
    assert (tmp_path / odd / odd).read_text() == "50%20"
    place.fs.rm(odd.replace("{*}", r"\{\*\}2"))
    assert place.names() == ["dir, [1]"]


@pytest.mark.thorough
def test_ls_and_exists(place):
    upload(place, "d", {"b/deep": "", "a": "12345", "_hidden": ""})
    hidden, file, folder = place.fs.ls("d")
    assert hidden.path == f"{place.base}/d/_hidden"
    assert (file.replicas, file.size, file.is_dir) == (1, 5, False)
    assert (folder.replicas, folder.is_dir) == (0, True)
    if "://" not in place.base:  # objects have no owner or mode
        assert (file.permissions, folder.permissions) == ("-rw-r--r--", "drwxr-xr-x")
        assert file.user.isalnum()
        assert file.group.isalnum()
    assert abs(datetime.datetime.now() - file.modified) < datetime.timedelta(minutes=3)
    below = [each.path.removeprefix(place.base) for each in place.fs.ls("d", recursive=True)]
    assert below == ["/d/_hidden", "/d/a", "/d/b", "/d/b/deep"]
    assert place.names(Path("d/[ab]")) == ["a", "deep"]
    place.fs.mkdir("e/mpty")
    assert place.names("e/mpty") == list(place.fs.cat("e/mpty")) == []
    patterns = ["d/{x,a}", "d/x*", "x", "d/a/below"]
    assert [place.fs.exists(pattern) for pattern in patterns] == [True, False, False, False]


def test_cat(place):
    upload(place, "d", {"1": '"a"\t1', "2": "", "3": "\ufeff[2]\r\n", "_no": "x", ".no/4": "x"})
    place.write("d/5.gz", gzip.compress(b"3\n") * 2)
    assert list(place.fs.cat("d", "json")) == [("a", 1), [2], 3, 3]
    assert list(place.fs.cat("d/*")) == ['"a"\t1', "[2]", "3", "3"]
    assert list(place.fs.cat("d/1", tab_separated=True)) == [('"a"', "1")]
    assert list(place.fs.cat("d/_no")) == ["x"]


def test_cat_names_the_place_of_bad_data(local):
    local.write("a", b"1\ncaf\xe9\n")
    assert list(local.fs.cat("a", encoding="latin-1")) == ["1", "café"]
    with pytest.raises(HdpError, match=r"/a, line 2.*0xe9"):
        list(local.fs.cat("a"))
    with pytest.raises(HdpError, match=r"/a, line 1.*pickle"):
        list(local.fs.cat("a", "pickle"))
    with pytest.raises(HdpError, match=r"b\.gz: .*truncated"):
        list(local.fs.cat(local.write("b.gz", gzip.compress(b"1\n")[:-4])))


@pytest.mark.thorough_except("native")
def test_missing_is_an_error(place):
    fs = place.fs
    calls = [lambda: list(fs.cat("no")), lambda: list(fs.ls("no*")), lambda: fs.rm("no")]
    calls += [lambda: fs.get("no", "x"), lambda: fs.mv("no", "x"), lambda: fs.put("no", "x")]
    for call in calls:
        with pytest.raises(HadoopFileNotFoundError, match="/no"):
            call()


@pytest.mark.thorough
def test_nothing_is_replaced_without_overwrite(place, tmp_path):
    upload(place, "d", {"a": "A", "b": "B", "x/1": "1", "y/2": "2"})
    fs, mine = place.fs, tmp_path / "tree/a"
    calls = [lambda: fs.put(mine, "d/b"), lambda: fs.get("d/b", mine), lambda: fs.mkdir("d/a")]
    calls += [lambda: fs.mv("d/x", "d/y"), lambda: fs.mv("d/a", "d/y", overwrite=True)]
    for call in calls:
        with pytest.raises(OutputExistsError):
            call()
    with pytest.raises(InvalidJobError, match="holds the other"):
        fs.mv("d/x", "d", overwrite=True)
    fs.mv("d/x", "d/y", overwrite=True)
    fs.mv("d/a", "d/y/")
    fs.get("d/b", mine, overwrite=True)
    assert list(fs.cat("d")) == ["B", "1", "A"]
    assert mine.read_text() == "B"


def test_rm_refuses_an_empty_path_and_the_home_folder(local, tmp_path, monkeypatch):
    write_files(tmp_path, {"homes/me/thesis": ""})
    monkeypatch.setenv("HOME", str(tmp_path / "homes/me"))
    for path in (
        "",
        tmp_path / "homes/me/",
        tmp_path / "homes/*",
        tmp_path / "homes/me/x/../..",
        f"{tmp_path}/homes/me/{{.,x}}",
    ):
        with pytest.raises(InvalidJobError):
            local.fs.rm(path)
    assert (tmp_path / "homes/me/thesis").exists()


def test_two_dots_after_a_link_mean_what_they_do_to_the_system(local):
    write_files(".", {"real/deep/x": "", "real/a": "above the target", "a": "beside the link"})
    os.symlink("real/deep", "link")
    assert list(local.fs.cat("link/../a")) == ["above the target"]


def test_rm_refuses_the_root_and_the_home_folder_of_hdfs(cluster, make_site):
    fs = make_site(cluster).fs
    for path in "/", "/user/*", cluster.fs_url:
        with pytest.raises(InvalidJobError, match="refusing"):
            fs.rm(path)


def test_paths_have_a_scheme_only_outside_the_default(cluster, make_site, tmp_path):
    site = make_site(cluster)
    write_files(tmp_path, {"d/a": "on disk"})
    site.write("a", "")
    assert [file.path for file in site.fs.ls(f"{cluster.fs_url}{site.base}")] == [f"{site.base}/a"]
    assert [file.path for file in site.fs.ls(f"file:{tmp_path}/d")] == [f"file://{tmp_path}/d/a"]
    with pytest.raises(InvalidJobError, match="different file systems"):
        site.fs.mv("a", f"file://{tmp_path}/b")


@pytest.mark.thorough_except("native")
@pytest.mark.parametrize("place", HDFS_STORES, indirect=True)
def test_denied_is_not_missing_on_hdfs(place, monkeypatch):
    job = place.job("1")
    job.run()
    monkeypatch.setenv("HADOOP_USER_NAME", "stranger")
    stranger = place.new_manager().fs
    for call in lambda: stranger.exists(job.get_output_path()), lambda: stranger.rm("in.txt"):
        with pytest.raises(HadoopRunException, match=r"denied|AccessControl") as caught:
            call()
        assert not isinstance(caught.value, FileNotFoundError)


@pytest.mark.skipif(sys.platform != "linux", reason="uses setpriv")
def test_denied_is_not_missing_on_disk(local):
    write_files(".", {"closed/a": "", "in": "1"})
    os.mkdir("read-only", 0o500)
    os.chmod("closed", 0)
    code = """
from hdpmanager import *
with HadoopManager() as m:
    job = m.create_job(input_paths="in", output_path="read-only/out")
    for call in lambda: m.fs.exists("closed/a"), job.run:
        try: call()
        except HdpError as error: print(type(error).__name__, str(error).rpartition(": ")[2])
"""
    # Without these capabilities root obeys permissions too.
    drop = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    output = run(*drop, sys.executable, "-c", code).stdout
    os.chmod("closed", 0o700)
    assert output == "HadoopRunException Permission denied\n" * 2
    assert os.listdir("read-only") == []


@pytest.mark.thorough
def test_a_stopped_namenode_is_not_missing(cluster, make_site, monkeypatch):
    site = make_site(cluster)
    with cluster.namenode_stopped():
        for has_native in True, False:
            if not has_native:
                monkeypatch.setitem(sys.modules, "hdfs_native", None)
            with pytest.raises(HadoopRunException) as caught:
                site.new_manager().fs.exists("a")
            assert not isinstance(caught.value, FileNotFoundError)


def test_the_local_engine_reads_and_writes_hdfs(cluster, make_site):
    site = make_site(split_mb=0.001)
    site.start_in(f"{cluster.fs_url}/tests/{secrets.token_hex(4)}")
    job = site.job("a b\nb\n" * 1000, output_path="out", num_reducers=2, **WORD_COUNT)
    job.run()
    assert sorted(job.cat_output()) == [("a", 1000), ("b", 2000)]
    assert site.names() == ["in.txt", "out"]


@pytest.mark.parametrize("scheme", ["abfs", "gs"])
def test_an_output_is_replaced_where_folders_are_real(with_real_folders, scheme, tmp_path):
    site = with_real_folders(scheme)
    for shop in "a", "b":
        write_files(".", {"in": f'{{"shop": "{shop}", "sold": 1}}'})
        arguments = {"input_paths": os.path.abspath("in"), "output_path": "out", "overwrite": True}
        job = site.job(**arguments, mapper=ByShop)
        job.run()
        assert site.names("out") == ["_SUCCESS", "_outputs.json", "part-00000", f"shop={shop}"]
        (tmp_path / "store/bucket/work/out/_PUBLISHING").mkdir()  # as release 0.2.0 left it
        assert list(job.cat_output(f"shop={shop}")) == [1]
    assert site.names() == ["out"]


@pytest.mark.thorough
@pytest.mark.parametrize("place", ["disk", *HDFS_STORES], indirect=True)
def test_what_is_replaced_stays_private(place):
    mask = os.umask(0o077)
    private = place.new_manager(properties={"fs.permissions.umask-mode": "077"})
    arguments = {"input_paths": place.write("in", "1"), "output_path": "d/out", "overwrite": True}
    try:
        private.create_job(**arguments).run()
        private.fs.put(place.local_folder / "upload", "d/file")
    finally:
        os.umask(mask)
    place.job(**arguments).run()
    place.write("d/file", "2")
    assert [file.permissions for file in place.fs.ls("d")] == ["-rw-------", "drwx------"]


@pytest.mark.thorough_except("native")
def test_a_table_with_a_log_is_refused_by_name(place, caplog):
    def read(path):
        return list(place.fs.cat(path))

    add, remove = '{"add": {"path": "remove"}}\n', '{"remove": {"path": "a"}}\n'
    upload(place, "t", {"day=1/a.parquet": "1", "_delta_log/0.json": add, "notes.txt": "2"})
    assert read("t/day=1") == ["1"]
    [warning] = warnings_of(caplog)
    assert "Delta Lake" in warning
    for name, text in (
        ("_delta_log/1.json", remove),
        ("_delta_log/_last_checkpoint", ""),
        (".hoodie/a", ""),
    ):
        place.write(f"t/{name}", text)
        for path in "t", "t/*/*.parquet", "t/day=1", "**/a.parquet":
            with pytest.raises(InvalidJobError, match="Hudi" if "hoodie" in name else "Delta Lake"):
                read(path)
        place.fs.rm("t/.hoodie" if "hoodie" in name else f"t/{name}")
    place.write("t/_delta_log/1.json", remove)
    assert read("t/day=1/a.parquet") + read("t/*.txt") == ["1", "2"]
    with pytest.raises(InvalidJobError, match="Delta Lake"):
        place.job(input_paths="t/day=1").run()


def test_a_link_into_a_table_with_a_log(local):
    write_files(".", {"t/day=1/a.parquet": "1", "t/_delta_log/_last_checkpoint": ""})
    os.symlink("t/day=1", "latest")
    with pytest.raises(InvalidJobError, match="Delta Lake"):
        local.job(input_paths="latest").run()
