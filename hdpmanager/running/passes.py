"""The passes that an engine makes for one run: the job itself, and any before or after it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from hdpmanager.egg.build import EggBuilder
from hdpmanager.engines.base import Engine, FoundInput, FoundInputs, TaskFailed, Work
from hdpmanager.errors import JobCancelled, TaskError
from hdpmanager.fs.matching import globs_for
from hdpmanager.fs.paths import child
from hdpmanager.fs.scratch import Scratch
from hdpmanager.fs.store import File
from hdpmanager.globs import escape
from hdpmanager.plan import JobPlan
from hdpmanager.records.codecs import codec_of
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.parts import part_name
from hdpmanager.records.splits import Piece
from hdpmanager.running.changes import InputWatch
from hdpmanager.running.failures import root_cause, task_error
from hdpmanager.running.input_checks import check_byte_order_marks
from hdpmanager.running.monitor import RunMonitor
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
        if not plan.spec.sampling:
            return ()
        sampling = replace(plan, name=f"{plan.name} (sampling)", spec=plan.spec.sampling)
        folder = child(self._shared_folder(), "samples")
        self._run(sampling, inputs, SharedInputs(), folder)
        with closing(store.read(store.glob([child(escape(folder), "part-*")]))) as streams:
            return find_cuts(plan.spec.shuffle.reducers, (stream.read() for stream in streams))

    def rewrite(self, parts: Mapping[File, tuple[str, str]], target: str) -> None:
        """Let tasks copy parts into a new folder, each under the given name and columns."""
        plan = self.plan
        assert plan.spec.rewriting
        self.monitor.announce(
            f"{len(parts)} parts are written again, with the wider columns of the others. A schema "
            "would spare that."
        )
        rewrites = {file.path: each for file, each in parts.items()}
        inputs = FoundInputs(globs_for(rewrites)[:1], [FoundInput(0, list(parts), [])], [], [])
        plan = replace(plan, name=f"{plan.name} (one schema)", spec=plan.spec.rewriting, filters={})
        self._run(plan, inputs, SharedInputs(rewrites=rewrites), target)
        self.monitor.began("publish")

    def stop_if_cancelled(self) -> None:
        if self.monitor.cancelled.is_set():
            raise JobCancelled

    def _run(self, plan: JobPlan, inputs: FoundInputs, shared: SharedInputs, staging: str) -> Tally:
        self.stop_if_cancelled()
        folder = self._scratch.new_folder("run")
        self.cleanup.callback(self._scratch.discard, folder)
        work = Work(
            plan,
            inputs,
            shared,
            staging,
            folder,
            self.monitor,
            self._shared_folder,
            self._libraries,
        )
        try:
            with self.monitor.watching(plan.name, bool(plan.spec.shuffle.sampled_ranges)):
                return self.engine.run(work)
        except TaskFailed as failed:
            raise task_error(root_cause(failed.failure, work, self.store), self.store) from None

    def _shared_folder(self) -> str:
        return self.cleanup.enter_context(self._scratch.shared_folder())

    def _libraries(self, files: Iterable[Piece]) -> Path | None:
        spec = self.plan.spec
        libraries = [library for form in spec.bare_formats for library in form.libraries]
        libraries += [ARROW] if self.plan.needs_arrow else []
        part = part_name(0, spec.bare_output_format, spec.options.compression)
        paths = {part, *(file.path for file in files)}
        libraries += [codec.library for codec in map(codec_of, paths) if codec]
        modules = frozenset(
            each.module for each in set(libraries) if each.extra and each.is_installed
        )
        return self._eggs.gather(modules) if modules else None
