"""`retries` runs a task again after an exception."""

from pathlib import Path

import pytest

from hdpmanager import Command, InvalidJobError, TaskError
from tests.nightly.jobs import Flaky, Noting, attempt, take_mapped
from tests.support import write_files


def flaky_sum(key, values):
    yield key, sum(values) // attempt()


@pytest.mark.parametrize("place", ["local", pytest.param("yarn", marks=pytest.mark.hadoop)])
def test_a_record_is_skipped_only_in_the_last_attempt(request, place):
    site = request.getfixturevalue(place)
    job = site.job("0\n1\n9\n", mapper=Flaky, retries=1, max_errors=1, split=False)
    assert job.run().stats == {"input_records": 3, "output_records": 2}
    assert list(job.cat_output()) == [("n", 0), ("n", 1)]
    assert [each["record"] for each in job.cat_skipped()] == ["9"]


def test_records_and_counters_count_once_and_each_failure_is_logged(local):
    job = local.job("0\n2\n", mapper=Flaky, reducer=flaky_sum, retries=2)
    result = job.run()
    assert (list(job.cat_output()), result.counters) == ([("n", 2)], {"Flaky": {"seen": 2}})
    errors = ["attempt 0 was too early", "attempt 1 was too early", "ZeroDivisionError"]
    assert all(error in text for error, text in zip(errors, result.warnings))
    assert len(result.warnings) == 3


@pytest.mark.parametrize(("retries", "last"), [(None, 0), (1, 1)])
def test_the_last_failure_is_the_error(local, retries, last):
    with pytest.raises(TaskError, match=f"attempt {last} was too early"):
        local.output("9\n", mapper=Flaky, retries=retries)


def test_a_line_that_does_not_decode_is_not_tried_again(local, caplog):
    assert local.output("{\n1\n", retries=5, max_errors=1) == [1]
    with pytest.raises(TaskError):
        local.output("{\n", retries=5)
    assert "run again" not in caplog.text


def test_a_program_is_run_again(local):
    script = 'cat; case "$mapreduce_task_attempt_id" in *_0) exit 1; esac'
    assert local.output("a\n", mapper=Command(["sh", "-c", script]), retries=1) == ["a"]


class NotingFlaky(Noting, Flaky):
    pass


def test_a_task_keeps_the_files_that_it_has_finished(make_site, tmp_path):
    names = [f"{n:02d}" for n in range(10)]
    write_files("in", {**dict.fromkeys(names, "0"), "05": "0\n1"})
    common = {"input_paths": "in", "output_path": "out", "conf": str(tmp_path)}
    job = make_site(workers=1).job(**common, mapper=NotingFlaky, retries=1, resume="files")
    assert job.run().counters == {"NotingFlaky": {"seen": 11}}
    assert take_mapped(tmp_path) == sorted([*names, "05"])
    assert len(list(job.cat_output())) == 11
    assert not any(Path().glob(".hdpmanager*"))


def test_each_file_has_its_own_retries(make_site, tmp_path):
    def fails_at_first(number):
        if not (mark := tmp_path / str(number)).exists():
            mark.touch()
            raise ConnectionError
        return number

    write_files("in", {str(n): str(n) for n in range(5)})
    settings = {"retries": 1, "max_errors": 9, "resume": "files", "output_path": "out"}
    site = make_site(workers=1)
    assert site.output(input_paths="in", mapper=fails_at_first, **settings) == [0, 1, 2, 3, 4]


def test_hadoop_gets_the_attempts(local):
    assert "mapreduce.reduce.maxattempts=3" in local.job("", output_path="o", retries=2).command()
    with pytest.raises(InvalidJobError, match="sets the attempts itself"):
        local.job("", retries=2, properties={"mapreduce.map.maxattempts": 9})
