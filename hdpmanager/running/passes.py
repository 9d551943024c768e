"""The passes that an engine makes for one run: the job itself, and any before or after it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from hdpmanager.egg.build import EggBuilder
from hdpmanager.engines.base import Engine, FoundInput, FoundInputs, TaskFailed, Work
from hdpmanager.errors import JobCancelled, TaskError
from hdpmanager.fs.matching import globs_for
from hdpmanager.fs.paths import child
from hdpmanager.fs.scratch import Scratch
from hdpmanager.fs.store import File
from hdpmanager.globs import escape
from hdpmanager.plan import JobPlan
from hdpmanager.running.changes import InputWatch
from hdpmanager.running.failures import root_cause, task_error
from hdpmanager.running.input_checks import check_byte_order_marks
from hdpmanager.running.monitor import RunMonitor
from hdpmanager.worker.host import SharedInputs
from hdpmanager.worker.outcome import Tally
from hdpmanager.worker.shuffle.rules import KeyCuts
from hdpmanager.worker.shuffle.sampling import find_cuts
from hdpmanager.worker.spec import Spec

#: If more map tasks than this have left a sample of their keys, other tasks merge those first.
_MOST_SAMPLES = 50
_NOTHING_SHARED = SharedInputs()


@dataclass(frozen=True)
class ManagerServices:
    """Holds what the runs of one manager share."""

    engine: Engine
    scratch: Scratch
    eggs: EggBuilder
    progress: bool | None


class Passes:
    def __init__(self, services: ManagerServices, plan: JobPlan, monitor: RunMonitor) -> None:
        self.plan, self.monitor = plan, monitor
        self.engine, self.store = services.engine, services.engine.store
        #: This removes the passes' temporary folders when the run ends.
        self.cleanup = ExitStack()
        self._scratch, self._eggs = services.scratch, services.eggs

    def run_job(self, watch: InputWatch, shared: SharedInputs, staging: str) -> Tally:
        """Run the job's own code over the watched inputs, into a new folder."""
        inputs = watch.inputs
        if self.plan.is_temporary:
            self._scratch.make_outputs_folder()
        check_byte_order_marks(self.plan, inputs, self.store)
        shared = shared._replace(key_cuts=self._find_key_cuts(inputs))
        try:
            tally = self._run(self.plan, inputs, shared, staging)
        except TaskError:
            watch.check()  # A record may be bad only because its file has changed.
            raise
        self.monitor.began("publish")
        self.monitor.point_to_prints(tally.printed_lines)
        with_c, without = tally.tasks_with_c, tally.tasks_without_c
        self.monitor.announce(f"{with_c} tasks ran the C core, and {without} the Python core")
        watch.check()
        return tally

    def _find_key_cuts(self, inputs: FoundInputs) -> KeyCuts:
        """Return the reducers' key ranges for `sort_keys`, from a sampling pass of the mappers."""
        plan, store = self.plan, self.store
        if not (sampling := plan.spec.sampling):
            return ()
        folder = self.cleanup.enter_context(self._scratch.shared_folder())
        pattern = child(escape(folder), "samples/part-*")
        own_plan = replace(plan, name=f"{plan.name} (sampling)", spec=sampling)
        self._run(own_plan, inputs, SharedInputs(), child(folder, "samples"))
        if len(samples := store.glob([pattern])) > _MOST_SAMPLES:
            assert sampling.merging
            self._run_own("merging samples", sampling.merging, samples, child(folder, "merged"))
            pattern = child(escape(folder), "merged/part-*")
        with closing(store.lines_of(pattern)) as lines:
            return find_cuts(plan.spec.shuffle.reducers, lines)

    def rewrite(self, parts: Mapping[File, tuple[str, str]], target: str) -> None:
        """Let tasks copy parts into a new folder, each under the given name and columns."""
        plan = self.plan
        assert plan.spec.rewriting
        self.monitor.announce(
            f"{len(parts)} parts are written again, with the wider columns of the others. A schema "
            "would spare that."
        )
        rewrites = {file.path: each for file, each in parts.items()}
        shared = SharedInputs(rewrites=rewrites)
        self._run_own("one schema", plan.spec.rewriting, list(parts), target, shared)
        self.monitor.began("publish")

    def _run_own(
        self,
        title: str,
        spec: Spec,
        files: list[File],
        target: str,
        shared: SharedInputs = _NOTHING_SHARED,
    ) -> None:
        """Run one of the library's own jobs over files that an earlier pass has written."""
        inputs = FoundInputs(globs_for([files[0].path]), [FoundInput(0, files, [])], [], [])
        plan = replace(self.plan, name=f"{self.plan.name} ({title})", spec=spec, filters={})
        self._run(plan, inputs, shared, target)

    def stop_if_cancelled(self) -> None:
        if self.monitor.cancelled.is_set():
            raise JobCancelled

    def _run(self, plan: JobPlan, inputs: FoundInputs, shared: SharedInputs, staging: str) -> Tally:
        self.stop_if_cancelled()
        folder = self._scratch.new_folder("run")
        self.cleanup.callback(self._scratch.discard, folder)
        work = Work(plan, inputs, shared, staging, folder, self.monitor, self._eggs.gather)
        try:
            with self.monitor.watching(plan.name, bool(plan.spec.shuffle.sampled_ranges)):
                return self.engine.run(work)
        except TaskFailed as failed:
            raise task_error(root_cause(failed.failure, work, self.store), self.store) from None
