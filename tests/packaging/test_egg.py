"""What is packaged, and how tasks import it."""

import os
import shutil
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from hdpmanager import InvalidJobError, Mapper, TaskError
from tests.support import python, write_files

APP = {
    "app/__init__.py": "",
    "app/helper.py": "",
    "app/table.txt": "data",
    "app/.env": "secret",
    "app/stray.csv": "",
    "app/sub/__init__.py": "",
    "app/sub/deep.py": "",
    "app/venv/lib/big.py": "",
    "app/jobs.py": """
        import os
        import helper
        import sub.deep
        from app import helper as absolute
        from app.sub import deep
        from hdpmanager import Mapper
        from . import helper as relative

        print("at import")

        class Check(Mapper):
            def map(self, line):
                with open(os.path.join(os.path.dirname(__file__), "table.txt")) as table:
                    yield helper is absolute is relative, sub.deep is deep, table.read()
    """,
}
APP_JOB = {
    "root_package": "app",
    "mapper": "jobs.Check",
    "job_env": {"package_data": {"": ["*.txt"]}},
}


def test_a_root_package_runs_from_the_egg(site):
    write_files(".", APP)
    job = site.job("1", **APP_JOB)
    shutil.rmtree("app")
    job.run()
    assert list(job.cat_output()) == [(True, True, "data")]
    assert "app" not in sys.modules


def test_the_egg_holds_code_and_declared_data_and_is_reproducible(local):
    write_files(".", APP)
    before = sorted(Path("app").rglob("*"))
    for folder in "one", "two":
        local.new_manager().create_job(input_paths="in", **APP_JOB).export(folder)
    assert Path("one/job.egg").read_bytes() == Path("two/job.egg").read_bytes()
    assert sorted(Path("app").rglob("*")) == before
    with zipfile.ZipFile("one/job.egg") as egg:
        names = {name for name in egg.namelist() if "__pycache__" not in name and name[-1] != "/"}
    left_out = {"app/.env", "app/stray.csv", "app/venv/lib/big.py"}
    assert {name for name in names if name.startswith("app/")} == set(APP) - left_out
    assert {"EGG-INFO/PKG-INFO", "hdpmanager/__init__.py", "simplejson/__init__.py"} <= names


@pytest.mark.parametrize(
    ("job_env", "message"),
    [
        ({"modules": ["helper"]}, "would not be in the job's egg"),
        ({"packages": []}, "app/jobs.py, line 4"),
    ],
)
def test_what_job_env_leaves_out_is_missed_at_once(local, job_env, message):
    write_files(".", APP)
    with pytest.raises(InvalidJobError, match=message):
        local.job("1", **{**APP_JOB, "job_env": job_env})


def test_a_build_is_shared_until_the_code_changes(local):
    code = (
        "from hdpmanager import Mapper\nclass M(Mapper):\n  def map(self, x): yield %d, __file__\n"
    )
    outputs = []
    for version in 1, None, 2:
        if version:
            write_files(".", {"plain/jobs.py": code % version})  # a folder with no __init__.py
        outputs += local.output("1", mapper="plain.jobs.M")
    assert outputs[0] == outputs[1]
    assert [version for version, _ in outputs] == [1, 1, 2]


def test_code_from_two_folders(local):
    code = "import helper\ndef f(key, value, writer): writer.emit(key, helper.NAME)"
    write_files(".", {"a/one.py": code, "a/helper.py": "NAME = 'a'", "b/two.py": code})
    tasks = {"mapper": "a/one.py:f", "reducer": "b/two.py:f"}
    assert local.output("x", **tasks) == [("0", "a")]
    write_files(".", {"b/helper.py": "NAME = 'b'", "b/one.py": code})
    with pytest.raises(InvalidJobError, match=r"two of the job's folders have helper\.py"):
        local.job("x", **tasks)
    with pytest.raises(InvalidJobError, match=r"would both be one\.py"):
        local.job("x", mapper="a/one.py:f", reducer="b/one.py:f")


