"""Running the same code on each core."""

import os
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from hdpmanager import core
from hdpmanager.core.python import blocks, collectors, gate, json_text

PYTHON = {**vars(blocks), **vars(collectors), **vars(gate), **vars(json_text)}
TWINS = {"python": SimpleNamespace(**{name: PYTHON[name] for name in core.__all__})}
if core.USES_C:
    TWINS["c"] = SimpleNamespace(**{name: getattr(core, name) for name in core.__all__})

needs_c = pytest.mark.skipif(
    not core.USES_C and not os.environ.get("HDP_REQUIRE_C"), reason="the C core is not built"
)


@contextmanager
def running_on(name):
    before = {each: getattr(core, each) for each in core.__all__}
    vars(core).update(vars(TWINS[name]))
    try:
        yield
    finally:
        vars(core).update(before)


def outcome(function, *arguments):
    """Its result with the types in it, or its error."""
    try:
        return repr(function(*arguments))
    except Exception as error:
        return type(error), str(error)


def on_both(function, *arguments):
    found = []
    for name in "python", "c":
        with running_on(name):
            found.append(outcome(function, *arguments))
    return found
