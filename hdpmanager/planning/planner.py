"""Checking a job's arguments as a whole, and freezing them."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hdpmanager.egg.build import EggBuilder
from hdpmanager.engines.base import Engine
from hdpmanager.errors import InvalidJobError
from hdpmanager.plan import JobPlan
from hdpmanager.planning.arguments import Arguments
from hdpmanager.planning.inputs import plan_inputs, refuse_overlap
from hdpmanager.planning.pickling import stable_digest
from hdpmanager.planning.references import References
from hdpmanager.planning.roots import Roots
from hdpmanager.planning.trial import try_imports
from hdpmanager.scratch import Scratch
from hdpmanager.shipping import ARCHIVE_SUFFIXES
from hdpmanager.worker.compression import COMPRESSED_SUFFIXES
from hdpmanager.worker.loading import this_python
from hdpmanager.worker.settings import (
    CLASSES,
    COMMANDS,
    FUNCTIONS,
    Code,
    Command,
    Imports,
    Settings,
)

_JOB_ENV_KEYS = ("packages", "modules", "package_data", "requires")
_REDUCES = ("mapreduce.job.reduces", "mapred.reduce.tasks")
_RESHAPING = ("stream.", "mapreduce.partition.", "mapred.text.key.", "map.output.key.")
# The arguments that mean nothing for a kind of task, with their defaults.
_UNUSED: dict[str, dict[str, Any]] = {
    CLASSES: {"output_separator": None},
    FUNCTIONS: {"serialization": None, "conf": None},
    COMMANDS: {
        "serialization": None,
        "conf": None,
        "output_separator": None,
        "max_errors": 0,
        "encoding": "utf-8",
        "encoding_errors": "strict",
    },
}


@dataclass(frozen=True)
class Planner:
    engine: Engine
    scratch: Scratch
    eggs: EggBuilder
    #: The manager's, for every job.
    properties: Mapping[str, str]
    memory_bytes: int

    def plan(self, given: Arguments, input_jobs: Mapping[Any, JobPlan]) -> JobPlan:
        serializers = given.serializers()
        roots = Roots(given.text("root_package"))
        references = References(roots)
        inputs, optional = plan_inputs(
            given, input_jobs, serializers, self.engine.paths, references
        )
        output_path = self._output_path(given)
        refuse_overlap(output_path, inputs)
        settings = self._settings(given, serializers, references)._replace(inputs=inputs)
        roots.apply(given.mapping("job_env", _JOB_ENV_KEYS))
        files, archives = _shipped(given)
        draft = JobPlan(
            name=given.text("name") or _default_name(settings),
            settings=settings,
            egg=Path(),
            output_path=output_path,
            is_temporary=given["output_path"] is None,
            output_serializer=serializers.get("output", "json"),
            overwrite=given.flag("overwrite"),
            optional_inputs=optional,
            files=files,
            archives=archives,
            compression=given.choice("compression", COMPRESSED_SUFFIXES),
            streaming_args=tuple(given.texts("streaming_args")),
            resume=bool(given.flag("resume")),
            code_version=given.text("code_version"),
            conf_digest=stable_digest([given["conf"], references.argv]) if given["resume"] else "",
        )
        self.engine.check(draft)
        egg = self.eggs.build(roots.contents)
        imports = Imports(
            roots.package, references.script, this_python(), egg.compiled, tuple(sys.argv)
        )
        draft = replace(draft, egg=egg.folder, settings=settings._replace(imports=imports))
        return _for_kind(self._kind_of_tasks(draft), draft, given)

    def _output_path(self, given: Arguments) -> str:
        if (path := given.path("output_path")) is not None:
            return self.engine.paths.absolute(path)
        if given["resume"]:
            raise InvalidJobError(
                "resume needs an output_path, as a temporary output does not last"
            )
        return self.scratch.new_output_path()

    def _settings(
        self, given: Arguments, serializers: dict[str, Any], references: References
    ) -> Settings:
        properties = {**self.properties, **given.variables("properties")}
        separator = given.text("output_separator")
        if separator and ("\n" in separator or "\r" in separator):
            raise InvalidJobError("output_separator cannot hold a line end")
        # Hadoop must see each value if it is told to look beyond a line's first field.
        is_reshaped = given["streaming_args"] or any(n.startswith(_RESHAPING) for n in properties)
        return Settings(
            combiner=references.task("combiner", given["combiner"]),
            reducer=references.task("reducer", given["reducer"]),
            num_reducers=_num_reducers(given, properties),
            inter=references.serializer(serializers.get("inter", "json")),
            output=references.serializer(serializers.get("output", "json")),
            output_separator="\t" if separator is None else separator,
            conf=references.conf(given["conf"]),
            properties=properties,
            env=given.variables("env"),
            sort_values=bool(given.flag("sort_values")),
            packs_values=not is_reshaped,
            max_errors=given.count("max_errors", or_infinity=True) or 0,
            max_line_bytes=given.megabytes("max_line_mb") or Settings().max_line_bytes,
            memory_bytes=self.memory_bytes,
        )

    def _kind_of_tasks(self, plan: JobPlan) -> str:
        folder = self.scratch.new_folder("trial")
        try:
            return try_imports(plan, self.engine.local_python(), folder)
        finally:
            self.scratch.discard(folder)


def _num_reducers(given: Arguments, properties: dict[str, str]) -> int:
    number: int | None = given.count("num_reducers")
    for name in filter(properties.__contains__, _REDUCES):
        if not properties[name].isdecimal():
            raise InvalidJobError(f"{name} must be a whole number, not {properties[name]!r}")
        if number is None:
            number = int(properties[name])
        elif number != int(properties[name]) and name in given.variables("properties"):
            raise InvalidJobError(f"num_reducers is {number}, but {name} is {properties[name]}")
        properties[name] = str(number)
    if number is None:
        number = 0 if given["reducer"] is None else 1
    for role in "reducer", "combiner":
        if number == 0 and given[role] is not None:
            raise InvalidJobError(
                f"a {role} needs reducers, but this job has none. Leave it out, or "
                + ("set num_reducers to 1 or more." if given["reducer"] else "add a reducer.")
            )
    return number


def _shipped(given: Arguments) -> tuple[dict[str, Path], dict[str, Path]]:
    files: dict[str, Path] = {}
    archives: dict[str, Path] = {}
    for argument, chosen in ("files", files), ("archives", archives):
        for path in (Path(os.path.abspath(text)) for text in given.paths(argument)):
            if not path.is_file():
                raise InvalidJobError(f"{argument} names {path}, which is not a local file")
            name = path.name if chosen is files else _archive_name(path)
            if {**files, **archives}.get(name, path) != path:
                raise InvalidJobError(f"two files would both be {name} in a task's folder")
            chosen[name] = path
    return files, archives


def _archive_name(path: Path) -> str:
    for suffix in filter(path.name.endswith, ARCHIVE_SUFFIXES):
        return path.name.removesuffix(suffix)
    raise InvalidJobError(f"the archive {path} must end in one of {', '.join(ARCHIVE_SUFFIXES)}")


def _default_name(settings: Settings) -> str:
    for _, task in settings.tasks:
        if isinstance(task, Command):
            return os.path.basename(task.arguments[0])
        if isinstance(task, Code):
            return task.path
    return "identity"


def _for_kind(kind: str, plan: JobPlan, given: Arguments) -> JobPlan:
    for name, default in _UNUSED[kind].items():
        if given[name] is not None and (default is None or given[name] != default):
            advice = " Pass settings in properties." if name == "conf" else ""
            raise InvalidJobError(f"{name} does not apply to tasks that are {kind}.{advice}")
    if kind == CLASSES:
        return plan
    return replace(plan, settings=plan.settings.for_kind(kind), output_serializer="raw")
