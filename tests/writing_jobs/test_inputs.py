"""Which files are read, and how their bytes become lines."""

import bz2
import gzip
import os
import re

import pytest

from hdpmanager import (
    HadoopFileNotFoundError,
    HadoopRunException,
    InvalidJobError,
    Mapper,
    TaskError,
)
from tests.jobs import RAW, WORD_COUNT, Collect
from tests.support import cli, warnings_of, write_files


def lines_of(site, **arguments):
    return sorted(site.output(serialization=RAW, **arguments))


def test_folders_globs_and_hidden_names(site):
    for name in "a/1", "a/deep/2", "a/_no", "a/.no/3", "g/x1", "g/y2", "g/z3", "g/_x4", "_h/5":
        site.write(name, name)
    for name in "w/seen/6", "w/_unseen/6", "it's, a [b] 50% #1 日本":
        site.write(name, name)
    paths = ["a", "g/{x,y}[0-9]", "_h/?", "w/*/6", r"it's, a \[b\] 50% #1 日本"]
    expected = ["_h/5", "a/1", "a/deep/2", "g/x1", "g/y2", "it's, a [b] 50% #1 日本", "w/seen/6"]
    assert lines_of(site, input_paths=paths) == expected


def test_line_ends_a_bom_and_offsets(site):
    def offsets(offset, text, writer):
        writer.emit(offset, text)

    data = "\ufeffa\r\nhello\ré\n\n日本語\nlast"
    expected = [
        ("0", "a"),
        ("6", "hello"),
        ("12", "é"),
        ("15", ""),
        ("16", "日本語"),
        ("26", "last"),
    ]
    assert site.output(data, mapper=offsets) == expected


def test_json_lines_as_people_save_them(local):
    local.write("in/windows é.jsonl", b'\xef\xbb\xbf{"a": 1}\r\n\r\n {"a":\t2} \r\n')
    local.write("in/old mac", b'{"a": 3}\r{"a": 4}')
    local.write("in/only a bom", b"\xef\xbb\xbf")
    local.write("in/empty", b"")
    assert sorted(record["a"] for record in local.output(input_paths="in")) == [1, 2, 3, 4]


@pytest.mark.thorough
def test_every_member_of_a_compressed_file_is_read(site):
    site.write("in/a.gz", gzip.compress(b"1\n2") + gzip.compress(b"3\n4\n"))
    site.write("in/b.bz2", bz2.compress(b"5\n") + bz2.compress(b"6\n"))
    assert lines_of(site, input_paths="in") == ["1", "23", "4", "5", "6"]


@pytest.mark.parametrize(("name", "compress"), [("a.gz", gzip.compress), ("a.bz2", bz2.compress)])
@pytest.mark.parametrize("missing", [3, 5000])
@pytest.mark.thorough_except("5000")
def test_a_truncated_file_is_an_error(site, name, compress, missing):
    data = compress("".join(f"{number}\n" for number in range(200_000)).encode(), 1)
    job = site.job(
        input_paths=[site.write("a.a.gz", gzip.compress(b"1")), site.write(name, data[:-missing])],
        output_path="out",
    )
    with pytest.raises(TaskError, match="truncated or damaged") as caught:
        job.run()
    assert caught.value.input_path == f"{site.base}/{name}"
    assert site.names() == ["a.a.gz", name]


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.gz", b""), ("a.bz2", bz2.compress(b"1\n") + b"X" + bz2.compress(b"2\n")[1:])],
    ids=["no bytes", "a later member"],
)
def test_other_damage_is_an_error(local, name, data):
    with pytest.raises(TaskError, match="truncated or damaged"):
        local.output(input_paths=local.write(name, data))


@pytest.mark.parametrize(("compression", "suffix"), [("gzip", ".gz"), ("bzip2", ".bz2")])
@pytest.mark.thorough
def test_compressed_output(site, compression, suffix):
    output = site.output(
        "a a", compression=compression, num_reducers=2, output_path="o", **WORD_COUNT
    )
    assert output == [("a", 2)]
    assert list(site.parts("o")) == [f"part-00000{suffix}", f"part-00001{suffix}"]


@pytest.mark.thorough
def test_encodings(site):
    data = "one\ncafé\n".encode("cp1252")
    assert site.output(data, serialization=RAW, encoding="cp1252") == ["one", "café"]
    with pytest.raises(TaskError, match=r"(?s)0xe9.*encoding=.*encoding_errors=.*in\.txt, line 2"):
        site.output(data, serialization=RAW)


