"""Chains, promises and cancelling."""

import logging
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hdpmanager import (
    Command,
    HadoopCmdPromise,
    HadoopRunException,
    JobCancelled,
    Mapper,
    OutputExistsError,
    TaskError,
)
from tests.jobs import RAW, WORD_COUNT, Divide, FromConf, Sleeper, Total, add_up, split_words
from tests.support import python, running_tasks, wait_until


@pytest.fixture
def marks(tmp_path):
    (tmp_path / "marks").mkdir()
    return str(tmp_path / "marks")


@pytest.fixture
def marked(marks):
    """Arguments for a job that leaves a mark each time that it runs."""

    class Marks(Mapper):
        def map(self, record):
            Path(self.conf, str(os.getpid())).touch()
            time.sleep(0.3)
            yield record

    return {"mapper": Marks, "conf": marks}


def test_a_shared_input_job_runs_once(local, marks, marked):
    shared = local.job('"k"\t1', **marked)
    branches = [local.job(input_jobs=[shared]) for _ in range(2)]
    assert local.output(input_jobs=branches, reducer=Total) == [("k", 2)]
    assert len(os.listdir(marks)) == 1


def test_when_an_input_job_runs_again(local, marks, marked):
    shared = local.job("1", **marked)
    promises = [local.job(input_jobs=[shared]).run_async() for _ in range(2)]
    for promise in promises:
        promise.join()
    local.job(input_jobs=[shared]).run()
    assert len(os.listdir(marks)) == 1
    shared.run()
    assert len(os.listdir(marks)) == 2
    shared.rm_output()
    assert local.output(input_jobs=[shared]) == [1]
    assert len(os.listdir(marks)) == 3


def test_a_mapper_reads_each_input_in_its_own_format(local):
    class Shows(Mapper):
        def map(self, record):
            yield repr(record)

    pickled = local.job(
        "1", mapper=FromConf, conf=[(b"k", {1})], serialization={"output": "pickle"}
    )
    raw = local.job(input_paths=local.write("words", "a"), mapper=split_words, reducer=add_up)
    options = {"input_jobs": [pickled, raw], "mapper": Shows, "serialization": RAW}
    output = local.output(input_paths=local.write("text", "x y"), **options)
    assert sorted(output) == ["'a\\t1'", "'x y'", "(b'k', {1})"]


def test_an_explicit_input_format_wins_without_input_paths(local):
    counts = local.job("a", **WORD_COUNT)
    assert local.output(input_jobs=[counts], serialization=RAW) == ['"a"\t1']


@pytest.mark.thorough
def test_classes_functions_and_commands_in_one_chain(site):
    upper = site.job("a b\nb\n", mapper=Command(["tr", "a-z", "A-Z"]))
    counts = site.job(input_jobs=[upper], mapper=split_words, reducer=add_up)
    assert site.output(input_jobs=[counts]) == ["A\t1", "B\t2"]


def test_a_failure_cancels_the_other_input_jobs(local, marks):
    class FailsLater(Mapper):
        def map(self, line):
            while not os.listdir(self.conf):  # which shows that the two run side by side
                time.sleep(0.02)
            raise KeyError("late")

    manager = local.new_manager(workers=2)
    inputs = [
        manager.create_job(input_paths=local.write("in", "1"), mapper=mapper, conf=marks)
        for mapper in (Sleeper, FailsLater)
    ]
    with pytest.raises(TaskError, match="late"):
        manager.create_job(input_jobs=inputs, output_path="out").run()
    assert not running_tasks(marks)
    assert local.names() == ["in"]


def test_an_existing_output_stops_a_chain_before_any_work(local, marks, marked):
    local.write("out/part-00000", "1")
    with pytest.raises(OutputExistsError):
        local.job(input_jobs=[local.job("1", **marked)], output_path="out").run()
    assert os.listdir(marks) == []


def test_an_input_job_replaces_its_output_by_default(local):
    local.write("_middle/part-00007", "7")
    assert local.output(input_jobs=[local.job("1", output_path="_middle")]) == [1]


def test_cancelling_one_reader_leaves_a_shared_job_to_the_other(local, marked):
    shared = local.job("1", **marked)
    first, second = (local.job(input_jobs=[shared]) for _ in range(2))
    cancelled, kept = first.run_async(), second.run_async()
    cancelled.cancel()
    kept.join()
    assert list(second.cat_output()) == [1]


