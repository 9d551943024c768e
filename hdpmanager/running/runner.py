"""One run of one job, from looking at its inputs to publishing its output."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from hdpmanager.engines.base import FoundInputs
from hdpmanager.errors import HadoopFileNotFoundError
from hdpmanager.explanation import Verdict
from hdpmanager.fs.paths import base_name
from hdpmanager.fs.store import File
from hdpmanager.plan import JobPlan
from hdpmanager.promise import JobResult
from hdpmanager.report import Report
from hdpmanager.running.builds import Build, WholeBuild, result_of
from hdpmanager.running.input_checks import head_of
from hdpmanager.running.inputs import find_inputs
from hdpmanager.running.monitor import RunMonitor
from hdpmanager.running.output import Output, OutputFolder
from hdpmanager.running.passes import ManagerServices, Passes
from hdpmanager.warning import warn

HAS_RUN = "it has run in this manager"


class FinishedRun(NamedTuple):
    result: JobResult
    input_files: list[File]
    #: This is false if the run has kept the output that it found.
    is_new: bool = False


class _Needed(NamedTuple):
    build: Build
    inputs: FoundInputs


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
        self._passes = Passes(services, plan, monitor)
        self._overwrite = plan.may_overwrite(as_input_job)
        self._output = self._open_output()
        #: The earlier run's output is kept if the input files are the same, or are gone.
        self._earlier = (
            earlier._replace(is_new=False) if earlier and self._output.existing else None
        )
        if not self._earlier:
            self._check_output()

    def _open_output(self) -> Output:
        plan, store = self._plan, self._passes.store
        if plan.options.replaces_partitions:
            from hdpmanager.running.table_output import TableOutput

            return TableOutput(store, plan)
        if plan.options.resumes_files:
            from hdpmanager.running.by_file.output import FilesOutput

            return FilesOutput(store, plan)
        return OutputFolder(store, plan.output_path, bool(plan.options.partition_by))

    def _check_output(self) -> None:
        options, output = self._plan.options, self._output
        if options.resume and output.is_resumable:
            output.check(True)
        elif output.has_joined_runs:  # Other runs' partitions are never deleted by default.
            output.check(bool(options.overwrite))
        else:
            output.check(self._overwrite)

    def explain(self, after: Sequence[str]) -> Verdict:
        """Say whether the job would run. `after` names those of its input jobs that would."""
        if after:
            return Verdict(self._plan.name, True, _runs_after(after))
        reason, found = self._decide()
        return Verdict(self._plan.name, isinstance(found, _Needed), reason)

    def run(self, after: Sequence[str]) -> FinishedRun:
        """Run the job unless its output can be kept. `after` names the input jobs that have run."""
        for text in self._plan.warnings:
            self._monitor.warn(text, is_news=False)
        self._monitor.began("prepare")
        reason, found = self._decide()
        if isinstance(found, _Needed):
            self._monitor.announce(_runs_after(after) if after else reason)
            found = FinishedRun(self._make_output(*found), found.inputs.files, is_new=True)
        else:
            self._monitor.announce(reason)
        warnings = tuple(self._monitor.warnings)
        return found._replace(result=found.result._with_details(warnings=warnings))

    def _decide(self) -> tuple[str, FinishedRun | _Needed]:
        """Return a reason, with the run that stands or with what a new one needs."""
        plan, output, earlier = self._plan, self._output, self._earlier
        try:
            inputs = find_inputs(plan, self._passes.engine, output_exists=bool(output.existing))
        except HadoopFileNotFoundError as error:
            if not earlier:
                raise
            warn(f"its output is kept as it is, since {error}")
            return f"{HAS_RUN}, and its inputs are gone", earlier
        if earlier and earlier.input_files == inputs.files and not plan.options.resume:
            return HAS_RUN, earlier
        # Input jobs may have taken hours since the first look.
        has_input_jobs = any(source.job_output for source in plan.spec.sources)
        if earlier or (plan.options.resume and has_input_jobs):
            output.look()
            self._check_output()
        build = self._build(inputs)
        verdict = build.judge()
        if isinstance(verdict, str):
            return verdict, _Needed(build, inputs)
        reason = (
            f"{plan.output_path} is up to date" if verdict.resumed else "there is no input file"
        )
        return reason, FinishedRun(verdict, inputs.files)

    def _build(self, inputs: FoundInputs) -> Build:
        if not self._plan.options.resumes_files:
            return WholeBuild(self._passes, self._output, inputs)
        from hdpmanager.running.by_file.build import FileByFile
        from hdpmanager.running.by_file.output import FilesOutput

        assert isinstance(self._output, FilesOutput)
        return FileByFile(self._passes, self._output, inputs)

    def _make_output(self, build: Build, inputs: FoundInputs) -> JobResult:
        passes, monitor = self._passes, self._monitor
        passes.stop_if_cancelled()
        empties = self._plan.options.allow_empty_input and inputs.is_empty and self._has_records()
        with passes.cleanup:
            try:
                tally = build.stage()
                passes.stop_if_cancelled()
                self._output.publish()
            except BaseException:
                self._output.abandon()
                raise
        monitor.began("")
        report = Report(tally, monitor.seconds, self._plan.spec.shuffle.reducers)
        for text in report._known_warnings():
            warn(text)
        if empties:
            warn(f"there is no input file, so the records in {self._plan.output_path} are gone")
        elapsed = sum(monitor.seconds.values())
        monitor.announce(f"wrote {self._plan.output_path} in {elapsed:.1f} s")
        if replaced := tuple(self._output.replaced):
            monitor.announce(f"replaced the partitions {', '.join(replaced)}")
        result = replace(result_of(passes, tally), elapsed=elapsed)
        return result._with_details(report=report, replaced=replaced)

    def _has_records(self) -> bool:
        """Tell whether the output that the run replaces has a part that is not empty."""
        if not isinstance(self._output, OutputFolder):
            return False
        empty = len(self._plan.spec.bare_output_format.empty_part())
        parts = (file for file in self._output.files if base_name(file.path).startswith("part-"))
        return any(len(head_of(file, self._passes.store, empty + 1)) > empty for file in parts)


def _runs_after(names: Sequence[str]) -> str:
    return f"runs after {', '.join(names)}"
