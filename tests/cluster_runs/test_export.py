"""Exported jobs run from a shell that has no hdpmanager."""

import os
import shutil
from pathlib import Path

import pytest

from hdpmanager import InvalidJobError, OutputExistsError
from tests.jobs import WORD_COUNT, Divide, Stopped, Total
from tests.support import python, run, running_tasks, wait_until, write_files


def run_script(folder, cluster, bare_python, **options):
    path = f"{bare_python.parent}:{cluster.home}/bin:/usr/bin:/bin"
    environment = {"PATH": path, "HOME": os.getcwd()}
    run("python3", "-c", "import hdpmanager", env=environment, status=1)
    return run(f"{folder}/run.sh", env=environment, **options)


def test_a_chain_gives_the_same_output(hadoop, cluster, bare_python):
    with hadoop.new_manager(python=None) as manager:
        paths = ["missing", hadoop.write("it's $(a), 日本", "b a b\n")]
        counts = manager.create_job(
            input_paths=paths, skip_missing_input_paths=True, name="x\n$(touch hit)", **WORD_COUNT
        )
        job = manager.create_job(
            input_jobs=[counts],
            reducer=Total,
            num_reducers=2,
            output_path="o '[1]'",
            overwrite=True,
        )
        job.run()
        job.export("the export")
    expected = hadoop.parts("o '[1]'")
    hadoop.write("o '[1]'/part-00007", "stale")
    shutil.move("the export", "moved #1")
    run_script("moved #1", cluster, bare_python)
    assert hadoop.parts("o '[1]'") == expected
    assert hadoop.names() == ["it's $(a), 日本", "o '[1]'"]
    assert not hadoop.fs.exists("/tmp/_hdpmanager-export-*")


@pytest.mark.thorough
def test_the_script_stops_at_the_first_failure(hadoop, cluster, bare_python):
    hadoop.job(
        input_jobs=[hadoop.job("0", mapper=Divide, output_path="a")], output_path="b"
    ).export("e")
    assert "ZeroDivisionError" in run_script("e", cluster, bare_python, status=1).stderr
    assert hadoop.names() == ["in.txt"]


def test_a_stopped_task_leaves_no_process(hadoop, cluster, bare_python, tmp_path):
    """With no driver and no YARN, nothing else would clear up."""
    marks = tmp_path / "marks"
    marks.mkdir()
    hadoop.job("1", mapper=Stopped, conf=str(marks), output_path="out").export("e")
    run_script("e", cluster, bare_python, status=1, timeout=120)
    assert os.listdir(marks)
    wait_until(lambda: not running_tasks(marks), 5)


@pytest.mark.parametrize("arguments", [{"max_errors": 1}, {"resume": True}])
def test_what_needs_a_driver_is_refused(local, arguments):
    job = local.job(input_jobs=[local.job(input_paths="in", output_path="out", **arguments)])
    with pytest.raises(InvalidJobError, match=next(iter(arguments))):
        job.export("e")


def test_only_an_earlier_export_is_replaced(local):
    job = local.job(input_paths="in", output_path="out")
    for _ in range(2):
        job.export("e")
    run("sh", "-n", "e/run.sh")
    write_files("mine", {"run.sh": "precious"})
    with pytest.raises(OutputExistsError):
        job.export("mine")


SECRETIVE = """
    import sys
    from hdpmanager import *
    class Task(Mapper):
        def map(self, line):
            try: yield getattr(sys, "ar" + "gv")[1]
            except Exception: yield "a default"
    def main():
        password = sys.argv[1]
        with HadoopManager() as manager:
            job = manager.create_job(input_paths="in", output_path="out", mapper=Task)
            job.export("e")
            job.run()
    if __name__ == "__main__":
        main()
"""


def test_the_scripts_arguments_stay_behind(local):
    write_files(".", {"in": "1", "go.py": SECRETIVE})
    assert (
        "Pass what it needs with conf="
        in python("go.py", "--password=open-sesame", status=1).stderr
    )
    files = [path for path in Path("e").rglob("*") if path.is_file()]
    assert files
    assert not any(b"open-sesame" in path.read_bytes() for path in files)


def test_two_stars_cannot_be_exported(local):
    with pytest.raises(InvalidJobError, match=r"\*\* in"):
        local.job(input_paths="a/**/b").export("e")


SCRIPT = """
    import argparse, hdpmanager
    {}
    def plain(line): return line
    if __name__ == "__main__":
        argparse.ArgumentParser().parse_known_args()
        with hdpmanager.HadoopManager() as manager:
            manager.create_job(input_paths="in", output_path="out", mapper={}).export("export")
"""


@pytest.mark.parametrize(
    ("top", "mapper", "is_needed"),
    [
        ("", "plain", False),
        ("", "lambda line: line", False),
        ("import tools.quiet", "plain", False),
        ("import other", "plain", True),
        ("from tools import relay", "plain", True),
        ("", "'other.plain'", True),
        ("import importlib; importlib.import_module('oth' + 'er')", "plain", True),
        ("def late(line):\n        import other; return line", "lambda line: late(line)", True),
    ],
)
def test_arguments_travel_only_for_code_that_the_job_can_load(local, top, mapper, is_needed):
    reads = "import sys; ARGUMENTS = sys.argv[1:]\ndef plain(line): return line"
    tools = {"__init__": "", "quiet": "", "relay": "from . import loud", "loud": reads}
    write_files(".", {f"tools/{name}.py": code for name, code in tools.items()})
    write_files(".", {"go.py": SCRIPT.format(top, mapper), "other.py": reads})
    python("go.py", "--password=hunter2")
    files = [path for path in Path("export").rglob("*") if path.is_file()]
    assert any(b"hunter2" in path.read_bytes() for path in files) == is_needed
