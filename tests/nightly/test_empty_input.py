"""`allow_empty_input`: a night with no files is a success."""

from pathlib import Path

import pytest

from hdpmanager import HadoopFileNotFoundError
from tests.support import cli, write_files


@pytest.mark.thorough_except("local")
def test_the_output_is_empty_and_the_next_job_reads_it(site):
    first = site.job(input_paths="none/*", reducer=sum, num_reducers=2, allow_empty_input=True)
    last = site.job(input_jobs=first)
    assert last.run().stats == first.result.stats == {"input_records": 0, "output_records": 0}
    assert list(first.cat_output()) == first.result.warnings == []


@pytest.mark.parametrize("form", ["json", "csv", "parquet", "avro"])
def test_only_replacing_records_warns(local, form):
    write_files("in", {"a": '{"n": 1}'})
    settings = {"serialization": {"output": form}, "overwrite": True, "allow_empty_input": True}
    job = local.job(input_paths="in", output_path="out", **settings)
    job.run(), Path("in/a").unlink()
    assert "are gone" in "".join(job.run().warnings)
    assert job.run().warnings == list(job.cat_output()) == []


def test_it_changes_no_table(local):
    write_files("in", {"a": '{"day": 1, "n": 1}\n{'})
    table = {"partition_by": "day", "overwrite": "partitions", "max_errors": 1}
    job = local.job(input_paths="in", output_path="out", allow_empty_input=True, **table)
    job.run(), Path("in/a").unlink()
    before = {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")}
    assert job.run().stats["input_records"] == 0
    assert {path: path.stat().st_mtime_ns for path in Path("out").rglob("*")} == before


def test_one_missing_input_of_two_warns_and_a_side_input_must_be_there(local):
    job = local.job(input_paths=[local.write("a", "1"), "b"], allow_empty_input=True)
    assert "/b, where there is no file" in job.run().warnings[0]
    with pytest.raises(HadoopFileNotFoundError):
        local.job("1", side_inputs={"x": "b"}, allow_empty_input=True).run()


def test_preview_and_the_command_line(local):
    assert local.job(input_paths="none", allow_empty_input=True).preview().output == []
    assert cli("run", "none", "--allow-empty-input").stdout == ""