def test_undecodable_bytes_can_pass_through(local):
    raw = {"input": "raw", "inter": "raw", "output": "raw"}
    options = {**WORD_COUNT, "serialization": raw, "encoding_errors": "surrogateescape"}
    local.job(b"\xff a \xff", output_path="out", **options).run()
    assert local.parts("out") == {"part-00000": b"a\t1\n\xff\t2\n"}


@pytest.mark.parametrize("path", ["missing", "empty", "hidden", "*.csv"])
def test_each_input_must_match_a_file(local, path):
    local.fs.mkdir("empty")
    local.write("hidden/_a", "1")
    job = local.job(input_paths=[local.write("good", "1"), path])
    with pytest.raises(HadoopFileNotFoundError, match="matches no file"):
        job.run()


def test_missing_inputs_can_be_skipped(local, caplog):
    paths = ["missing", local.write("good", "1")]
    assert local.output(input_paths=paths, skip_missing_input_paths=True) == [1]
    assert f"{local.base}/missing" in caplog.text
    with pytest.raises(HadoopFileNotFoundError, match="none of the inputs"):
        local.output(input_paths=["missing"], skip_missing_input_paths=True)


@pytest.mark.thorough
def test_a_jobs_own_output_is_not_its_input(site):
    site.write("data/a", "1\n")
    job = site.job(input_paths="data", output_path="data/out", overwrite=True)
    for _ in range(2):
        job.run()
        assert list(job.cat_output()) == [1]


def test_links_do_not_hide_the_output_or_a_missing_file(local):
    write_files(".", {"data/a": "1\n"})
    os.symlink("data", "alias")
    job = local.job(input_paths="alias", output_path="data/out", overwrite=True)
    job.run()
    job.run()
    assert list(job.cat_output()) == [1]
    os.symlink("nowhere", "data/broken")
    with pytest.raises(HadoopFileNotFoundError, match="link to nothing"):
        job.run()


def test_a_pipe_is_refused(local):
    os.mkfifo("pipe")
    with pytest.raises(HadoopRunException, match="pipe or device"):
        local.output(input_paths="pipe")


@pytest.mark.thorough
def test_overlapping_inputs_are_read_twice_with_a_warning(site, caplog):
    assert site.output(input_paths=[site.write("d/a", "1"), "d"]) == [1, 1]
    assert "more than once" in caplog.text


def test_a_mapper_for_each_input(site):
    class Left(Mapper):
        def map(self, number):
            yield "key", f"left {number}"

    class Right(Mapper):
        def map(self, record):
            yield "key", f"right {record[1]}"

    site.write("左 dir/a", "1")
    counts = site.job("x x", **WORD_COUNT)
    mappers = {"左 dir": Left, counts: Right, site.write("pairs", '"key"\t"as it is"'): None}
    output = site.output(mapper=mappers, reducer=Collect, sort_values=True)
    assert output == [("key", ["as it is", "left 1", "right 2"])]
    with pytest.raises(InvalidJobError, match="different mappers"):
        site.output(mapper={"左 dir": Left, "左 dir/a": Right})


@pytest.mark.thorough
def test_a_long_line_is_refused_with_its_place(site):
    limit = 2**20
    job = site.job(f"{'a' * limit}\r\nb\n{'c' * (limit + 1)}\n", serialization=RAW, max_line_mb=1)
    with pytest.raises(TaskError, match=r"(?s)max_line_mb=1\b.*in\.txt, line 3"):
        job.run()


def test_a_file_with_no_line_end_is_not_read_whole(local):
    with open("sparse", "wb") as file:
        file.truncate(2**37)
    with pytest.raises(TaskError, match="max_line_mb"):
        local.output(input_paths="sparse", serialization=RAW, max_line_mb=1)


def test_many_small_files_each_get_their_own_mapper(local):
    class Named(Mapper):
        def setup(self):
            self.name = os.path.basename(self.input_path)

        def map(self, number):
            yield int(self.name) == number

    write_files("in", {str(number): str(number) for number in range(300)})
    assert local.output(input_paths="in", mapper=Named) == [True] * 300


