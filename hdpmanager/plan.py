"""A job as a value: the arguments of `create_job`, checked and frozen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from hdpmanager import globs
from hdpmanager.options.job import JobOptions
from hdpmanager.worker.spec import Spec
from hdpmanager.worker.usercode.code import Code


@dataclass(frozen=True)
class JobPlan:
    name: str
    spec: Spec
    #: The unpacked egg.
    egg: Path
    output_path: str
    is_temporary: bool
    #: What reads the output, in this process.
    output_serializer: Any
    #: The patterns that are left out if they match no file.
    optional_inputs: frozenset[str]
    #: Local files and archives, by the name that they have in a task's working directory.
    files: Mapping[str, Path]
    archives: Mapping[str, Path]
    #: For a preview: the object or the import path that each importable piece of code was given as.
    originals: Mapping[Code, Any]
    #: For a preview: the classes that travel by value.
    copied_classes: tuple[type, ...]
    #: That of `root_package`.
    root_folder: str | None
    #: For `resume`: the digest of `conf` and of the script's arguments that tasks get, and then the
    #: one with all of its arguments, which an earlier release may have stored.
    conf_digests: tuple[str, ...] = ()
    #: Whether its tasks seem to call `write_to`.
    writes_named: bool = False
    #: What `create_job` has warned of. Each run repeats it in its log and its result.
    warnings: tuple[str, ...] = ()

    def output_pattern(self, name: str = "") -> str:
        """Return the glob for the parts of a named output, or of the main one."""
        folder = f"{self.output_path}/{name}" if name else self.output_path
        names_own_files = not name and self.spec.streaming.names_a_writer
        return globs.escape(folder) + ("/*" if names_own_files else "/part-*")

    @property
    def options(self) -> JobOptions:
        return self.spec.options

    def may_overwrite(self, as_input_job: bool) -> bool:
        overwrite = self.options.overwrite
        return (self.is_temporary or as_input_job) if overwrite is None else overwrite


class PlannedOutput(NamedTuple):
    plan: JobPlan
    #: Empty for the main output.
    name: str
