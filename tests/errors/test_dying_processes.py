"""Processes that die and disks that fail, on the local engine."""

import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from hdpmanager import (
    Command,
    HadoopManager,
    HadoopRunException,
    InvalidJobError,
    Mapper,
    OutputExistsError,
    Reducer,
    TaskError,
)
from tests.jobs import RAW, leave_mark
from tests.support import (
    ROOT,
    python,
    run,
    running_tasks,
    wait_until,
    write_files,
)


def test_a_killed_task_runs_again_and_counts_once(local):
    def die_at_first():
        if not os.environ["mapreduce_task_attempt_id"].endswith("_3"):
            os.kill(os.getpid(), signal.SIGKILL)

    class Fragile(Mapper):
        def map(self, number):
            self.count("seen")
            yield number, number

        def teardown(self):
            die_at_first()

    class AlsoFragile(Reducer):
        def teardown(self):
            die_at_first()

    job = local.job("".join(f"{n}\n" for n in range(20_000)), mapper=Fragile, reducer=AlsoFragile)
    assert job.run().counters == {"Fragile": {"seen": 20_000}}
    assert sorted(job.cat_output()) == [(n, n) for n in range(20_000)]


@pytest.mark.parametrize(
    ("end", "runs", "message"), [("kill -9 $$", 4, "signal 9"), ("exit 3", 1, "status 3")]
)
def test_only_a_kill_is_retried_and_only_three_times(local, tmp_path, end, runs, message):
    mapper = Command(["sh", "-c", f'echo >> "$0"; {end}', tmp_path / "runs"])
    with pytest.raises(TaskError, match=message):
        local.output("1", mapper=mapper)
    assert len((tmp_path / "runs").read_text()) == runs


def test_no_task_nor_its_child_outlives_a_killed_driver(local):
    os.mkdir("marks")
    program = f"""
import subprocess, sys
sys.path.append({str(ROOT)!r})
from hdpmanager import HadoopManager, Mapper
from tests.jobs import leave_mark

class Parent(Mapper):
    def setup(self):
        mark = leave_mark("{local.base}/marks")
        subprocess.run(["sh", "-c", 'touch "$0"; sleep 600', "{local.base}/up"], pass_fds=[mark])

HadoopManager(tmp_dir="tmp").create_job(input_paths="in", mapper=Parent, output_path="d/out").run()
"""
    local.write("in", "1")
    with subprocess.Popen([sys.executable, "-c", program]) as driver:
        wait_until(lambda: os.path.exists("up") and running_tasks("marks"))
        driver.kill()
    wait_until(lambda: not running_tasks("marks"), 5)
    with HadoopManager(tmp_dir="tmp") as manager:
        manager.create_job(input_paths="in", output_path="d/out").run()
    assert (os.listdir("d"), os.listdir("tmp")) == (["out"], [])


@pytest.mark.parametrize(("renames", "survivor"), [(0, "old"), (1, "old"), (2, "new")])
def test_a_kill_around_the_renames_of_a_replacement(local, renames, survivor):
    program = f"""
import os
from hdpmanager import HadoopManager
rename, left = os.rename, [{renames}]
def fatal(source, target):
    if "_attempt-" in source:  # A task's files join the others, long before the replacement.
        return rename(source, target)
    if left[0]:
        rename(source, target)
        left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), 9)
os.rename = fatal
manager = HadoopManager(tmp_dir="tmp")
manager.create_job(input_paths="new", output_path="d/out", overwrite=True).run()
"""
    write_files(".", {"new": '"new"', "d/out/part-00000": '"old"'})
    python("-c", program, status=-9)
    assert os.path.exists("d/out") == (renames != 1)
    with pytest.raises(OutputExistsError):
        local.job(input_paths="new", output_path="d/out").run()
    assert list(local.fs.cat("d/out", "json")) == [survivor]
    assert os.listdir("d") == ["out"]


def test_a_thread_that_never_ends_does_not_hold_up_the_job(local):
    class Leaves(Mapper):
        def setup(self):
            threading.Thread(target=time.sleep, args=(3600,)).start()

    assert local.output("1", mapper=Leaves) == [1]


