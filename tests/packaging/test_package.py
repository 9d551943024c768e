"""Each form of the package installs into a fresh environment, and runs the main job there."""

import os
import re
import shutil
import sys
import tarfile
from collections import Counter

import pytest

from tests.support import EXAMPLES, ROOT, python, run, write_files

pytestmark = pytest.mark.packaging

TEXT = (EXAMPLES / "data/mill.txt").read_text("utf-8")
COUNTS = sorted(f"{word} {count}" for word, count in Counter(TEXT.split()).items())

TYPED_JOB = """
    from collections.abc import Iterator
    from hdpmanager import Combiner, HadoopManager, JobConf, Mapper, Reducer, Writer

    class Words(Mapper):
        def map(self, text: str) -> Iterator[tuple[str, int]]:
            self.count("lines")
            yield text, 1

    class Subtotal(Combiner):
        def reduce(self, word: str, counts: list[int]) -> tuple[str, int]:
            return word, sum(counts)

    class Total(Reducer):
        def reduce(self, word: str, counts: Iterator[int]) -> Iterator[tuple[str, int]]:
            yield word, sum(counts)

    def mapper(offset: int, text: str, writer: Writer, conf: JobConf) -> None:
        writer.emit(text, conf.get_int("n"))

    with HadoopManager() as manager:
        job = manager.create_job(input_paths="in", mapper=Words, combiner=Subtotal, reducer=Total)
        lines: int = job.run_async().join().counters["Words"]["lines"]
        sizes: list[int] = [file.size for file in manager.fs.ls(job.get_output_path())]
        job.no_such_method()  # type: ignore[attr-defined]
        manager.create_job(maper=Words)  # type: ignore[call-arg]
        manager.create_job(num_reducers="two")  # type: ignore[arg-type]
        manager.create_job(compression="rar")  # type: ignore[arg-type]
"""


@pytest.fixture
def clone(tmp_path):
    """The project's files, in a repository of their own. A user's stray files are left out."""
    if (ROOT / ".git").exists():
        names = run("git", "-C", ROOT, "ls-files", "-z").stdout.split("\0")
    else:  # an unpacked sdist lists its own
        names = (ROOT / "hdpmanager.egg-info/SOURCES.txt").read_text("utf-8").splitlines()
    folder = tmp_path / "clone"
    for name in names:
        if (ROOT / name).is_file() and ".egg-info" not in name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ["init"], ["add", "."], ["commit", "-m", "Test"]:
        run(*git, *words)
    return folder


@pytest.mark.parametrize("core", ["C", "Python"])
@pytest.mark.parametrize("form", ["wheel", "sdist", "git", "editable"])
def test_an_installed_package_runs_a_job(form, core, clone, tmp_path, monkeypatch):
    if core == "Python":
        monkeypatch.setenv("CC", "no-such-compiler")
    if form in ("wheel", "sdist"):
        python("-m", "build", f"--{form}", clone)
        source = list((clone / "dist").iterdir())
    else:
        source = [f"git+{clone.as_uri()}"] if form == "git" else ["-e", clone]
    programs, folder = tmp_path / "venv/bin", tmp_path / "elsewhere"
    python("-m", "venv", "--without-pip", programs.parent)
    python("-m", "pip", "--python", programs / "python", "install", "-q", "--no-cache-dir", *source)
    shutil.copytree(EXAMPLES, folder)
    output = run(programs / "python", "-W", "error", "word_count.py", cwd=folder).stdout
    assert sorted(output.splitlines()) == COUNTS
    assert f"({core} core)" in run(programs / "hdpmanager", "--version").stdout
    if (form, core) == ("wheel", "C"):
        assert "-cp310-abi3-" in source[0].name
        newest = os.environ.get("HDP_TEST_NEWEST_PYTHON", sys.executable)
        run(newest, "-m", "venv", tmp_path / "newest")
        run(tmp_path / "newest/bin/pip", "install", "-q", *source)
        assert "(C core)" in run(tmp_path / "newest/bin/hdpmanager", "--version").stdout
        write_files(folder, {"typed.py": TYPED_JOB})
        python(
            "-m",
            "mypy",
            "--strict",
            "--python-executable",
            programs / "python",
            "typed.py",
            cwd=folder,
        )


def test_the_sdist_has_all_that_its_tests_read(clone, tmp_path):
    python("-m", "build", "--sdist", "--no-isolation", clone)
    with tarfile.open(next((clone / "dist").iterdir())) as sdist:
        shipped = {name.partition("/")[2] for name in sdist.getnames()}
    tracked = run("git", "-C", clone, "ls-files", "-z").stdout.split("\0")
    assert ".ci/run" in tracked
    assert set(tracked) - shipped <= {"", ".gitattributes", ".gitignore"}


def test_the_readmes_first_command_with_only_python_on_the_path(clone, tmp_path):
    command = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    environment = {**os.environ, "PATH": str(tmp_path / "bin")}
    output = run("/bin/sh", "-c", command, cwd=clone, env=environment).stdout
    assert f"```text output\n{output}```" in (ROOT / "README.md").read_text("utf-8")
