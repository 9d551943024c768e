"""What hadoop-manager 0.0.4 stored can be read."""

import ast

import pytest

from tests.support import ROOT

LEGACY = ROOT / "tests/legacy"


@pytest.mark.parametrize("name", ["json", "pickle", "pickle_objects", "raw"])
def test_hadoop_managers_output_is_read(local, name):
    records = local.fs.cat(
        LEGACY / f"{name}.part-00000", name.partition("_")[0], tab_separated=True
    )
    expected = (LEGACY / f"{name}.expected.txt").read_text("ascii").split("\n")[:-1]
    if name == "pickle_objects":
        assert list(map(ascii, records)) == expected
    else:
        assert list(map(typed, records)) == [typed(ast.literal_eval(line)) for line in expected]


def typed(value):
    """So that 1, 1.0 and True differ, and the order of a dict does not."""
    if isinstance(value, dict):
        return {repr(key): typed(item) for key, item in value.items()}
    return type(value)(map(typed, value)) if isinstance(value, (list, tuple)) else repr(value)


def test_hadoop_managers_pickles_are_input_for_a_job(local):
    path, pickles = LEGACY / "pickle.part-00000", {"input": "pickle", "output": "pickle"}
    assert local.output(input_paths=path, serialization=pickles) == list(
        local.fs.cat(path, "pickle")
    )
