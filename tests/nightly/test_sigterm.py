"""SIGTERM to a script cancels its jobs, cleans up, and then ends it."""

import signal
import subprocess
import sys
import time

import pytest

from tests.support import python, running_tasks, wait_until, write_files

SCRIPT = """
    import fcntl, os, signal, sys, time
    from hdpmanager import HadoopManager

    def sleeps(marks):
        with open(f"{{marks}}/{{os.getpid()}}", "w") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX)
            time.sleep(100)
        return marks

    if __name__ == "__main__":
        {before}
        manager = HadoopManager(tmp_dir="{scratch}", **{options})
        job = manager.create_job(input_paths="in", mapper=sleeps, output_path="out", split=False)
        try:
            {waiting}
        finally:
            print("unwound")
"""


def terminate(site, folder, waiting, before="", signals=1):
    """Return the script's exit status and what it has printed."""
    (marks := folder / "marks").mkdir(), (scratch := folder / "scratch").mkdir()
    site.write("in", f'"{marks}"')
    options = {name: str(value) for name, value in site.options.items()}
    write_files(".", {"night.py": SCRIPT.format(**locals())})
    with subprocess.Popen(
        [sys.executable, "night.py"], stdout=subprocess.PIPE, text=True
    ) as script:
        wait_until(lambda: running_tasks(marks))
        for _ in range(signals):
            script.terminate(), time.sleep(0.002)
        printed = script.communicate(timeout=90)[0]
    wait_until(lambda: not running_tasks(marks), 30)
    assert not [name for name in site.names() if name == "out" or "hdpmanager" in name]
    assert not any(scratch.iterdir())
    return script.returncode, printed


@pytest.mark.parametrize(
    "waiting", ["job.run()", "with manager: job.run()", "job.run_async(); time.sleep(100)"]
)
def test_it_cleans_up_and_ends_by_the_signal(local, tmp_path, waiting):
    assert terminate(local, tmp_path, waiting) == (-signal.SIGTERM, "unwound\n")


def test_further_signals_do_not_cut_the_cleaning_short(local, tmp_path):
    assert terminate(local, tmp_path, "job.run()", signals=5) == (-signal.SIGTERM, "unwound\n")


def test_it_cancels_the_job_on_yarn(yarn, tmp_path):
    assert terminate(yarn, tmp_path, "job.run()") == (-signal.SIGTERM, "unwound\n")


def test_a_handler_of_the_users_own_is_left_alone(local, tmp_path):
    handler = "signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))"
    assert terminate(local, tmp_path, "with manager: job.run()", handler)[0] == 7


def test_a_closed_manager_and_a_fork_have_no_handler():
    code = """if True:
        import os, signal
        from hdpmanager import HadoopManager

        with HadoopManager():
            print(signal.getsignal(signal.SIGTERM) is signal.SIG_DFL, flush=True)
            if not os.fork():
                print(signal.getsignal(signal.SIGTERM) is signal.SIG_DFL, flush=True)
                os._exit(0)
            os.wait()
        print(signal.getsignal(signal.SIGTERM) is signal.SIG_DFL)
    """
    assert python("-c", code).stdout.split() == ["False", "True", "True"]
