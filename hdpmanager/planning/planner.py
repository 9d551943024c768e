"""Checking a job's options as a whole, packaging its code, and freezing both in a plan."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hdpmanager.egg.build import EggBuilder
from hdpmanager.engines.base import Engine
from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.scratch import Scratch
from hdpmanager.interpreter import this_python
from hdpmanager.options.base import in_bytes
from hdpmanager.options.job import JobOptions
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.plan import JobPlan, PlannedOutput
from hdpmanager.planning.arguments import may_read_arguments
from hdpmanager.planning.inputs import plan_inputs, plan_side_inputs, refuse_overlap
from hdpmanager.planning.pickling import stable_digest
from hdpmanager.planning.references import EggReferences
from hdpmanager.planning.roots import Roots
from hdpmanager.planning.settings import for_kind, plan_settings
from hdpmanager.planning.shipped import find_shipped
from hdpmanager.planning.trial import try_imports
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.zones import zone_file
from hdpmanager.worker.command import Command
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.protocol.settings import Settings
from hdpmanager.worker.start.trial import Findings
from hdpmanager.worker.usercode.code import Code, Imports

logger = logging.getLogger("hdpmanager")


@dataclass(frozen=True)
class Planner:
    engine: Engine
    scratch: Scratch
    eggs: EggBuilder
    manager: ManagerOptions
    _warned: set[str] = field(default_factory=set)

    def plan(
        self,
        options: JobOptions,
        input_jobs: Mapping[Any, PlannedOutput],
        side_jobs: Mapping[str, PlannedOutput],
    ) -> JobPlan:
        roots = Roots(options.root_package)
        references = EggReferences(roots)
        inputs, optional = plan_inputs(options, input_jobs, self.engine.paths, references)
        output_path = self._output_path(options)
        side_inputs = plan_side_inputs(options, side_jobs, self.engine.paths, references)
        refuse_overlap(output_path, [*inputs, *side_inputs.values()])
        settings = plan_settings(options, inputs, side_inputs, references, self.manager.properties)
        roots.apply(options.job_env)
        files, archives = find_shipped(options.files, options.archives)
        plan = JobPlan(
            name=options.name or _default_name(settings),
            settings=settings,
            egg=Path(),
            output_path=output_path,
            is_temporary=options.output_path is None,
            output_serializer=options.serialization.get("output", "json"),
            optional_inputs=optional,
            files=files,
            archives=archives,
            originals=references.originals,
            copied_classes=tuple(references.copied_classes),
            root_folder=roots.contents.roots[0].folder if roots.package else None,
        )
        egg = self.eggs.build(roots.contents)
        argv = (
            list(sys.argv)
            if not sys.argv[1:] or may_read_arguments(egg, references.mentioned, roots.package)
            else sys.argv[:1]
        )
        imports = Imports(
            roots.package,
            references.script,
            this_python(),
            egg.compiled,
            egg.libraries,
            tuple(argv),
            withholds_arguments=argv != sys.argv,
            prelude=references.prelude,
        )
        settings = settings._replace(imports=imports, memory_bytes=in_bytes(self.manager.memory_mb))
        if not settings.output_outline.is_lines:
            settings = settings._replace(zone=zone_file({**os.environ, **options.env}))
        digests = _conf_digests(options, settings) if options.resume else ()
        plan = replace(plan, egg=egg.folder, settings=settings, conf_digests=digests)
        findings = self._try(plan)
        settings = for_kind(kind_named(findings.kind), settings, options)
        # A kind may have chosen the output's serializer. A class of the user's is left as it was.
        output = plan.output_serializer if isinstance(settings.output, Code) else settings.output
        if isinstance(output, RecordFormat):
            output = output.as_written()
        plan = replace(
            plan, settings=settings, output_serializer=output, writes_named=findings.writes_named
        )
        self.engine.check(plan)
        return plan

    def _output_path(self, options: JobOptions) -> str:
        if options.output_path is not None:
            return self.engine.paths.absolute(options.output_path)
        if options.resume:
            raise InvalidJobError(
                "resume needs an output_path, as a temporary output does not last"
            )
        return self.scratch.new_output_path()

    def _try(self, plan: JobPlan) -> Findings:
        folder = self.scratch.new_folder("trial")
        try:
            findings = try_imports(plan, self.engine, folder, self.manager.import_seconds)
        finally:
            self.scratch.discard(folder)
        for text in findings.doubts:
            if text not in self._warned:
                self._warned.add(text)
                logger.warning("%s", text)
        return findings


def _conf_digests(options: JobOptions, settings: Settings) -> tuple[str, ...]:
    code = []
    if settings.conf and settings.conf.is_by_value and options.code_version is None:
        code.append(settings.conf.pickled)  # a plain pickle has only the names of its functions
    return tuple(
        stable_digest([options.conf, list(argv[1:]), *code])
        for argv in (settings.imports.argv, sys.argv)
    )


def _default_name(settings: Settings) -> str:
    for _, task in settings.tasks:
        if isinstance(task, Command):
            return os.path.basename(task.arguments[0])
        if isinstance(task, Code):
            return task.path
    return "identity"
