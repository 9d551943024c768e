"""`explain` says what a run would do, and `result` what it has done."""

import json
import sys
from pathlib import Path

import pytest

from hdpmanager import OutputExistsError, TaskError
from tests.support import cli, write_files


@pytest.fixture
def chain(local):
    write_files(".", {"jobs.py": "def same(n):\n    return n\n", "logs/01": "1"})

    def make(**arguments):
        sys.modules.pop("jobs", None)
        manager = local.new_manager()
        usual = {"input_paths": "logs", "mapper": "jobs.py:same", "resume": True}
        clean = manager.create_job(name="clean", output_path="clean", **{**usual, **arguments})
        return clean, manager.create_job(
            name="sum", input_jobs=clean, output_path="sum", resume=True
        )

    return make


def assert_runs_because(jobs, reason):
    clean, last = jobs
    expected = [("clean", True, reason), ("sum", True, "runs after clean")]
    assert last.explain() == expected
    assert clean.result is last.result is None
    promise = last.run_async()
    assert promise.join() is last.result
    assert {f"{name}: {text}" for name, _, text in expected} <= set(promise.yield_stdout())
    assert [each.runs for each in last.explain()] == [False, False]


@pytest.mark.parametrize("resume", [True, "files"])
def test_each_reason_is_specific_and_a_run_logs_it(chain, resume):
    assert_runs_because(chain(resume=resume), "there is no output yet")
    logs = Path("logs").absolute()
    write_files(logs, {"02": "2", "03": "3"})
    assert_runs_because(chain(resume=resume), f"2 new inputs: {logs}/02, {logs}/03")
    write_files(logs, {"02": "22"}), (logs / "03").unlink()
    assert_runs_because(
        chain(resume=resume), f"1 changed input: {logs}/02; 1 removed input: {logs}/03"
    )
    write_files(".", {"jobs.py": "def same(n):\n    return n + 0\n"})
    assert_runs_because(chain(resume=resume), "jobs.py has changed")
    assert_runs_because(chain(resume=resume, max_errors=1), "max_errors has changed")
    min(Path("clean").glob("part-*")).unlink()
    assert_runs_because(
        chain(resume=resume, max_errors=1), "a file of the output is missing or has changed"
    )


def test_it_prints_as_a_table_and_writes_nothing(chain):
    assert str(chain()[1].explain()).splitlines() == [
        "Job    Runs  Reason",
        "clean  yes   there is no output yet",
        "sum    yes   runs after clean",
    ]
    assert not Path("clean").exists()


def test_jobs_with_no_resume(local):
    first = local.job("1\n", name="first")
    last = local.job(input_jobs=first, name="last", output_path="out")
    first.run()
    assert last.explain() == [
        ("first", False, "it has run in this manager"),
        ("last", True, "resume is not set"),
    ]
    last.run()
    with pytest.raises(OutputExistsError):
        last.explain()


def test_a_record_with_only_a_fingerprint_is_still_judged(chain):
    chain(code_version="1")[0].run()
    path = Path("clean/_hdpmanager.json")
    record = json.loads(path.read_text())
    del record["facts"], record["inputs"]
    path.write_text(json.dumps(record))
    assert not chain(code_version="1")[0].explain()[0].runs
    assert (
        chain(code_version="2")[0].explain()[0].reason
        == "its code, settings or inputs have changed"
    )


def test_every_job_of_a_chain_has_its_last_result(local):
    first = local.job("1\n2\n")
    last = local.job(input_jobs=first, mapper=lambda n: 1 // n)
    last.run()
    assert first.result.stats["output_records"] == 2
    local.write("in.txt", "0\n"), first.run()
    with pytest.raises(TaskError):
        last.run()
    assert (first.result.stats["output_records"], last.result) == (1, None)


def test_on_the_command_line(local):
    write_files(".", {"in": "1"})
    words = "run", "in", "-o", "out", "--resume"
    assert "identity  yes   there is no output yet" in cli(*words, "--explain").stdout
    result = json.loads(cli(*words, "--json").stdout)
    assert (result["stats"], result["warnings"]) == ({"input_records": 1, "output_records": 1}, [])
    assert json.loads(cli(*words, "--explain", "--json").stdout)[0]["runs"] is False
    assert "-o or --save" in cli("run", "in", "--json", status=2).stderr
