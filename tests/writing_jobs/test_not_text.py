"""Bytes that are not lines of text are refused by name."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib

import pytest

from hdpmanager import Command, RecordError, TaskError
from tests.jobs import RAW, FromConf, split_words
from tests.support import write_files

LINES = "".join(f"{number}\n" for number in range(1000))


def tar_archive():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        member = tarfile.TarInfo("a.txt")
        member.size = len(LINES)
        archive.addfile(member, io.BytesIO(LINES.encode()))
    return file.getvalue()


def zip_archive():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.txt"), LINES)
    return file.getvalue()


NOT_TEXT = {
    "tar archive": tar_archive(),
    "zip archive": zip_archive(),
    "gzip": gzip.compress(LINES.encode()),
    "bzip2": bz2.compress(LINES.encode()),
    "xz": lzma.compress(LINES.encode()),
    "zstd": b"\x28\xb5\x2f\xfd\x04\x58" + LINES.encode(),
    "Parquet": b"PAR1\x15\x04" + LINES.encode(),
    "ORC": b"ORC\n\x06\x00" + LINES.encode(),
    "Avro": b"Obj\x01\x04\x14avro.codec" + LINES.encode(),
    "SequenceFile": b"SEQ\x06\x19" + LINES.encode(),
    "UTF-32": LINES.encode("utf-32"),
}


@pytest.mark.parametrize("kind", NOT_TEXT)
def test_each_kind_is_named_and_never_skipped(local, kind):
    with pytest.raises(TaskError, match=kind):
        local.output(NOT_TEXT[kind], serialization=RAW, encoding_errors="replace", max_errors=9999)
    with pytest.raises(RecordError, match=rf"in\.txt: .*{kind}"):
        list(local.fs.cat("in.txt", encoding="latin-1"))


@pytest.mark.parametrize("tasks", [{"mapper": split_words}, {"mapper": Command(["wc", "-l"])}])
@pytest.mark.thorough
def test_a_compressed_tar_archive(site, tasks):
    with pytest.raises(TaskError, match=r"(?s)tar archive.*in\.tar\.gz"):
        site.output(input_paths=site.write("in.tar.gz", gzip.compress(tar_archive())), **tasks)


def test_a_later_split_that_fails_first_names_the_kind_too(local):
    local.write("in", b"PAR1\x15" + b"\xff\n" * 500)
    manager = local.new_manager(split_mb=991 / 2**20 / 2, workers=1)
    with pytest.raises(TaskError, match="Parquet"):
        manager.create_job(input_paths="in").run()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["a b\r\nc\r\n", "日本語の本\n上に一つ\nあいう\nえお\n"])
def test_utf16_is_named(local, encoding, text):
    with pytest.raises(TaskError, match=f'UTF-16. Set encoding="{encoding}"'):
        local.output(text.encode(encoding), serialization=RAW, encoding="cp1252")


def test_text_that_only_begins_like_a_signature(local):
    lines = ["PAR1 é", "SEQ é", "ORCHID é", "BZh9 é", "Obj é", "one\0two\0three\0", "PK é"]
    lines += ["SEQ\x01name", "Obj\x01name"]  # as Hive separates fields
    write_files("in", {str(number): f"{line}\n" for number, line in enumerate(lines)})
    assert local.output(input_paths="in", serialization=RAW) == lines


def test_a_jobs_own_output_is_always_lines(local):
    raw = {"output": "raw"}
    first = local.job("1", mapper=FromConf, conf=["PAR1\x15"], serialization=raw)
    assert local.output(input_jobs=[first], serialization=raw) == ["PAR1\x15"]


def test_deflate_is_read_as_hadoop_reads_it(site):
    path = site.write("x.deflate", zlib.compress(LINES.encode()))
    assert [
        int(count) for count in site.output(input_paths=path, mapper=Command(["wc", "-l"]))
    ] == [1000]


def test_a_wrong_byte_does_not_swallow_a_line_end(local):
    local.write("in", b"one\x8f\ntwo\x8f\n")
    assert list(local.fs.cat("in", encoding="euc_jp", encoding_errors="replace")) == [
        "one\ufffd",
        "two\ufffd",
    ]
