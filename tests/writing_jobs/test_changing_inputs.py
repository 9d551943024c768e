"""An input that is replaced while a job reads it fails the job. One that only grows does not."""

import os
import time
from pathlib import Path

import pytest

from hdpmanager import HadoopRunException, Mapper, TaskError
from tests.support import wait_until


def changing_job(local, change, split_bytes=1000):
    class Changes(Mapper):
        def setup(self):
            if os.environ["mapreduce_map_input_start"] == "0":
                change(Path(self.input_path))

    manager = local.new_manager(workers=1, split_mb=split_bytes / 2**20)
    return manager.create_job(input_paths="in", mapper=Changes, output_path="out")


@pytest.mark.parametrize("lines", [500, 1000, 2000])
@pytest.mark.parametrize("by_rename", [False, True])
def test_an_input_that_is_replaced_between_splits(local, lines, by_rename):
    def replace(path):
        target = path.with_name("new") if by_rename else path
        target.write_text("2\n" * lines)
        target.replace(path)

    local.write("in", "1\n" * 1000)
    with pytest.raises(TaskError, match="/in was replaced"):
        changing_job(local, replace).run()
    assert local.names() == ["in"]


@pytest.mark.parametrize(("by_rename", "changed"), [(True, 1), (False, 20_000)])
def test_a_larger_file_with_the_same_ends(local, by_rename, changed):
    def replace(path):
        target = path.with_name("new") if by_rename else path
        target.write_text("1\n" * 3000 + "2\n" * changed + "1\n" * (47_001 - changed))
        target.replace(path)

    local.write("in", "1\n" * 50_000)
    with pytest.raises(TaskError, match="/in was replaced"):
        changing_job(local, replace, split_bytes=60_000).run()


def test_an_input_that_is_replaced_on_either_engine(site, tmp_path):
    class Waits(Mapper):
        def setup(self):
            Path(self.conf, "started").touch()
            while not Path(self.conf, "replaced").exists():
                time.sleep(0.05)

    promise = site.job("1\n" * 10, mapper=Waits, conf=str(tmp_path)).run_async()
    wait_until((tmp_path / "started").exists)
    site.write("in.txt", "2\n" * 20)
    (tmp_path / "replaced").touch()
    with pytest.raises(HadoopRunException, match=r"in\.txt"):
        promise.join()


@pytest.mark.parametrize(("last", "expected"), [("7", [78]), ("7\n", [7])])
def test_a_log_is_read_to_the_end_of_what_was_its_last_line(local, last, expected):
    def append(path):
        with path.open("a") as file:
            file.write("8\n9\n")

    local.write("in", "1\n" * 999 + last)
    job = changing_job(local, append)
    job.run()
    assert list(job.cat_output()) == [1] * 999 + expected
