"""Write, run and manage MapReduce jobs, on one machine or on Hadoop."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

from hdpmanager.errors import (
    HadoopFileNotFoundError,
    HadoopRunException,
    HdpError,
    InvalidJobError,
    JobCancelled,
    OutputExistsError,
    RecordError,
    TaskError,
)
from hdpmanager.records.serializers.base import Serializer
from hdpmanager.version import __version__ as __version__
from hdpmanager.worker.command import Command
from hdpmanager.worker.tasks import BatchMapper, Combiner, Mapper, Reducer

if TYPE_CHECKING:
    from hdpmanager.explanation import Verdict
    from hdpmanager.fs.files import HadoopFs
    from hdpmanager.fs.store import File
    from hdpmanager.job import HadoopJob
    from hdpmanager.job_output import JobOutput
    from hdpmanager.manager import HadoopManager
    from hdpmanager.options.input import Input
    from hdpmanager.promise import HadoopCmdPromise, JobResult
    from hdpmanager.records.formats.avro import Avro
    from hdpmanager.records.formats.csv import Csv
    from hdpmanager.records.formats.delta import Delta
    from hdpmanager.records.formats.orc import Orc
    from hdpmanager.records.formats.own import FileFormat
    from hdpmanager.records.formats.parquet import Parquet
    from hdpmanager.records.formats.whole_file import WholeFile
    from hdpmanager.report import Report
    from hdpmanager.worker.kinds.writer import JobConf, Writer

__all__ = [
    "Avro",
    "BatchMapper",
    "Combiner",
    "Command",
    "Csv",
    "Delta",
    "File",
    "FileFormat",
    "HadoopCmdPromise",
    "HadoopFileNotFoundError",
    "HadoopFs",
    "HadoopJob",
    "HadoopManager",
    "HadoopRunException",
    "HdpError",
    "Input",
    "InvalidJobError",
    "JobCancelled",
    "JobConf",
    "JobOutput",
    "JobResult",
    "Mapper",
    "Orc",
    "OutputExistsError",
    "Parquet",
    "RecordError",
    "Reducer",
    "Report",
    "Serializer",
    "TaskError",
    "Verdict",
    "WholeFile",
    "Writer",
]

# Every task imports this package, so what only the driver needs loads on first use.
_LAZY = {
    "Avro": "records.formats.avro",
    "Csv": "records.formats.csv",
    "Delta": "records.formats.delta",
    "File": "fs.store",
    "FileFormat": "records.formats.own",
    "HadoopCmdPromise": "promise",
    "HadoopFs": "fs.files",
    "HadoopJob": "job",
    "HadoopManager": "manager",
    "Input": "options.input",
    "JobConf": "worker.kinds.writer",
    "JobOutput": "job_output",
    "JobResult": "promise",
    "Orc": "records.formats.orc",
    "Parquet": "records.formats.parquet",
    "Report": "report",
    "Verdict": "explanation",
    "WholeFile": "records.formats.whole_file",
    "Writer": "worker.kinds.writer",
}

# A pickle names its class's module, and earlier releases had public classes in these modules.
for _former in "formats", "formats.base", "functions", "settings", "protocol", "protocol.outcome":
    sys.modules[f"{__name__}.worker.{_former}"] = sys.modules[__name__]

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> Any:
        if name == "Load":  # A `Report` pickled by release 0.2.0 refers to this name.
            return importlib.import_module(f"{__name__}.worker.outcome").ReducerLoad
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