def test_a_library_that_only_the_tasks_interpreter_has(local, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    write_files(next(tmp_path.glob("env/lib/*/site-packages")), {"theirs.py": "N = 1"})
    write_files(".", {"in": "x", "j.py": "import theirs\ndef f(k, v, w): w.emit(v, theirs.N)"})
    job = local.new_manager(python=tmp_path / "env/bin/python").create_job(
        input_paths="in", mapper="j.f"
    )
    job.run()
    assert list(job.cat_output()) == [("x", "1")]


class TestRequires:
    @pytest.fixture
    def uses_libraries(self):
        class Uses(Mapper):
            def map(self, line):
                import dateutil.parser  # which needs six
                import numpy
                import yaml

                yield (
                    int(numpy.arange(5).sum()),
                    yaml.safe_load("a: 1"),
                    dateutil.parser.parse(line).year,
                )

        return Uses

    def test_compiled_libraries_on_a_bare_python(self, local, bare_python, uses_libraries):
        manager = local.new_manager(python=bare_python)
        options = {"input_paths": local.write("in", '"2026-01-02"'), "mapper": uses_libraries}
        with pytest.raises(TaskError, match="requires"):
            manager.create_job(**options).run()
        job = manager.create_job(
            job_env={"requires": ["numpy", "yaml", "python-dateutil>=2"]}, **options
        )
        job.run()
        assert list(job.cat_output()) == [(10, {"a": 1}, 2026)]

    def test_what_is_tied_to_the_drivers_python_says_so(self, local, other_python, uses_libraries):
        manager = local.new_manager(python=other_python)
        write_files(".", {"in": "1", "j.py": "def f(key, value, writer):\n  import numpy"})
        with pytest.raises(TaskError, match=r"compiled parts of numpy are for Python 3\.\d+"):
            manager.create_job(input_paths="in", mapper="j.f", job_env={"requires": "numpy"}).run()
        with pytest.raises(TaskError, match=r"travels by value and needs Python 3\.\d+"):
            manager.create_job(input_paths="in", mapper=uses_libraries).run()

    def test_a_library_with_no_list_of_files(self, local, bare_python, tmp_path, monkeypatch):
        info = "site-packages/Odd_Name-1.0.egg-info"
        files = {f"{info}/PKG-INFO": "Name: Odd-Name\nVersion: 1.0", f"{info}/top_level.txt": "odd"}
        write_files(tmp_path, {**files, "site-packages/odd/__init__.py": "VALUE = 7"})
        write_files(".", {"in": "1", "j.py": "import odd\ndef f(k, v, w): w.emit(v, odd.VALUE)"})
        monkeypatch.syspath_prepend(tmp_path / "site-packages")
        job = local.new_manager(python=bare_python).create_job(
            input_paths="in", mapper="j.f", job_env={"requires": ["odd-name"]}
        )
        job.run()
        assert list(job.cat_output()) == [("1", "7")]


def test_a_task_from_an_installed_package_ships_that_package_alone(local, tmp_path, monkeypatch):
    code = (
        "import os\ndef f(k, v, w): w.emit('', 'neighbour.py' in os.listdir(__path__[0] + '/..'))"
    )
    write_files(tmp_path / "site-packages", {"tool/__init__.py": code, "neighbour.py": ""})
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    assert local.output("1", mapper="tool.f", output_separator="") == ["False"]


class TestTheRunningScript:
    RUN = """
if __name__ == "__main__":
    {block}
    with HadoopManager() as m:
        job = m.create_job(input_paths="in", mapper=Task, {arguments})
        job.run()
        for word in job.cat_output():
            print({shown})
"""

    def run(self, top, block="pass", arguments="", shown="word", name="my job.v2.py", **options):
        header = "from hdpmanager import HadoopManager, Mapper\n"
        ending = self.RUN.format(block=block, arguments=arguments, shown=shown)
        write_files(
            ".", {"in": "1", "code/near.py": "N = 5", f"code/{name}": header + top + ending}
        )
        return python(f"code/{name}", **options)

    def test_its_classes_work_as_conf_and_as_records(self, local):
        top = (
            "import dataclasses, near\n@dataclasses.dataclass\nclass Box: n: int\n"
            "class Task(Mapper):\n  def map(self, word): yield Box(self.conf.n + near.N + word)"
        )
        arguments = "conf=Box(1), serialization={'output': 'pickle'}"
        assert self.run(top, arguments=arguments, shown="word == Box(7)").stdout == "True\n"

    def test_a_class_from_its_main_block_travels_by_value(self, local):
        block = "N = 3\n    class Task(Mapper):\n      def map(self, x): yield N"
        assert self.run("", block).stdout == "3\n"

    @pytest.mark.parametrize(
        "block",
        [
            "LIMIT = 2",
            "for LIMIT in [2]: pass",
            "LIMIT[0] = 2",
            "LIMIT.append(2)",
            "configure()",
            "alter()",
        ],
    )
    def test_a_stale_global_is_refused(self, local, block):
        top = (
            "LIMIT = [1]\ndef limit(): return [LIMIT for _ in 'a']\n"
            "def alter(): LIMIT[0] = 2\ndef configure():\n  global LIMIT\n  LIMIT = 2\n"
            "class Base(Mapper):\n  def map(self, x): yield limit()\nclass Task(Base): pass"
        )
        error = self.run(top, block, status=1).stderr
        assert "InvalidJobError: Task reads the global LIMIT" in error
        assert "conf=" in error

    def test_names_that_only_look_stale_are_accepted(self, local):
        top = "import os\nclass Task(Mapper):\n  def map(self, job): word = os.sep; yield word"
        assert self.run(top, "import os; os.environ['A'] = 'b'; [os for os in '']").stdout == "/\n"

    def test_tasks_see_its_arguments(self, local):
        top = "import sys\nWORDS = sys.argv[1:]\nclass Task(Mapper):\n  def map(s, x): yield WORDS"
        assert self.run(top, arguments="output_path='out', resume=True").stdout == "[]\n"
        assert python("code/my job.v2.py", "a b").stdout == "['a b']\n"

    def test_a_script_with_no_guard_is_refused(self, local):
        top = "class Task(Mapper): pass\nHadoopManager().create_job(input_paths='in', mapper=Task)"
        assert 'under: if __name__ == "__main__"' in self.run(top, status=1).stderr

    def test_a_module_run_with_dash_m(self, local):
        top = "from hdpmanager import *\nfrom . import N\n"
        top += "class Task(Mapper):\n  def map(self, x): yield N"
        ending = self.RUN.format(block="pass", arguments="", shown="word")
        write_files(".", {"in": "1", "pack/__init__.py": "N = 4", "pack/job.py": top + ending})
        assert python("-m", "pack.job").stdout == "4\n"


def test_importing_public_names_stays_cheap():
    code = "import sys; from hdpmanager import HadoopManager, Mapper; print(*sys.modules)"
    loaded = set(
        python(
            "-S", "-c", code, env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        ).stdout.split()
    )
    assert not loaded & {"logging", "subprocess", "dataclasses", "setuptools", "packaging", "tqdm"}


CELL = """
import functools, hdpmanager
@functools.lru_cache(maxsize=None)
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
class Named:
    def __reduce__(self): return "NAMED"
NAMED = Named()
with hdpmanager.HadoopManager() as manager:
    for mapper in fibonacci, lambda n: fibonacci(n) + 1, lambda n: repr(NAMED):
        job = manager.create_job(input_paths="in", mapper=mapper)
        job.run()
        print(*job.cat_output())
"""


def test_a_notebooks_helpers_that_pickle_knows_only_by_name(local):
    local.write("in", "80")
    done = python("-c", CELL, status=1)
    assert done.stdout.split() == ["23416728348467685", "23416728348467686"]
    assert "Move that object into a module" in done.stderr
