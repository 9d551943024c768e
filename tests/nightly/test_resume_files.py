"""resume="files" maps each input file once."""

import json
import os
import time
from pathlib import Path

import pyarrow.parquet
import pytest

from hdpmanager import (
    Command,
    HadoopFileNotFoundError,
    HadoopRunException,
    InvalidJobError,
    OutputExistsError,
    TaskError,
)
from hdpmanager.testing import simulate
from tests.nightly.jobs import Noting, Sorts, take_mapped
from tests.nightly.nights import Nights
from tests.support import cli, write_files


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes").mkdir()
    return tmp_path / "notes"


def job_on(site, notes, **arguments):
    usual = {"input_paths": "in", "output_path": "out", "mapper": Noting, "conf": str(notes)}
    return site.job(**{**usual, "resume": "files", **arguments})


def rows(*numbers):
    return "".join(f'{{"n": {n}, "day": 1}}\n' for n in numbers)


@pytest.mark.thorough_except("local", "s3", "hadoop")
@pytest.mark.parametrize(
    "place",
    ["local", "s3", *(pytest.param(each, marks=pytest.mark.hadoop) for each in ("hadoop", "yarn"))],
)
def test_only_new_and_changed_files_are_mapped(request, place):
    site = request.getfixturevalue(place)

    def sorts(row):
        return {"n": 7 // row["n"], "run": os.urandom(8).hex()}

    for name, numbers in ("a", [1, 0]), ("b", [2]), ("c", [3]):
        site.write(f"in/{name}", rows(*numbers))
    job = site.job(input_paths="in", output_path="out", mapper=sorts, max_errors=1, resume="files")
    job.run()
    [kept] = [row for row in job.cat_output() if row["n"] == 7]
    site.write("in/b", rows(4, 5)), site.write("in/d", rows(8)), site.fs.rm("in/c")
    result = job.run()
    assert sorted(row["n"] for row in job.cat_output()) == [0, 1, 1, 7]
    assert kept in list(job.cat_output())
    assert result.stats == {"input_records": 5, "output_records": 4}
    assert [each["record"] for each in job.cat_skipped()] == [rows(0).strip()]
    assert any("1 removed input" in each for each in result.warnings)
    assert job.run().resumed
    assert sorted(site.names()) == ["in", "out"]


def test_a_failure_loses_only_the_file_that_was_being_mapped(make_site, notes):
    site, names = make_site(workers=1), [f"{n:02d}" for n in range(20)]
    write_files("in", {name: f"{int(name)}\n" for name in names})
    (notes / "15").touch()
    with pytest.raises(TaskError):
        job_on(site, notes).run()
    assert take_mapped(notes) == names[:15]
    assert not Path("out").exists()
    (notes / "15").unlink()
    job = job_on(site, notes)
    assert (
        job.explain()[0].reason
        == "there is no output yet, but earlier runs have finished 15 of the files"
    )
    assert job.run().stats["input_records"] == 20
    assert take_mapped(notes) == names[15:]
    assert list(job.cat_output()) == list(range(20))


@pytest.mark.parametrize("place", ["s3", pytest.param("hadoop", marks=pytest.mark.hadoop)])
@pytest.mark.thorough_except("s3")
def test_elsewhere_a_failure_loses_one_wave(request, place, notes, tmp_path):
    site, names = request.getfixturevalue(place), [f"{n:02d}" for n in range(14)]
    write_files(tmp_path / "files", dict.fromkeys(names, "1\n"))
    site.fs.put(tmp_path / "files", "in")
    (notes / "13").touch()
    with pytest.raises(TaskError):
        job_on(site, notes).run()
    (notes / "13").unlink(), take_mapped(notes)
    assert job_on(site, notes).run().stats["input_records"] == 14
    assert "13" in (again := take_mapped(notes))
    assert set(again) <= set(names[10:])


@pytest.mark.thorough_except("local")
@pytest.mark.parametrize("place", ["local", pytest.param("yarn", marks=pytest.mark.hadoop)])
def test_a_large_file_is_split_and_keeps_its_order(request, place, notes):
    site = request.getfixturevalue(place)
    site.write("in/a", "".join(f"{n}\n" for n in range(3000)))
    site.manager = site.new_manager(split_mb=0.004)
    job = job_on(site, notes, part_mb=0.002, properties={"mapreduce.job.maps": 3})
    job.run()
    assert len(take_mapped(notes)) > 2
    assert list(job.cat_output()) == list(range(3000))


def test_other_parts_are_not_touched(local, notes):
    write_files("in", {"a": "1", "b": "2"})
    (job := job_on(local, notes)).run()
    before = {path: path.stat().st_ino for path in Path("out").glob("part-*")}
    write_files("in", {"c": "3"})
    job.run()
    assert {path: path.stat().st_ino for path in before} == before
    assert list(job.cat_output()) == [1, 2, 3]


def test_a_change_of_settings_or_side_inputs_maps_all_again(local, notes):
    write_files(".", {"in/a": "1", "in/b": "2", "side": "1"})
    job_on(local, notes, side_inputs={"x": "side"}).run()
    write_files(".", {"side": "22"})
    for more, reason in ({}, "the side input x"), ({"compression": "gzip"}, "compression"):
        take_mapped(notes)
        job = job_on(local, notes, side_inputs={"x": "side"}, **more)
        assert job.explain()[0].reason == f"{reason} has changed"
        job.run()
        assert (take_mapped(notes), list(job.cat_output())) == (["a", "b"], [1, 2])


def test_a_growing_list_of_paths_is_no_change_of_settings(local, notes):
    write_files("in", {"a": "1", "b": "2"})
    job_on(local, notes, input_paths=["in/a"]).run()
    job_on(local, notes, input_paths=["in/a", "in/b"]).run()
    assert take_mapped(notes) == ["a", "b"]


def test_a_lost_part_is_made_again(local, notes):
    write_files("in", {"a": "1", "b": "2"})
    (job := job_on(local, notes)).run()
    take_mapped(notes), max(Path("out").glob("part-*")).unlink()
    job.run()
    assert (take_mapped(notes), list(job.cat_output())) == (["b"], [1, 2])


@pytest.mark.parametrize("allow_empty_input", [False, True])
def test_finding_none_of_the_earlier_files_is_an_error(local, notes, allow_empty_input):
    write_files("in", {"a": "1"})
    (job := job_on(local, notes, allow_empty_input=allow_empty_input)).run()
    Path("in/a").unlink()
    if not allow_empty_input:
        write_files("in", {"b": "2"})
    with pytest.raises(HadoopFileNotFoundError, match="mounted"):
        job.run()
    assert list(job.cat_output()) == [1]
    job.rm_output(), job.run()
    assert list(job.cat_output()) == ([] if allow_empty_input else [2])


@pytest.mark.thorough_except("local")
def test_columns_widen_and_narrow_as_from_scratch(site, notes):
    job = job_on(site, notes, serialization={"output": "parquet"})

    def run():
        job.run()
        return take_mapped(notes), repr(list(job.cat_output()))

    site.write("in/a", '{"n": 1}\n')
    assert run() == (["a"], "[{'n': 1}]")
    site.write("in/b", '{"n": 0.5, "m": "x"}\n')
    assert run() == (["b"], "[{'n': 1.0, 'm': None}, {'n': 0.5, 'm': 'x'}]")
    site.fs.rm("in/b")
    assert run() == (["a"], "[{'n': 1}]")


def test_a_table_loses_the_partitions_of_a_removed_file(local, notes):
    write_files("in", {"a": '{"day": 1, "n": 1}', "b": '{"day": 2, "n": 2}\n{"day": 1, "n": 3}'})
    job = job_on(local, notes, partition_by="day", serialization={"output": "parquet"})
    job.run()
    assert pyarrow.parquet.read_table("out").num_rows == 3
    Path("in/b").unlink()
    job.run()
    assert list(job.cat_output()) == [{"n": 1, "day": 1}]
    assert not Path("out/day=2").exists()


def test_the_budget_of_errors_covers_the_kept_files(local, notes):
    write_files("in", {"a": rows(7)})
    (job := job_on(local, notes, mapper=Sorts, max_errors=1)).run()
    write_files("in", {"b": rows(14)})
    with pytest.raises(TaskError, match="2 bad records"):
        job.run()
    assert len(list(job.cat_skipped())) == 1


def test_files_whose_skips_broke_the_budget_are_mapped_again(local, notes):
    def needs_a_service(number):
        return number // (notes / "up").exists()

    write_files("in", {"a": "1", "b": "2"})
    job = job_on(local, notes, mapper=needs_a_service, max_errors=1)
    with pytest.raises(TaskError, match="2 bad records"):
        job.run()
    (notes / "up").touch(), job.run()
    assert list(job.cat_output()) == [1, 2]


def test_a_file_that_was_swapped_during_the_run_is_mapped_again(local, notes):
    path = Path("in/a").absolute()

    def swaps(number):
        if (notes / "other").exists():
            path.rename(notes / "original"), (notes / "other").rename(path)
            return -1
        return number

    write_files(".", {"in/a": "1", notes / "other": "2"})
    job = job_on(local, notes, mapper=swaps)
    with pytest.raises(TaskError, match="was replaced"):
        job.run()
    (notes / "original").replace(path), job.run()
    assert list(job.cat_output()) == [1]


def test_an_input_jobs_files_do_not_hide_that_the_others_are_gone(local, notes):
    write_files(".", {"in/a": "1", "other": "2"})
    first = local.job(input_paths="other", output_path="first", resume=True)
    (job := job_on(local, notes, input_jobs=first, allow_empty_input=True)).run()
    Path("in/a").unlink()
    with pytest.raises(HadoopFileNotFoundError, match="mounted"):
        job.run()


def test_a_kill_at_any_change_shows_the_old_output_or_the_new_or_none(local, tmp_path):
    nights, states = Nights(local.manager, tmp_path / "nights", "files"), []
    for number in range(100):
        nights.write("a", [{"n": 7 * number + 2, "day": 1}])
        old, new = nights.read(), nights.expected(None)
        was_killed, now = nights.kill(number), nights.read()
        assert all(now[name] in (old[name], new[name], None) for name in now)
        states.append(now[None] and now[None] == new[None])
        nights.job.run()
        assert nights.read() == new
        if not was_killed:
            break
    assert {False, None, True} == set(states)


def test_an_output_that_is_read_by_its_path_may_get_all_new_parts(local, notes):
    for text in "1", "22":
        write_files("in", {"a": text})
        job_on(local, notes, output_path="first").run()
        (job := job_on(local, notes, input_paths="first")).run()
    assert list(job.cat_output()) == [22]


def test_a_chain_passes_on_only_what_is_new(local, notes):
    def run():
        first = job_on(local, notes, mapper=None, conf=None, output_path="first")
        job = job_on(local, notes, input_paths=None, input_jobs=first)
        job.run()
        return len(take_mapped(notes)), sorted(job.cat_output())

    write_files("in", {"a": "1", "b": "2"})
    assert run() == (2, [1, 2])
    write_files("in", {"a": "11", "c": "3"})
    assert run() == (2, [2, 3, 11])


@pytest.mark.thorough_except("local")
def test_programs_and_functions_with_a_writer(site):
    def shout(_, line, writer):
        writer.emit(line, "!")

    site.write("in/a", "a\n")
    jobs = [
        site.job(input_paths="in", output_path=f"out{n}", mapper=mapper, resume="files")
        for n, mapper in enumerate([Command(["sed", "s/$/\t!/"]), shout])
    ]
    for job in jobs:
        job.run()
        assert list(job.cat_output()) == [("a", "!")]


def test_it_replaces_only_an_output_that_was_made_to_be_resumed(local, notes):
    write_files("in", {"a": '{"day": 1, "n": 1}'})
    job_on(local, notes, resume=True).run()
    (job := job_on(local, notes)).run()
    assert list(job.cat_output()) == [{"day": 1, "n": 1}]
    assert not job_on(local, notes, resume=True).run().resumed
    table = {"output_path": "table", "partition_by": "day", "serialization": {"output": "jsonl"}}
    job_on(local, notes, **table).run()
    job_on(local, notes, **table, resume=False, overwrite="partitions").run()
    with pytest.raises(OutputExistsError):
        job_on(local, notes, **table).run()


@pytest.mark.parametrize("resume", ["files", False])
def test_of_two_runs_at_once_the_later_one_publishes_nothing(local, notes, resume):
    def waits(number):
        while number == 2 and not (notes / "go").exists():
            time.sleep(0.01)
        return number

    write_files("in", {"a": "1"})
    slow = local.job(
        input_paths=["in/a", local.write("b", "2")], mapper=waits, output_path="out", resume="files"
    )
    promise = slow.run_async()
    next(line for line in promise.yield_stdout() if "running as" in line)
    quick = local.new_manager().create_job(input_paths="in", output_path="out", resume=resume)
    quick.run()
    (notes / "go").touch()
    with pytest.raises(HadoopRunException):
        promise.join()
    assert list(quick.cat_output()) == [1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reducer": sum}, "partial results"),
        ({"sort_keys": True}, "partial results"),
        ({"overwrite": "partitions", "partition_by": "day"}, "Choose one"),
        ({"output_path": None}, "needs an output_path"),
        ({"resume": "file"}, 'True, False or "files"'),
        ({"input_paths": ["in", "in/a"]}, "overlap"),
    ],
)
def test_what_is_refused(local, notes, arguments, message):
    write_files("in", {"a": "1"})
    with pytest.raises(InvalidJobError, match=message):
        job_on(local, notes, **arguments).run()


def test_simulate_preview_and_the_command_line(local, notes):
    write_files("in", {"a": "1"})
    assert simulate([1], resume="files").output == job_on(local, notes).preview().output == [1]
    done = [cli("run", "in", "-o", "out", "--resume-files", "--json") for _ in range(2)]
    assert [json.loads(each.stdout)["resumed"] for each in done] == [False, True]