@pytest.mark.thorough
def test_two_stars_are_any_number_of_folders(site, caplog):
    names = ["t/1.txt", "t/a/2.txt", "t/a/b/3.txt"]
    for name in *names, "t/a/no.csv", "t/.hidden/4.txt":
        site.write(name, name)
    assert lines_of(site, input_paths="t/**/**/*.txt") == list(site.fs.cat("t/**/*.txt")) == names
    assert site.names("t/**/[1-3].txt") == ["1.txt", "2.txt", "3.txt"]
    assert site.fs.exists("t/**/b")
    assert warnings_of(caplog) == []
    site.fs.rm("t/**/[1-3].txt")
    assert site.names("t/**/[1-3].txt") == ["1.txt", "3.txt"]
    assert "2 matches at other depths are left" in caplog.text


@pytest.mark.parametrize("pattern", ["r{}.txt", "d{}/*.txt"])
@pytest.mark.thorough
def test_a_name_that_looks_like_a_glob(site, pattern):
    literal, other = (pattern.format(each).replace("*", "a") for each in ("[1]", "1"))
    site.write(literal, "1")
    job = site.job(input_paths=pattern.format("[1]"))
    job.run()
    assert list(job.cat_output()) == list(site.fs.cat(pattern.format("[1]"), "json")) == [1]
    site.write(other, "2")
    for call in job.run, lambda: site.fs.rm(pattern.format("[1]")):
        with pytest.raises(InvalidJobError, match="ambiguous"):
            call()
    assert site.fs.exists(other)


def test_hidden_files_are_named(local, caplog):
    write_files("docs", {"_index.md": "1", "a.md": "2", "_SUCCESS": ""})
    assert local.output(input_paths="docs") == [2]
    assert re.search(r"passed over \S+/docs/_index.md, as names", caplog.text)
    with pytest.raises(HadoopFileNotFoundError, match=r"_index.md exists, but .* Rename it"):
        local.output(input_paths="docs/_index.md")


def test_the_home_folder(local, monkeypatch):
    monkeypatch.setenv("HOME", os.path.abspath("home"))
    write_files(".", {"home/in": "1", "~/in": "2"})
    assert local.output(input_paths="~/in", output_path="~/out", files="~/in") == [1]
    assert local.names("home") == ["in", "out"]
    with pytest.raises(InvalidJobError, match="ambiguous"):
        local.fs.rm("~/in")


def test_links_that_go_round(local):
    write_files(".", {"in/a": "1"})
    os.symlink("loop", "loop")
    os.symlink(".", "in/here")
    assert local.output(input_paths="in", output_path="out") == [1]
    assert local.names() == ["in", "loop", "out"]


def test_standard_input_that_is_a_file(local):
    with open(local.write("in", "1\n")) as file:
        assert cli("run", "/dev/stdin", stdin=file).stdout == "1\n"


def test_properties_that_the_local_engine_honours(local):
    class Shows(Mapper):
        def teardown(self):
            yield os.environ["A"] + os.environ["B"]

    properties = {
        "mapred.child.env": "A=a",
        "mapreduce.map.env.B": "b",
        "mapred.min.split.size": 99,
        "mapred.output.compress": False,
    }
    job = local.new_manager(split_mb=2 / 2**20).create_job(
        input_paths=local.write("in", "1\n2\n3"), mapper=Shows, properties=properties
    )
    job.run()
    assert list(job.cat_output()) == [1, 2, 3, "ab"]


def test_local_files_are_uploaded(site):
    write_files(site.local_folder, {"here [1]/a/x": "1", "here [1]/b/x": "2", "here [1]/b/_y": "3"})
    paths = [site.manager.upload(f"{site.local_folder}/here*/{name}") for name in ("*/x", "b")]
    assert sorted(site.output(input_paths=paths)) == [1, 2, 2]
    with pytest.raises(HadoopFileNotFoundError, match="on this machine"):
        site.manager.upload("missing")


def test_a_deep_glob_uploads_each_file_once(site):
    write_files(site.local_folder, {"up/a": "1", "up/sub/b": "2"})
    assert sorted(site.fs.cat(site.manager.upload(f"{site.local_folder}/up/**"))) == ["1", "2"]


class NamesItsFile(Mapper):
    def teardown(self):
        yield os.path.basename(self.input_path)


def test_emrs_folder_markers_are_no_input(site, caplog):
    site.write("t/day=1/a", "1")
    site.write("t/day=1_$folder$", "")
    assert site.output(input_paths="t", mapper=NamesItsFile) == [1, "a"]
    assert not warnings_of(caplog)
