"""The optional libraries that formats and codecs need."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any, NamedTuple

from hdpmanager.errors import RecordError

#: A task finds the libraries shipped with its job here. Those of its own Python come first.
LIBRARIES_LINK = "_hdpmanager_libraries"


class Library(NamedTuple):
    module: str
    #: This extra of hdpmanager installs the library. The standard library needs none.
    extra: str = ""

    @property
    def is_installed(self) -> bool:
        from importlib.util import find_spec

        try:
            return find_spec(self.module) is not None
        except ImportError:
            return False

    @property
    def how_to_install(self) -> str:
        return f'pip install "hdpmanager[{self.extra}]"'

    def load(self) -> Any:
        try:
            return import_module(self.module)
        except ImportError as error:
            advice = "It is part of Python, so use a Python that was built with it."
            if self.extra:
                advice = (
                    "Install it for that Python, on each node if this is a cluster: "
                    f"{self.how_to_install}"
                )
            raise RecordError(
                f"{sys.executable} cannot load {self.module} ({error}). {advice}"
            ) from None


#: Only the driver reads a table's log, so this library does not travel to the tasks.
DELTALAKE = Library("deltalake", "delta")
