"""Write, run and manage MapReduce jobs, on one machine or on Hadoop."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from hdpmanager.errors import (
    HadoopFileNotFoundError,
    HadoopRunException,
    HdpError,
    InvalidJobError,
    JobCancelled,
    OutputExistsError,
    TaskError,
)
from hdpmanager.worker.formats.base import Serializer
from hdpmanager.worker.settings import Command
from hdpmanager.worker.tasks import Combiner, Mapper, Reducer

if TYPE_CHECKING:
    from hdpmanager.fs.files import HadoopFs
    from hdpmanager.fs.store import File
    from hdpmanager.job import HadoopJob
    from hdpmanager.manager import HadoopManager
    from hdpmanager.promise import HadoopCmdPromise, JobResult
    from hdpmanager.worker.functions import JobConf, Writer

__version__ = "0.1.0"

__all__ = [
    "Combiner",
    "Command",
    "File",
    "HadoopCmdPromise",
    "HadoopFileNotFoundError",
    "HadoopFs",
    "HadoopJob",
    "HadoopManager",
    "HadoopRunException",
    "HdpError",
    "InvalidJobError",
    "JobCancelled",
    "JobConf",
    "JobResult",
    "Mapper",
    "OutputExistsError",
    "Reducer",
    "Serializer",
    "TaskError",
    "Writer",
]

# Every task imports this package, so what only the driver needs loads on first use.
_LAZY = {
    "File": "fs.store",
    "HadoopCmdPromise": "promise",
    "HadoopFs": "fs.files",
    "HadoopJob": "job",
    "HadoopManager": "manager",
    "JobConf": "worker.functions",
    "JobResult": "promise",
    "Writer": "worker.functions",
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