def test_an_input_that_vanishes(local):
    class Removes(Mapper):
        def map(self, number):
            for path in Path(self.input_path).parent.iterdir():
                path.unlink()

    write_files("in", {"a": "1", "b": "2"})
    job = local.new_manager(workers=1).create_job(
        input_paths="in", mapper=Removes, output_path="out"
    )
    with pytest.raises(TaskError, match=r"No such file.*/in/b"):
        job.run()
    assert local.names() == ["in"]


@pytest.mark.parametrize(
    ("place", "size"),
    [
        ("output_path='small/out'", "6m"),
        ("num_reducers=1", "6m"),
        ("name='its egg'", "200k"),
        ("name='its egg'", "8k"),
    ],
)
def test_a_full_disk(local, place, size):
    """The output, or else the scratch space, is a small tmpfs in a namespace of its own."""
    if subprocess.run("unshare -rm true", shell=True, capture_output=True, check=False).returncode:
        pytest.skip("needs mount namespaces")
    write_files(
        ".", {"in": "".join(f"{n}\t{n}\n" for n in range(600_000)), "small/mount point": ""}
    )
    program = f"""
import os, hdpmanager
with hdpmanager.HadoopManager(tmp_dir=None if "small" in {place!r} else "small") as m:
    try: m.create_job(input_paths="in", {place}).run()
    except hdpmanager.HadoopRunException as error: print(error)
print(os.listdir("small"), sorted(os.listdir()))
"""
    script = f'mount -t tmpfs -o size={size} none small && exec "$0" -c "$1"'
    lines = run("unshare", "-rm", "sh", "-c", script, sys.executable, program).stdout.splitlines()
    assert "No space left on device" in lines[0]
    assert lines[-1] == "[] ['in', 'small']"


def test_many_reducers_and_spills_within_100_open_files(local):
    program = """
import resource
from hdpmanager import HadoopManager
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
with HadoopManager(memory_mb=0.05) as m:
    for reducers in 1, 200:
        job = m.create_job(input_paths="in", num_reducers=reducers)
        job.run()
        print(sum(value for _, value in job.cat_output()))
"""
    local.write("in", "".join(f"{n % 5}\t{n}\n" for n in range(200_000)))
    assert python("-c", program).stdout.split() == [str(sum(range(200_000)))] * 2


DRIVER = """
import fcntl, os, sys
from hdpmanager import HadoopManager, Mapper, Reducer

if "mapreduce_task_id" in os.environ:
    mark = open(os.path.join(os.environ["MARKS"], str(os.getpid())), "w")
    fcntl.flock(mark, fcntl.LOCK_EX)

class Words(Mapper):
    def map(self, line):
        self.count("lines")
        for word in line.split():
            yield word, self.conf

class Total(Reducer):
    def reduce(self, word, counts):
        total = sum(counts)
        self.write_to(word[:2], (word, total))
        yield word, total

if __name__ == "__main__":
    with HadoopManager(tmp_dir="tmp", workers=2, split_mb=0.2, memory_mb=8) as manager:
        job = manager.create_job(
            input_paths="in", output_path="d/out", mapper=Words, reducer=Total, num_reducers=3,
            conf=int(sys.argv[1]), serialization={"input": "raw"}, overwrite=True,
            env={"MARKS": os.path.abspath("marks")})
        print(flush=True)
        print(job.run().counters["Words"]["lines"])
"""


