"""The command line."""

import fcntl
import os
import pty
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest

import hdpmanager
from tests.support import EXAMPLES, ROOT, cli, run, running_tasks, wait_until, write_files

WORDCOUNT = EXAMPLES / "functions/wordcount.py"
CLASSES = EXAMPLES / "word_count.py"
HDPMANAGER = [sys.executable, "-m", "hdpmanager"]


@pytest.fixture(autouse=True)
def files(local):
    write_files(
        ".",
        {
            "in": "b a\nb\n",
            "bad.py": """
                def mapper(offset, text, writer):
                    writer.emit(text, int(text))
                def short(text, writer): pass
            """,
            "broken.py": "def mapper(:",
        },
    )


def test_version_and_help():
    assert cli("--version").stdout.startswith(f"hdpmanager {hdpmanager.__version__} (")
    for words in "", "script", "run", "stream", "task", "fs", "fs ls", "fs put":
        assert f"example:\n  hdpmanager {words}" in cli(*words.split(), "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required"),
        ("script nowhere.py in out", "no file"),
        ("script bad.py in out", "no attribute 'reducer'. Name the reduce function with -r"),
        ("script broken.py in out", "broken.py, line 1"),
        ("script --num-reducers 0 -m short bad.py in out", "(key, value, writer)"),
        ("script -D novalue bad.py in out", "NAME=VALUE"),
        ("script --num-reducers 0 -c mapper bad.py in out", "combiner needs reducers"),
        ("script --num-reducers 0 --input-format some.Class bad.py in out", "-inputformat"),
        ("run --mapper nowhere.X in", "no module nowhere"),
        ("run --conf {oops in", "not JSON"),
        ("stream -input in", "-output"),
        ("stream -input in -output out -partitioner some.Class", "-partitioner"),
        ("task map bad.nothing", "nothing"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(arguments, message):
    done = cli(*arguments.split(), status=2)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_a_failing_task_leads_with_the_users_exception():
    error = cli("script", "--num-reducers", "0", "bad.py", "in", "out", status=1).stderr
    assert error.startswith("hdpmanager: ValueError: invalid literal for int()")
    assert 'File "bad.py", line 3' in error
    assert "hdpmanager/" not in error
    assert not os.path.exists("out")


def test_advice_names_the_flag():
    assert "--serialization input=raw" in cli("run", "in", status=1).stderr
    stream = ["stream", "-input", "in", "-output", "out", "-mapper", "cat bad.py"]
    assert "(-file)" in cli(*stream, status=1).stderr
    cli("script", "--job-env", "requires=packaging", WORDCOUNT, "in", "out")
    assert "--overwrite" in cli("script", WORDCOUNT, "in", "out", status=1).stderr


def test_pydoops_flags(local):
    module = """
        import os, zipped
        STOP = open("stop.txt").read() + open("tools/zipped.py").read()[-1]
        def m(offset, text, writer, conf):
            writer.emit(STOP, (zipped.N, os.environ["A"], conf["x"], conf["y"]))
        def r(key, values, writer):
            writer.emit(key, next(values))
    """
    xml = "<configuration><property><name>x</name><value>1</value></property></configuration>"
    arguments = "\ufeff-m\r\nm\r\n\r\n--reduce-fn r\r\n-D y=a b\r\n-t\r\n\r\n"
    files = {"m.py": module, "far/stop.txt": "stop", "lib/zipped.py": "N = 7", "c.xml": xml}
    write_files(".", files)
    Path("arguments").write_bytes(arguments.encode())
    shutil.make_archive("tools", "zip", "lib")
    flags = (
        "@arguments --set-env A=b --job-name mine --python-zip tools.zip --hadoop-conf c.xml "
        "--upload-file-to-cache far/stop.txt --upload-archive-to-cache tools.zip --log-level info "
        f"--no-override-env --no-override-home --python-program {sys.executable}"
    )
    assert "mine: running as" in cli("script", *flags.split(), "m.py", "in", "out").stderr
    assert list(local.fs.cat("out")) == ["stop7(7, 'b', '1', 'a b')"]


def test_run_prints_data_and_nothing_else():
    tasks = ["--mapper", f"{CLASSES}:Words", "--reducer", f"{CLASSES}:Total"]
    done = cli("run", *tasks, "--serialization", "input=raw", "--progress", "in")
    assert done.stdout == '"a"\t1\n"b"\t2\n'
    assert "reduce 100%" in done.stderr
    assert done.stderr.replace("\n", "").isprintable()


def test_run_with_conf_and_a_root_package(local):
    code = "from hdpmanager import *\nclass M(Mapper):\n  def map(self, x): yield self.conf['k']"
    write_files(".", {"app/__init__.py": "", "app/jobs.py": code, "one": "1"})
    flags = "--root-package app --mapper jobs.M --job-env requires=packaging --max-errors inf"
    cli("run", *flags.split(), "--conf", '{"k": [1]}', "one", "in", "-o", "out")
    assert list(local.fs.cat("out")) == ["[1]"]


def test_stream_takes_streamings_own_arguments(local):
    write_files(".", {"far/table": "T", "other": "c\n"})
    cli(
        "stream", "-D", "mapreduce.job.reduces=2", "-Dmy.name=x y", "-files", "far/table#alias",
        "-cmdenv", "A=b", "-input", "in,other", "-output", "out",
        "-mapper", "sh -c 'echo $(cat alias) $A $my_name $(wc -l)'",
    )  # fmt: skip
    assert sorted(local.fs.cat("out")) == ["T b x y 1\t", "T b x y 2\t"]
    assert len(local.parts("out")) == 2


def test_pretend_prints_the_command_and_runs_nothing():
    words = shlex.split(cli("script", "--pretend", "-D", "a=b $(c)", WORDCOUNT, "in", "out").stdout)
    assert words[:2] == ["hadoop", "jar"]
    assert "a=b $(c)" in words
    assert words[words.index("-output") + 1] == os.path.abspath("out")
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    ("mapper", "combiner", "reducer", "expected"),
    [
        (
            f"{CLASSES}:Words --serialization input=raw",
            f"{CLASSES}:Subtotal",
            f"{CLASSES}:Total",
            '"a"\t1\n"b"\t2\n',
        ),
        (f"{WORDCOUNT}:mapper", f"{WORDCOUNT}:reducer", f"{WORDCOUNT}:reducer", "a\t1\nb\t2\n"),
    ],
    ids=["classes", "functions"],
)
def test_tasks_in_a_shell_pipe(mapper, combiner, reducer, expected):
    task = shlex.join([*HDPMANAGER, "task"])
    pipe = f"{task} map {mapper} < in | LC_ALL=C sort"
    pipe += f" | {task} combine {combiner} | {task} reduce {reducer}"
    assert run("sh", "-c", pipe).stdout == expected


