"""A job as a value: the arguments of `create_job`, checked and frozen."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hdpmanager import globs
from hdpmanager.options.job import JobOptions
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.partitions import leaf_glob
from hdpmanager.worker.spec import Spec
from hdpmanager.worker.usercode.code import Code

#: An `Input`'s function, which says by its partition values whether a folder is read.
Where = Callable[[dict[str, Any]], object]


@dataclass(frozen=True)
class JobPlan:
    name: str
    spec: Spec
    #: This folder holds the unpacked egg.
    egg: Path
    output_path: str
    is_temporary: bool
    #: The driver reads the output with this serializer or format.
    output_serializer: Any
    #: These input patterns are left out if they match no file.
    optional_inputs: frozenset[str]
    #: Each `where` is keyed by the index of its source. It runs in the driver alone.
    filters: Mapping[int, Where]
    #: The local files and archives are keyed by their names in a task's working directory.
    files: Mapping[str, Path]
    archives: Mapping[str, Path]
    #: A preview loads importable code from here: the object or import path that the user gave.
    originals: Mapping[Code, Any]
    #: These classes travel by value, so a preview must restore them after loading their copies.
    copied_classes: tuple[type, ...]
    #: This is the folder of `root_package`, if the job has one.
    root_folder: str | None
    #: `resume` compares these digests of `conf` and the script's arguments. The first covers the
    #: arguments that tasks get. The second covers all, as an earlier release may have stored.
    conf_digests: tuple[str, ...] = ()
    #: This is true if the job's tasks seem to call `write_to`.
    writes_named: bool = False
    #: This is true if a mapper takes tables, for which pyarrow must travel with the job.
    needs_arrow: bool = False
    #: `create_job` gave these warnings. Each run repeats them in its log and its result.
    warnings: tuple[str, ...] = ()

    def output_pattern(self, name: str = "") -> str:
        """Return the glob for the parts of a named output, or of the main one."""
        if self.options.partition_by and not name:
            return f"{globs.escape(self.output_path)}/{leaf_glob(self.options.partition_by)}"
        folder = f"{self.output_path}/{name}" if name else self.output_path
        names_own_files = not name and self.spec.streaming.names_a_writer
        return globs.escape(folder) + ("/*" if names_own_files else "/part-*")

    def serializer_of(self, name: str = "") -> Any:
        """Return what reads the files of a named output, or of the main one."""
        written, columns = self.output_serializer, self.options.partition_by
        is_partitioned = columns and not name and isinstance(written, RecordFormat)
        return written.without(columns) if is_partitioned else written

    @property
    def options(self) -> JobOptions:
        return self.spec.options

    def may_overwrite(self, as_input_job: bool) -> bool:
        overwrite = self.options.overwrite
        return (self.is_temporary or as_input_job) if overwrite is None else bool(overwrite)


class PlannedOutput(NamedTuple):
    plan: JobPlan
    #: The main output has the empty name.
    name: str
