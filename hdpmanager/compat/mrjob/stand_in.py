"""Importing this module makes ``import mrjob`` find ours, in this process."""

from __future__ import annotations

import sys
from types import ModuleType

from hdpmanager.compat.mrjob import api, job, script_place
from hdpmanager.compat.mrjob.api import compat, protocol, py2, step, util
from hdpmanager.errors import InvalidJobError

_MODULES = {
    f"mrjob.{each.__name__.rpartition('.')[2]}": each
    for each in (compat, job, protocol, py2, step, util)
}


class NotOffered(InvalidJobError, ImportError):
    """Reports an mrjob module that has no stand-in. A job may catch it as an `ImportError`."""


class _Refusing:
    def find_spec(self, name: str, path: object, target: ModuleType | None = None) -> None:
        if name.startswith("mrjob."):
            raise NotOffered(f"hdpmanager has no {name}. It stands in for {', '.join(_MODULES)}.")


vars(api)["job"] = job
sys.modules.update(_MODULES, mrjob=api)
sys.meta_path.insert(0, _Refusing())


script_place.install()
