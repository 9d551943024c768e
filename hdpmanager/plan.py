"""A job as a value: the arguments of `create_job`, checked and frozen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdpmanager.worker.settings import Settings


@dataclass(frozen=True)
class JobPlan:
    name: str
    settings: Settings
    #: The unpacked egg.
    egg: Path
    output_path: str
    is_temporary: bool
    #: The output's serializer as this process knows it. `settings` has it as tasks do.
    output_serializer: Any
    overwrite: bool | None
    #: The patterns that are left out if they match no file.
    optional_inputs: frozenset[str]
    #: Local files and archives, by the name that they have in a task's working directory.
    files: Mapping[str, Path]
    archives: Mapping[str, Path]
    compression: str | None
    streaming_args: tuple[str, ...]
    resume: bool
    code_version: str | None
    #: The same, even in another process, for an equal `conf` and equal arguments of the script.
    conf_digest: str

    def may_overwrite(self, as_input_job: bool) -> bool:
        return (self.is_temporary or as_input_job) if self.overwrite is None else self.overwrite
