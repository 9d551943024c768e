"""Output is whole or absent, and an earlier one is never harmed."""

import json
import os
import stat
from pathlib import Path

import pytest

from hdpmanager import (
    HadoopFileNotFoundError,
    InvalidJobError,
    Mapper,
    OutputExistsError,
    TaskError,
)
from tests.jobs import WORD_COUNT, Divide, FromConf
from tests.support import python, wait_until, write_files


def test_overwrite(site):
    site.job("a b c", output_path="o [1]", num_reducers=3, **WORD_COUNT).run()
    earlier = site.parts("o [1]")
    with pytest.raises(OutputExistsError, match="overwrite=True"):
        site.job("1", output_path="o [1]").run()
    with pytest.raises(TaskError):
        site.job("0", mapper=Divide, output_path="o [1]", overwrite=True).run()
    assert site.parts("o [1]") == earlier
    assert site.output("d", output_path="o [1]", overwrite=True, **WORD_COUNT) == [("d", 1)]
    assert list(site.parts("o [1]")) == ["part-00000"]
    assert site.names() == ["in.txt", "o [1]"]


@pytest.mark.parametrize("name", ["out/thesis.tex", "out/part-00000/a", "out/.git", "out"])
def test_what_is_not_job_output_is_never_replaced(site, name):
    site.write(name, "precious")
    with pytest.raises(OutputExistsError):
        site.job("1", output_path="out", overwrite=True).run()
    with pytest.raises(OutputExistsError):
        site.job("1", output_path="out").rm_output()
    assert list(site.fs.cat(name)) == ["precious"]


@pytest.mark.thorough
def test_a_temporary_output_is_private_and_goes_with_the_manager(site):
    with site.new_manager() as manager:
        job = manager.create_job(input_paths=site.write("in", "1"))
        path = job.get_output_path()
        assert job.run().output_path == path
        folder = os.path.dirname(path)
        listed = {file.path: file.permissions for file in site.fs.ls(os.path.dirname(folder))}
        assert listed[folder] == "drwx------"
    assert not site.fs.exists(folder)
    with pytest.raises(HadoopFileNotFoundError, match="temporary"):
        list(job.cat_output())
    with pytest.raises(InvalidJobError, match="closed"):
        job.run()


@pytest.mark.parametrize("keep_temp", [False, True])
def test_the_manager_removes_what_it_made_and_nothing_else(local, keep_temp):
    write_files("tmp", {"mine": ""})
    with local.new_manager(tmp_dir="tmp", keep_temp=keep_temp) as manager:
        manager.create_job(input_paths=local.write("in", "1")).run_async()
    made = [path for path in Path("tmp").iterdir() if path.name != "mine"]
    assert Path("tmp/mine").exists()
    assert [stat.S_IMODE(path.stat().st_mode) for path in made] == [0o700] * 2 * keep_temp


def test_a_manager_without_with_finishes_its_jobs_and_cleans_up(local):
    local.write("in", "1")
    program = """
from hdpmanager import HadoopManager
m = HadoopManager(tmp_dir="tmp")
m.create_job(input_jobs=[m.create_job(input_paths="in")], output_path="out").run_async()
"""
    python("-W", "error", "-c", program)
    assert list(local.fs.cat("out")) == ["1"]
    assert os.listdir("tmp") == []


def test_rm_output(local):
    job = local.job(input_paths="in", output_path="o*")
    local.write("o*/part-00000", "1")
    local.write("other", "1")
    job.rm_output()
    job.rm_output()
    assert local.names() == ["other"]
    with pytest.raises(HadoopFileNotFoundError, match="Run the job first"):
        list(job.cat_output())


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.thorough
def test_of_two_racing_jobs_one_wins_whole(site, tmp_path, overwrite):
    class Waits(Mapper):
        def map(self, line):
            import time

            Path(self.conf, str(os.getpid())).touch()
            while os.path.exists(self.conf):
                time.sleep(0.02)
            yield "slow"

    gate = tmp_path / "gate"
    gate.mkdir()
    if overwrite:
        site.write("out/part-00000", "0")
    options = {"output_path": "out", "overwrite": overwrite}
    slow = site.job("1", mapper=Waits, conf=str(gate), **options).run_async()
    wait_until(lambda: os.listdir(gate))
    fast = site.new_manager().create_job(
        input_paths="in.txt", mapper=FromConf, conf=["fast"], **options
    )
    fast.run()
    gate.rename(tmp_path / "open")
    with pytest.raises(OutputExistsError, match="while this job ran"):
        slow.join()
    assert list(fast.cat_output()) == ["fast"]
    assert wait_until(site.names) == ["in.txt", "out"]


class TestResume:
    def test_an_up_to_date_output_is_kept(self, site):
        def run():
            manager = site.new_manager()
            options = {"input_paths": "in", "output_path": "out", "resume": True}
            return manager.create_job(mapper=Divide, max_errors=1, **options).run()

        site.write("in", "1\n0\n")
        first, second = run(), run()
        assert (first.resumed, second.resumed) == (False, True)
        assert (second.counters, second.stats) == (first.counters, first.stats)
        assert json.loads("".join(site.fs.cat("out/_hdpmanager.json")))["version"] == 1
        site.write("in", "2\n0\n")
        assert not run().resumed
        assert list(site.fs.cat("out", "json")) == [("quotient", 6)]

    def test_any_change_or_doubt_runs_it_again(self, local):
        options = {"input_paths": "in", "output_path": "out", "resume": True, "files": ["table"]}
        write_files(".", {"in/a": "1", "table": "a"})
        local.job(**options).run()
        changes = [
            lambda: options.update(conf={"a": 1}),
            lambda: options.update(num_reducers=0, env={"A": "b"}),
            lambda: options.update(compression="gzip"),
            lambda: write_files(".", {"table": "b"}),
            lambda: write_files(".", {"in/b": "2"}),
            lambda: os.utime("in/a", ns=(0, os.stat("in/a").st_mtime_ns + 2_000_000)),
            lambda: os.unlink("out/part-00000.gz"),
            lambda: write_files(".", {"out/_hdpmanager.json": "{"}),
        ]
        for change in changes:
            change()
            job = local.job(**options)
            assert [job.run().resumed, job.run().resumed] == [False, True]

    def test_an_output_with_no_record_follows_overwrite(self, local):
        local.job("1", output_path="out").run()
        with pytest.raises(OutputExistsError):
            local.job("1", output_path="out", resume=True).run()
        assert not local.job("1", output_path="out", resume=True, overwrite=True).run().resumed

    def test_mending_the_last_reducer_reruns_it_alone(self, local):
        script = """
            import logging
            from hdpmanager import HadoopManager, Reducer

            class Last(Reducer):
                def reduce(self, key, values):
                    yield key, %s

            if __name__ == "__main__":
                logging.basicConfig(level="INFO")
                with HadoopManager() as m:
                    first = m.create_job(
                        input_paths="in", output_path="a", resume=True, code_version="1",
                        conf=set("a set's order differs from run to run".split()), name="first")
                    last = m.create_job(
                        input_jobs=[first], reducer=Last, output_path="b", resume=True, name="last")
                    last.run()
        """
        local.write("in", "1\t2\n")

        def run(expression, **options):
            write_files(".", {"chain.py": script % expression})
            log = python("chain.py", **options).stderr
            return [name for name in ("first", "last") if f"{name}: running" in log]

        assert run("typo", status=1) == ["first", "last"]
        assert run("sum(values)") == ["last"]
        assert run("sum(values)") == []
        assert run("max(values)") == ["last"]
