"""Helpers for the tests."""

import fcntl
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from hypothesis import Phase, settings

from hdpmanager import HadoopManager

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"


class Site:
    """An engine with a folder of the test's own, in which relative paths start."""

    def __init__(self, local_folder, base, **options):
        self.local_folder = local_folder
        self.base = str(base)
        self.options = options
        self._managers = []
        self.manager = self.new_manager()
        self.fs = self.manager.fs

    def new_manager(self, **options):
        self._managers.append(HadoopManager(**{**self.options, **options}))
        return self._managers[-1]

    def start_in(self, url):
        """On the local engine, make relative paths of `fs` and of jobs start in another store."""
        self.base = url
        self.fs, self.job = _Below(self.fs, url), _with_paths_below(self.job, self, url)
        self.fs.mkdir(".")

    def close(self):
        for manager in self._managers:
            manager.__exit__(Exception)

    @property
    def flags(self):
        if "spark" in self.options:
            pytest.skip("a command cannot be given a session, so tests/spark starts its own")
        return [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]

    def write(self, name, data):
        source = self.local_folder / "upload"
        source.write_bytes(data.encode() if isinstance(data, str) else data)
        self.fs.put(source, name, overwrite=True)
        return name

    def job(self, data=None, **arguments):
        if data is not None:
            arguments["input_paths"] = self.write("in.txt", data)
        return self.manager.create_job(**arguments)

    def output(self, data=None, **arguments):
        job = self.job(data, **arguments)
        job.run()
        return list(job.cat_output())

    def names(self, folder="."):
        return [file.path.rpartition("/")[2] for file in self.fs.ls(folder)]

    def parts(self, folder):
        """The bytes of each part file, by name."""
        copy = self.local_folder / "download"
        self.fs.get(folder, copy, overwrite=True)
        return {path.name: path.read_bytes() for path in sorted(copy.glob("part-*"))}


def _below(url, path):
    return path if ":" in str(path) or str(path).startswith("/") else f"{url}/{path}"


class _Below:
    def __init__(self, fs, url):
        self._fs, self._url = fs, url

    def __getattr__(self, name):
        remote = {"put": [1], "mv": [0, 1]}.get(name, [0])

        def call(*arguments, **options):
            words = [_below(self._url, a) if n in remote else a for n, a in enumerate(arguments)]
            return getattr(self._fs, name)(*words, **options)

        return call


def _with_paths_below(make_job, site, url):
    def job(data=None, **arguments):
        if data is not None:
            arguments["input_paths"] = site.write("in.txt", data)
        for name in {"input_paths", "output_path"} & arguments.keys():
            arguments[name] = _below(url, arguments[name])
        return make_job(**arguments)

    return job


def run(*command, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", check=False, **options
    )
    assert done.returncode == status, done.stderr + done.stdout
    return done


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


def cli(*arguments, **options):
    return python("-m", "hdpmanager", *arguments, **options)


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), "utf-8")


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def running_tasks(folder):
    """The process ids of the tasks that have called `leave_mark`, and still live."""
    running = []
    for mark in Path(folder).iterdir():
        with mark.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                running.append(int(mark.name))
    return running


def slow_property(test):
    """For a property whose every example starts processes: it gets a tenth as many.

    A failure is not shrunk, since that would take many minutes.
    """
    phases = [Phase.explicit, Phase.generate]
    return settings(max_examples=settings().max_examples // 10, phases=phases)(test)


def warnings_of(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