@pytest.mark.timeout(3600)
def test_random_kills(local, capsys):
    """Set HDP_FAULT_ROUNDS=200 for a longer run."""
    generator = random.Random(1)
    lines = [" ".join(f"w{generator.randrange(9000)}" for _ in range(8)) for _ in range(20_000)]
    counts = Counter(" ".join(lines).split())
    write_files(".", {"in": "\n".join(lines), "driver.py": DRIVER})
    os.mkdir("marks")

    def start(weight):
        driver = subprocess.Popen(
            [sys.executable, "driver.py", str(weight)], stdout=subprocess.PIPE
        )
        driver.stdout.readline()  # the job is about to run
        return driver

    def weight_of_output():
        output = list(local.fs.cat("d/out/part-*", "json"))
        assert sorted(local.fs.cat("d/out/w?", "json")) == sorted(output)
        weight = dict(output)["w0"] // counts["w0"]
        assert sorted(output) == sorted((word, count * weight) for word, count in counts.items())
        assert os.path.exists("d/out/_SUCCESS")
        return weight

    with start(1) as driver:
        began = time.monotonic()
        assert int(driver.stdout.read()) == len(lines)
    duration, earlier, kills = time.monotonic() - began, weight_of_output(), Counter()
    rounds = int(os.environ.get("HDP_FAULT_ROUNDS", "6"))
    while sum(kills.values()) < rounds:
        weight, victim = earlier + 1, generator.choice(["worker", "driver"])
        with start(weight) as driver:
            time.sleep(generator.uniform(0, duration))
            tasks = running_tasks("marks")
            targets = tasks if victim == "worker" else [driver.pid] * (driver.poll() is None)
            with suppress(ProcessLookupError, IndexError):
                os.kill(generator.choice(targets), signal.SIGKILL)
                kills[victim] += 1
            printed = driver.stdout.read()
        wait_until(lambda: not running_tasks("marks"), 5)
        if victim == "worker":
            assert (driver.returncode, int(printed), weight_of_output()) == (0, len(lines), weight)
        with pytest.raises(OutputExistsError):  # the next run finds an output, or restores it
            local.job(input_paths="in", output_path="d/out", serialization=RAW).run()
        assert weight_of_output() in (earlier, weight)
        assert os.listdir("d") == ["out"]
        earlier = weight_of_output()
    with capsys.disabled():
        print(f" kills: {dict(kills)} ", end="")


@pytest.mark.parametrize("call", ["put", "mv"])
def test_a_kill_between_the_renames_of_a_copy_or_move(local, call):
    program = f"""
import os
from hdpmanager import HadoopManager
rename = os.rename
os.rename = lambda source, target: (rename(source, target), os.kill(os.getpid(), 9))
HadoopManager(tmp_dir="tmp").fs.{call}("new", "d/file", overwrite=True)
"""
    write_files(".", {"new": "new", "d/file": "old"})
    python("-c", program, status=-9)
    getattr(local.fs, call)("new", "d/file", overwrite=True)
    assert {path.name: path.read_text() for path in Path("d").iterdir()} == {"file": "new"}


def test_an_import_that_never_ends(local):
    write_files(".", {"slow.py": "import time; time.sleep(600)"})
    with pytest.raises(InvalidJobError, match=r"after 1 seconds.*import_seconds"):
        local.new_manager(import_seconds=1).create_job(input_paths="in", mapper="slow.Task")


def test_a_killed_build(local, monkeypatch):
    write_files("hook", {"sitecustomize.py": "import os; os.kill(os.getpid(), 9)"})
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("hook"))
    with pytest.raises(HadoopRunException, match="egg was killed by signal 9"):
        local.job(input_paths="in", job_env={"packages": []})


def test_a_child_that_resists_ends_with_the_job(local):
    class Parent(Mapper):
        def setup(self):
            script = 'trap "" TERM; echo; sleep 600'
            options = {"pass_fds": [leave_mark(self.conf)], "stdout": subprocess.PIPE}
            subprocess.Popen(["sh", "-c", script], **options).stdout.readline()

    os.mkdir("marks")
    assert local.output("1", mapper=Parent, conf=f"{local.base}/marks") == [1]
    wait_until(lambda: not running_tasks("marks"), 5)


def test_the_umask_at_the_time_of_the_run_counts(local):
    job, before = local.job("1", output_path="out"), os.umask(0o077)
    try:
        job.run()
    finally:
        os.umask(before)
    assert os.stat("out/part-00000").st_mode & 0o777 == 0o600
