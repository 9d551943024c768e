"""Facts about the Python that runs this, in the driver or in a task."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

PICKLE_PROTOCOL = 4  # Every supported Python reads this protocol.
#: This is where hdpmanager was imported from, which in a task is the egg.
EGG_ROOT = os.path.abspath(os.path.join(__file__, "..", ".."))


def this_python() -> str:
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"Python {version} on {sys.platform} {os.uname().machine}"


def script_module_name(main: ModuleType) -> str | None:
    """Return the name under which tasks import the running script, or None if it has no file."""
    path = getattr(main, "__file__", None)
    if not path or not os.path.isfile(path):
        return None
    module_spec = getattr(main, "__spec__", None)
    if module_spec and module_spec.name != "__main__":
        return str(module_spec.name)
    stem = os.path.basename(path).removesuffix(".py").replace(".", "_")
    return "_script" if stem in ("__main__", "hdpmanager") else str(stem)


@contextmanager
def integers_of_any_size() -> Iterator[None]:
    """Lift Python's limit on the digits of an integer as text."""
    limit = getattr(sys, "get_int_max_str_digits", int)()
    set_limit = getattr(sys, "set_int_max_str_digits", int)
    set_limit(0)
    try:
        yield
    finally:
        set_limit(limit)
