"""Checking a job's options as a whole, packaging its code, and freezing both in a plan."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hdpmanager.egg.build import Egg, EggBuilder
from hdpmanager.engines.base import Engine
from hdpmanager.errors import InvalidJobError, os_errors
from hdpmanager.fs.scratch import Scratch
from hdpmanager.interpreter import this_python
from hdpmanager.launch.shipped_files import find_shipped, unpack_shipped
from hdpmanager.options.base import in_bytes
from hdpmanager.options.job import JobOptions
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.plan import JobPlan, PlannedOutput
from hdpmanager.planning.arguments import may_read_arguments
from hdpmanager.planning.inputs import plan_filters, plan_inputs, plan_side_inputs, refuse_overlap
from hdpmanager.planning.pickling import stable_digest
from hdpmanager.planning.references import EggReferences
from hdpmanager.planning.roots import Roots
from hdpmanager.planning.spec import draft_spec, finish_spec, parse_streaming
from hdpmanager.planning.trial import try_imports
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.zones import zone_file
from hdpmanager.warning import warn
from hdpmanager.worker.command import Command
from hdpmanager.worker.context import NO_NAMED_OUTPUTS
from hdpmanager.worker.hosts.local.host import LocalRun
from hdpmanager.worker.hosts.local.trial import Findings
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.spec import Spec
from hdpmanager.worker.usercode.code import Code, Imports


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
        references = EggReferences(roots, options.code_version is not None)
        streaming = parse_streaming(options, defaults := self.manager.properties)
        inputs, optional = plan_inputs(
            options, input_jobs, self.engine.paths, references, streaming
        )
        output_path = self._output_path(options)
        side_inputs = plan_side_inputs(options, side_jobs, self.engine.paths, references)
        if not options.replaces_partitions:  # A table is compacted by reading and replacing it.
            refuse_overlap(output_path, [*inputs, *side_inputs.values()])
        draft = draft_spec(options, streaming, inputs, side_inputs, references, defaults)
        roots.apply(options.job_env)
        files, archives = find_shipped(options.files, options.archives)
        egg = self.eggs.build(roots.contents)
        draft = draft._replace(
            imports=_imports(egg, references, roots.package),
            memory_bytes=in_bytes(self.manager.memory_mb),
            zone=None
            if draft.bare_output_format.is_lines
            else zone_file({**os.environ, **options.env}),
        )
        findings, warnings = self._try(draft, egg.folder, files, archives)
        draft = draft._replace(calls_once=findings.calls_once)
        spec = finish_spec(kind_named(findings.kind), draft, options)
        if options.replaces_partitions and findings.writes_named:
            raise InvalidJobError(NO_NAMED_OUTPUTS)
        # A kind may have chosen the output's serializer. A user's own class is kept as given.
        output = options.serialization["output"] if isinstance(spec.output, Code) else spec.output
        plan = JobPlan(
            name=options.name or _default_name(spec),
            spec=spec,
            egg=egg.folder,
            output_path=output_path,
            is_temporary=options.output_path is None,
            output_serializer=output.as_written() if isinstance(output, RecordFormat) else output,
            optional_inputs=optional,
            filters=plan_filters(options, len(inputs)),
            files=files,
            archives=archives,
            originals=references.originals,
            copied_classes=tuple(references.copied_classes),
            root_folder=roots.contents.roots[0].folder if roots.package else None,
            conf_digests=_conf_digests(options, spec) if options.resume else (),
            writes_named=findings.writes_named,
            needs_arrow=findings.needs_arrow,
            warnings=warnings,
        )
        self.engine.check(plan)
        return plan

    def _output_path(self, options: JobOptions) -> str:
        if options.output_path is not None:
            return self.engine.paths.absolute(options.output_path)
        if options.resume:
            raise InvalidJobError(
                "resume needs an output_path, as a temporary output does not last"
            ).cured_by("output_path", "FOLDER")
        if options.replaces_partitions:
            raise InvalidJobError('overwrite="partitions" needs the table as its output_path')
        return self.scratch.new_output_path()

    def _try(
        self, spec: Spec, egg: Path, files: Mapping[str, Path], archives: Mapping[str, Path]
    ) -> tuple[Findings, tuple[str, ...]]:
        folder = self.scratch.new_folder("trial")
        try:
            with os_errors("prepare the job's files"):
                run = LocalRun(spec, unpack_shipped(files, archives, folder))
                outcome = try_imports(run, egg, self.engine, folder, self.manager.import_seconds)
        finally:
            self.scratch.discard(folder)
        warnings = tuple(each.error for each in outcome.tally.warnings)
        for text in warnings:
            if text not in self._warned:
                self._warned.add(text)
                warn(text)
        return outcome.result, warnings


def _imports(egg: Egg, references: EggReferences, root_package: str | None) -> Imports:
    withholds = len(sys.argv) > 1 and not may_read_arguments(
        egg, references.mentioned, root_package
    )
    return Imports(
        root_package,
        references.script,
        this_python(),
        egg.compiled,
        egg.libraries,
        tuple(sys.argv[:1] if withholds else sys.argv),
        withholds_arguments=withholds,
        prelude=references.prelude,
    )


def _conf_digests(options: JobOptions, spec: Spec) -> tuple[str, ...]:
    code = []
    if spec.conf and spec.conf.is_by_value and options.code_version is None:
        code.append(spec.conf.pickled)  # A plain pickle has only the names of its functions.
    return tuple(
        stable_digest([options.conf, list(argv[1:]), *code])
        for argv in (spec.imports.argv, sys.argv)
    )


def _default_name(spec: Spec) -> str:
    for _, job_code in spec.roles:
        if isinstance(job_code, Command):
            return os.path.basename(job_code.arguments[0])
        if isinstance(job_code, Code):
            return job_code.path
    return "identity"