def test_a_task_in_a_pipe_keeps_prints_apart_and_names_the_bad_line():
    write_files(".", {"loud.py": "print('hello')\nfrom bad import mapper"})
    assert cli("task", "map", "loud.mapper", input="1\n").stdout == '"1"\t1\n'
    assert "line 2" in cli("task", "map", "loud.mapper", input="1\nx\n", status=1).stderr


def test_fs():
    for words in "mkdir d/e", "put in d/", "mv d/in d/é", "get d copy", "rm d/e":
        cli("fs", *words.split())
    assert cli("fs", "cat", "d", "copy").stdout == "b a\nb\n" * 2
    assert cli("fs", "ls", "-R", "copy").stdout.split()[-1] == os.path.abspath("copy/é")
    assert "no such file" in cli("fs", "ls", "d/e", status=1).stderr


@pytest.mark.parametrize("words", ["fs cat big", "run big", "task map hdpmanager.Mapper < big"])
def test_a_closed_pipe_ends_quietly(words):
    write_files(".", {"big": "1\n" * 200_000})
    done = run("sh", "-c", f"{shlex.join(HDPMANAGER)} {words} | head -n 1")
    assert (done.stdout, done.stderr) == ("1\n", "")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_cancels_the_job(number, status):
    os.mkdir("marks")
    code = f"from tests.jobs import *; Sleeper(conf={os.path.abspath('marks')!r}).map(1)"
    mapper = f'env PYTHONPATH={ROOT} {sys.executable} -c "{code}"'
    words = ["stream", "--tmp-dir", "tmp", "-input", "in", "-output", "d/out", "-mapper", mapper]
    with subprocess.Popen([*HDPMANAGER, *words], stderr=subprocess.PIPE, text=True) as driver:
        wait_until(lambda: running_tasks("marks"))
        driver.send_signal(number)
        assert driver.communicate()[1] == "hdpmanager: cancelled\n"
    assert driver.returncode == status
    wait_until(lambda: not running_tasks("marks"), 5)
    assert os.listdir("d") == os.listdir("tmp") == []


def on_a_terminal(*words):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    shown = b""
    with subprocess.Popen([*HDPMANAGER, *words], stderr=terminal):
        os.close(terminal)
        with suppress(OSError), open(screen, "rb", buffering=0) as reader:
            while data := reader.read(4096):
                shown += data
    return shown


def test_bars_on_a_terminal():
    shown = on_a_terminal("script", WORDCOUNT, "in", "out")
    assert b"wordcount.mapper map   : 100%" in shown
    assert b"wordcount.mapper reduce: 100%" in shown


@pytest.mark.thorough
def test_bars_are_redrawn_while_hadoop_is_silent(standalone):
    job = ["-input", "in", "-output", "out", "-mapper", "sh -c 'cat; sleep 3'", "-reducer", "cat"]
    shown = on_a_terminal("stream", "--hadoop-home", standalone, *job)
    assert shown.count(b"reduce:   0%") > 5
    assert b"reduce: 100%" in shown
