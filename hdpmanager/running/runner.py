"""One run of one job, from looking at its inputs to publishing its output."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from hdpmanager.egg.build import EggBuilder
from hdpmanager.engines.base import Engine, FoundInput, FoundInputs, TaskFailed, Work
from hdpmanager.errors import HadoopFileNotFoundError, JobCancelled, TaskError, os_errors
from hdpmanager.fs.paths import child
from hdpmanager.fs.scratch import Scratch
from hdpmanager.fs.store import File
from hdpmanager.globs import escape
from hdpmanager.plan import JobPlan
from hdpmanager.promise import JobResult
from hdpmanager.records.codecs import codec_of
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.parts import part_name
from hdpmanager.records.splits import Piece
from hdpmanager.report import Report
from hdpmanager.running import resume
from hdpmanager.running.changes import InputWatch
from hdpmanager.running.failures import check_tally, root_cause, task_error
from hdpmanager.running.fingerprint import fingerprints
from hdpmanager.running.finishing import finish_output
from hdpmanager.running.input_checks import check_byte_order_marks
from hdpmanager.running.inputs import find_inputs
from hdpmanager.running.monitor import RunMonitor
from hdpmanager.running.one_schema import odd_parts
from hdpmanager.running.output import Output, OutputFolder
from hdpmanager.warning import warn
from hdpmanager.worker.host import SharedInputs
from hdpmanager.worker.outcome import Tally
from hdpmanager.worker.shuffle.rules import KeyCuts
from hdpmanager.worker.shuffle.sampling import find_cuts


@dataclass(frozen=True)
class ManagerServices:
    """Holds what the runs of one manager share."""

    engine: Engine
    scratch: Scratch
    eggs: EggBuilder
    progress: bool | None


class FinishedRun(NamedTuple):
    result: JobResult
    input_files: list[File]


class Runner:
    """Runs one job. The constructor raises `OutputExistsError`, so that a chain fails early."""

    def __init__(
        self,
        services: ManagerServices,
        plan: JobPlan,
        as_input_job: bool,
        earlier: FinishedRun | None,
        monitor: RunMonitor,
    ) -> None:
        self._plan, self._monitor = plan, monitor
        self._engine, self._scratch, self._eggs = services.engine, services.scratch, services.eggs
        self._store = services.engine.store
        self._cleanup = ExitStack()
        self._overwrite = plan.may_overwrite(as_input_job)
        self._output: Output
        if plan.options.replaces_partitions:
            from hdpmanager.running.table_output import TableOutput

            self._output = TableOutput(self._store, plan)
        else:
            self._output = OutputFolder(
                self._store, plan.output_path, bool(plan.options.partition_by)
            )
        #: The earlier run's output is kept if the input files are the same, or are gone.
        self._earlier = earlier if self._output.existing else None
        if not self._earlier:
            self._check_output()

    def _check_output(self) -> None:
        is_resumable = self._plan.options.resume and self._output.find_record("") is not None
        if self._output.has_joined_runs:  # Other runs' partitions are never deleted by default.
            self._output.check(bool(self._plan.options.overwrite))
        else:
            self._output.check(is_resumable or self._overwrite)

    def run(self) -> FinishedRun:
        for text in self._plan.warnings:
            self._monitor.warn(text, is_news=False)
        result, files = self._run_unless_kept()
        return FinishedRun(result._with_details(warnings=tuple(self._monitor.warnings)), files)

    def _run_unless_kept(self) -> FinishedRun:
        self._monitor.began("prepare")
        plan, output, earlier = self._plan, self._output, self._earlier
        try:
            inputs = find_inputs(plan, self._engine, output_exists=bool(output.existing))
        except HadoopFileNotFoundError as error:
            if not earlier:
                raise
            warn(f"its output is kept as it is, since {error}")
            return earlier
        if earlier and earlier.input_files == inputs.files and not plan.options.resume:
            return earlier
        # Input jobs may have taken hours since the first look.
        if earlier or plan.options.resume:
            output.look()
            self._check_output()
        made_from: list[str] = []
        if plan.options.resume:
            with os_errors("read the job's files"):
                made_from = fingerprints(plan, inputs, self._store)
            if kept := resume.kept_result(plan, output, self._store, made_from):
                self._monitor.announce(f"{plan.output_path} is up to date")
                return FinishedRun(kept, inputs.files)
        return FinishedRun(self._make_output(inputs, made_from), inputs.files)

    def _make_output(self, inputs: FoundInputs, made_from: list[str]) -> JobResult:
        self._stop_if_cancelled()
        with self._cleanup:
            try:
                result, tally = self._fill_staging(inputs, made_from)
                self._stop_if_cancelled()
                self._output.publish()
            except BaseException:
                self._output.abandon()
                raise
        self._monitor.began("")
        report = Report(tally, self._monitor.seconds, self._plan.spec.shuffle.reducers)
        for text in report._known_warnings():
            warn(text)
        elapsed = sum(self._monitor.seconds.values())
        self._monitor.announce(f"wrote {self._plan.output_path} in {elapsed:.1f} s")
        if replaced := tuple(self._output.replaced):
            self._monitor.announce(f"replaced the partitions {', '.join(replaced)}")
        return replace(result, elapsed=elapsed)._with_details(report=report, replaced=replaced)

    def _fill_staging(self, inputs: FoundInputs, made_from: list[str]) -> tuple[JobResult, Tally]:
        plan = self._plan
        if plan.is_temporary:
            self._scratch.make_outputs_folder()
        check_byte_order_marks(plan, inputs, self._store)
        watch = InputWatch(inputs, self._store)
        shared = self._output.prepare(inputs)._replace(key_cuts=self._find_key_cuts(inputs))
        work = self._work(plan, inputs, shared, self._output.staging)
        try:
            tally = self._run_engine(work)
        except TaskError:
            watch.check()  # A record may be bad only because its file has changed.
            raise
        self._monitor.began("publish")
        self._monitor.point_to_prints(tally.printed_lines)
        with_c, without = tally.tasks_with_c, tally.tasks_without_c
        self._monitor.announce(f"{with_c} tasks ran the C core, and {without} the Python core")
        watch.check()
        check_tally(tally, plan, self._store)
        stats = {"input_records": tally.input_records, "output_records": tally.output_records}
        result = JobResult(plan.output_path, tally.counters, stats, 0.0, self._monitor.job_id)
        with os_errors("finish the output"):
            self._rewrite(odd_parts(plan.spec, tally))
            finish_output(work, tally, self._store)
            if made_from:
                resume.write_record(result, made_from[0], self._output, self._store)
        return result, tally

    def _find_key_cuts(self, inputs: FoundInputs) -> KeyCuts:
        """Return the reducers' key ranges for `sort_keys`, from a sampling pass of the mappers."""
        plan, store = self._plan, self._store
        if not plan.spec.sampling:
            return ()
        sampling = replace(plan, name=f"{plan.name} (sampling)", spec=plan.spec.sampling)
        folder = child(self._shared_folder(), "samples")
        self._run_engine(self._work(sampling, inputs, SharedInputs(), folder))
        with closing(store.read(store.glob([child(escape(folder), "part-*")]))) as streams:
            return find_cuts(plan.spec.shuffle.reducers, (stream.read() for stream in streams))

    def _rewrite(self, odd: dict[str, str]) -> None:
        """Let tasks give each of the odd parts its columns."""
        plan, store, staging = self._plan, self._store, self._output.staging
        if not (odd and plan.spec.rewriting):
            return
        self._monitor.announce(
            f"{len(odd)} parts are written again, with the wider columns of the others. A schema "
            "would spare that."
        )
        rewrites = {child(staging, name): (name, columns) for name, columns in odd.items()}
        files = [file for file in store.walk([escape(staging)]) if file.path in rewrites]
        inputs = FoundInputs([escape(staging)], [FoundInput(0, files, [])], [], [])
        plan = replace(plan, name=f"{plan.name} (one schema)", spec=plan.spec.rewriting, filters={})
        self._cleanup.callback(store.remove, [target := f"{staging}.rewritten"])
        self._run_engine(self._work(plan, inputs, SharedInputs(rewrites=rewrites), target))
        self._monitor.began("publish")
        store.remove(list(rewrites))
        for folder, names in groupby(sorted(odd, key=posixpath.split), posixpath.dirname):
            paths = [child(target, name) for name in names]
            store.move_into(paths, child(staging, folder).removesuffix("/"))

    def _work(self, plan: JobPlan, inputs: FoundInputs, shared: SharedInputs, staging: str) -> Work:
        folder = self._scratch.new_folder("run")
        self._cleanup.callback(self._scratch.discard, folder)
        return Work(
            plan,
            inputs,
            shared,
            staging,
            folder,
            self._monitor,
            self._shared_folder,
            self._libraries,
        )

    def _shared_folder(self) -> str:
        return self._cleanup.enter_context(self._scratch.shared_folder())

    def _libraries(self, files: Iterable[Piece]) -> Path | None:
        spec = self._plan.spec
        libraries = [library for form in spec.bare_formats for library in form.libraries]
        libraries += [ARROW] if self._plan.needs_arrow else []
        part = part_name(0, spec.bare_output_format, spec.options.compression)
        paths = {part, *(file.path for file in files)}
        libraries += [codec.library for codec in map(codec_of, paths) if codec]
        modules = frozenset(
            each.module for each in set(libraries) if each.extra and each.is_installed
        )
        return self._eggs.gather(modules) if modules else None

    def _stop_if_cancelled(self) -> None:
        if self._monitor.cancelled.is_set():
            raise JobCancelled

    def _run_engine(self, work: Work) -> Tally:
        is_sampling = bool(work.plan.spec.shuffle.sampled_ranges)
        try:
            with self._monitor.watching(work.plan.name, is_sampling):
                return self._engine.run(work)
        except TaskFailed as failed:
            raise task_error(root_cause(failed.failure, work, self._store), self._store) from None
