"""What must agree across the source."""

import ast
import inspect
import sys

import pytest

from hdpmanager import HadoopManager
from hdpmanager.options.job import JobOptions
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.running import fingerprint
from hdpmanager.worker.spec import Source
from tests.support import ROOT

PACKAGE = ROOT / "hdpmanager"


@pytest.mark.parametrize(
    ("function", "options"),
    [(HadoopManager.create_job, JobOptions), (HadoopManager.__init__, ManagerOptions)],
)
def test_a_signature_has_the_declared_options(function, options):
    _, *parameters = inspect.signature(function).parameters.values()
    assert [(each.name, each.default) for each in parameters] == [
        (name, None if each.default in ({}, ()) else each.default)
        for name, each in options.declared.items()
    ]


@pytest.mark.skipif(sys.version_info < (3, 10), reason="needs sys.stdlib_module_names")
def test_a_bare_python_is_enough_for_a_task():
    folders = [PACKAGE / name for name in ("worker", "records", "options")]
    files = [*PACKAGE.glob("*.py"), *(path for each in folders for path in each.rglob("*.py"))]
    imported = set()
    for statement in (each for path in files for each in ast.parse(path.read_bytes()).body):
        if isinstance(statement, ast.Import):
            imported.update(alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            imported.add(statement.module)
    packages = {name.partition(".")[0] for name in imported}
    assert packages - sys.stdlib_module_names == {"hdpmanager", "simplejson"}


def test_resume_knows_every_field_of_a_source():
    """A new field must be given a place in the fingerprint, or be known to change no output."""
    code = inspect.getsource(fingerprint)  # it gets each pattern as the files show it to be meant
    assert [name for name in Source._fields if f"source.{name}" not in code] == ["pattern"]
