"""The ways in which a run brings its output up to date, and the usual one: all in one go."""

from __future__ import annotations

import posixpath
from itertools import groupby
from typing import Protocol

from hdpmanager.engines.base import FoundInputs
from hdpmanager.errors import os_errors
from hdpmanager.fs.paths import child
from hdpmanager.globs import escape
from hdpmanager.promise import JobResult
from hdpmanager.running import resume
from hdpmanager.running.basis import basis_of
from hdpmanager.running.changes import InputWatch
from hdpmanager.running.failures import check_tally
from hdpmanager.running.fingerprint import fingerprints, stamps_of
from hdpmanager.running.finishing import finish_output
from hdpmanager.running.one_schema import odd_parts
from hdpmanager.running.output import Output
from hdpmanager.running.passes import Passes
from hdpmanager.worker.outcome import Tally


class Build(Protocol):
    def judge(self) -> JobResult | str:
        """Return the result of the run whose output can be kept, or else the reason to run."""

    def stage(self) -> Tally:
        """Do all that comes before publishing, and return the counts of the whole output."""


def result_of(passes: Passes, tally: Tally) -> JobResult:
    stats = {"input_records": tally.input_records, "output_records": tally.output_records}
    return JobResult(passes.plan.output_path, tally.counters, stats, 0.0, passes.monitor.job_id)


class WholeBuild(Build):
    def __init__(self, passes: Passes, output: Output, inputs: FoundInputs) -> None:
        self._passes, self._output, self._inputs = passes, output, inputs
        self._plan, self._store = plan, store = passes.plan, passes.store
        if plan.options.resume:
            stamps = stamps_of(plan, inputs, store)
            self._made_from = fingerprints(plan, inputs, stamps, store)
            self._basis = basis_of(plan, inputs, stamps)

    def judge(self) -> JobResult | str:
        plan = self._plan
        if plan.options.replaces_partitions and self._output.existing and self._has_no_input:
            return result_of(self._passes, Tally())
        if not plan.options.resume:
            return "resume is not set"
        return resume.judge(plan, self._output, self._store, self._made_from, self._basis)

    @property
    def _has_no_input(self) -> bool:
        return self._plan.options.allow_empty_input and self._inputs.is_empty

    def stage(self) -> Tally:
        plan, store, output = self._plan, self._store, self._output
        watch = InputWatch(self._inputs, store)
        tally = self._passes.run_job(watch, output.prepare(self._inputs), output.staging)
        check_tally(tally, plan, store)
        with os_errors("finish the output"):
            if odd := odd_parts(plan.spec, tally):
                self._rewrite(odd)
            finish_output(plan.spec, output.staging, tally, store)
            if plan.options.resume:
                result = result_of(self._passes, tally)
                resume.write_record(result, self._made_from[0], self._basis, output, store)
        return tally

    def _rewrite(self, odd: dict[str, str]) -> None:
        """Replace each of the odd parts by a copy that has the given columns."""
        store, staging = self._store, self._output.staging
        staged = {f.path.removeprefix(f"{staging}/"): f for f in store.walk([escape(staging)])}
        self._passes.cleanup.callback(store.remove, [target := f"{staging}.rewritten"])
        self._passes.rewrite({staged[name]: (name, odd[name]) for name in odd}, target)
        store.remove([staged[name].path for name in odd])
        for folder, names in groupby(sorted(odd, key=posixpath.split), posixpath.dirname):
            paths = [child(target, name) for name in names]
            store.move_into(paths, child(staging, folder).removesuffix("/"))