def test_jobs_share_no_settings_even_from_several_threads(local):
    local.write("in", "1")
    conf = ["at creation"]
    first = local.job(input_paths="in", mapper=FromConf, conf=conf)
    conf[0] = "later"

    def output(number):
        return local.output(input_paths="in", mapper=FromConf, conf=[number])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(output, range(4))) == [[0], [1], [2], [3]]
    first.run()
    assert list(first.cat_output()) == ["at creation"]


def test_the_process_is_left_as_it_was(local):
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        loggers = [logging.getLogger(name).handlers[:] for name in (None, "hdpmanager")]
        return os.getcwd(), sys.path[:], dict(os.environ), handlers, loggers, repr(arguments)

    arguments = {"input_paths": [local.write("in", "a")], "job_env": {"requires": []}, **WORD_COUNT}
    before = state()
    with local.new_manager() as manager:
        manager.create_job(**arguments).run()
    assert state() == before


def test_time_out_and_cancel(site, marks):
    promise = site.job("1", mapper=Sleeper, conf=marks, output_path="out").run_async()
    wait_until(lambda: running_tasks(marks))
    with pytest.raises(TimeoutError):
        promise.join(0.05)
    assert not promise.done()
    assert "running as" in next(line for line in promise.yield_stdout() if "running as" in line)
    promise.cancel()
    assert promise.done()
    for _ in range(2):
        with pytest.raises(JobCancelled):
            promise.join()
    wait_until(lambda: not running_tasks(marks), 5)
    assert site.names() == ["in.txt"]


def test_cancel_waits_for_a_task_that_is_slow_to_die(local, marks):
    class Large(Sleeper):
        def setup(self):
            self.ballast = b"x" * 2**27  # the system frees this before it closes the task's files

    promise = local.job("1", mapper=Large, conf=marks).run_async()
    wait_until(lambda: running_tasks(marks))
    promise.cancel()
    assert not running_tasks(marks)


def test_cancel_does_not_wait_for_a_daemon_that_keeps_a_task_s_log_open(local, marks):
    class StartsDaemon(Sleeper):
        def setup(self):
            daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
            Path(self.conf).with_name("daemon").write_text(str(daemon.pid))

    promise = local.job("1", mapper=StartsDaemon, conf=marks).run_async()
    wait_until(lambda: running_tasks(marks))
    promise.cancel()
    os.kill(int(Path(marks).with_name("daemon").read_text()), signal.SIGKILL)  # it still lives
    assert not running_tasks(marks)


def test_an_exception_in_the_with_block_cancels(local, marks):
    with pytest.raises(KeyError), local.new_manager() as manager:
        job = manager.create_job(input_paths=local.write("in", "1"), mapper=Sleeper, conf=marks)
        promise = manager.create_job(input_jobs=[job]).run_async()
        wait_until(lambda: running_tasks(marks))
        raise KeyError
    assert not running_tasks(marks)
    with pytest.raises(JobCancelled):
        promise.join(0)


def test_a_failure_that_nothing_joined_is_logged(local, caplog):
    with local.new_manager() as manager:
        manager.create_job(input_paths=local.write("in", "0"), mapper=Divide).run_async()
    assert "ZeroDivisionError" in caplog.text


def test_the_log_can_be_read_again(local, capsys):
    promise = local.job("1").run_async()
    lines = list(promise.yield_stdout())
    assert promise.join() is promise.join()
    promise.print_stdout()
    assert capsys.readouterr().out.splitlines() == lines != []


class TestAnyProcess:
    def start(self, code, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return HadoopCmdPromise(subprocess.Popen([sys.executable, "-c", code], **pipes, **options))

    @pytest.mark.parametrize("text", [False, True])
    def test_more_output_than_a_pipe_holds(self, text):
        code = "import sys\nfor out in sys.stderr, sys.stdout: out.write('line\\n' * 150_000)"
        promise = self.start(code, text=text)
        promise.join(60)
        assert list(promise.yield_stdout()) == ["line"] * 300_000

    def test_failure(self):
        with pytest.raises(HadoopRunException, match="status 1") as caught:
            self.start("raise SystemExit('broken')").join()
        assert caught.value.stderr == "broken"

    def test_cancel(self):
        promise = self.start("import time; time.sleep(600)")
        promise.cancel()
        with pytest.raises(JobCancelled):
            promise.join()


def test_a_job_over_several_files_outlasts_the_end_of_its_script(local):
    for name in "abc":
        local.write(f"in/{name}", "1")
    job = "create_job(input_paths='in', output_path='out')"
    python("-c", f"import hdpmanager; hdpmanager.HadoopManager().{job}.run_async()")
    assert list(local.fs.cat("out")) == ["1"] * 3
