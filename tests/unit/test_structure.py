"""What must agree across the source."""

import inspect
import re
from pathlib import Path

import pytest
import simplejson

from hdpmanager import HadoopManager
from hdpmanager.options.job import JobOptions
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.running import fingerprint
from hdpmanager.worker.spec import Source
from tests.support import ROOT, run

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


def modules_in(*folders):
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for folder in folders
        for path in (PACKAGE / folder).rglob("*.py")
    }


def test_a_bare_python_is_enough_for_a_task(bare_python, tmp_path):
    for package in PACKAGE, Path(simplejson.__file__).parent:
        (tmp_path / package.name).symlink_to(package)
    names = modules_in("worker", "records", "options", "core", "compat")
    del names["hdpmanager.compat.mrjob.runner"]  # only the driver imports it
    run(bare_python, "-B", "-c", f"import hdpmanager.manager, {', '.join(names)}", cwd=tmp_path)


def modules_that_say(pattern):
    found = modules_in(".").items()
    return {name for name, path in found if re.search(pattern, path.read_text("utf-8"))}


def test_only_planning_changes_a_spec():
    """Each kind of task has an `adapt`, which the planner calls."""
    assert modules_that_say(r"\b(spec|draft)\.(_replace|with_options)\(") == {
        "hdpmanager.planning.planner",
        "hdpmanager.planning.spec",
        "hdpmanager.worker.kinds.base",
        "hdpmanager.compat.streaming.commands",
        "hdpmanager.compat.streaming.lines",
        "hdpmanager.compat.mrjob.kind",
    }
    assert modules_that_say(r"\.adapt\(") - modules_that_say(r"def adapt\(") == {
        "hdpmanager.planning.spec"
    }


def test_only_hosts_know_hadoops_variables():
    names = modules_that_say(r"\bmapreduce_|map_input_|CONTAINER_ID")
    assert {name.partition("host")[0] for name in names} == {"hdpmanager.worker."}


def test_there_is_one_way_to_warn():
    assert modules_that_say(r"\.warning\(|logging\.WARNING") == {"hdpmanager.warning"}


def test_resume_knows_every_field_of_a_source():
    """A new field must be given a place in the fingerprint, or be known to change no output."""
    code = inspect.getsource(fingerprint)  # it gets each pattern as the files show it to be meant
    assert [name for name in Source._fields if f"source.{name}" not in code] == ["pattern"]
