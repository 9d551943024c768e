"""Running jobs as a graph. Each run has a thread, and lasts for as long as somebody wants it."""

from __future__ import annotations

import itertools
import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from hdpmanager.errors import HadoopRunException, HdpError, InvalidJobError, JobCancelled
from hdpmanager.explanation import Explanation, Verdict
from hdpmanager.log import Log
from hdpmanager.plan import JobPlan
from hdpmanager.promise import HadoopCmdPromise, JobResult
from hdpmanager.running.monitor import RunMonitor
from hdpmanager.running.passes import ManagerServices
from hdpmanager.running.runner import HAS_RUN, FinishedRun, Runner
from hdpmanager.warning import warnings_go_to

logger = logging.getLogger("hdpmanager")

#: Jobs may share an output path, even across managers. The output belongs to the last writer.
_last_writers: WeakValueDictionary[str, Node] = WeakValueDictionary()


@dataclass(eq=False)
class Node:
    """Links a job to the jobs whose output it reads."""

    plan: JobPlan
    inputs: Sequence[Node]
    #: Input jobs are made first, so sorting by this number puts them before their readers.
    serial: int = field(default_factory=itertools.count().__next__)
    finished: FinishedRun | None = None
    latest: _Run | None = None
    #: This is the result of the last run that has ended, and is None if that run has failed.
    result: JobResult | None = None

    @property
    def has_output(self) -> bool:
        return self.finished is not None and _last_writers.get(self.plan.output_path) is self

    def graph(self, through: Callable[[Node], bool] = lambda _: True) -> list[Node]:
        """Return this job and all it needs, inputs first, searching only `through` some jobs."""
        found, waiting = {self}, [self]
        while waiting:
            new = set(waiting.pop().inputs) - found
            found |= new
            waiting += filter(through, new)
        return sorted(found, key=lambda node: node.serial)


class _WatchedFuture(Future[JobResult]):
    seen = False

    def result(self, timeout: float | None = None) -> JobResult:
        self.seen = True
        return super().result(timeout)


@dataclass(eq=False)
class _Run:
    node: Node
    as_input_job: bool
    needs: list[_Run]
    logs: list[Log] = field(default_factory=list)
    future: _WatchedFuture = field(default_factory=_WatchedFuture)
    cancelled: threading.Event = field(default_factory=threading.Event)
    #: This holds the log of the run's promise, and the runs that read this run's output.
    wanted_by: set[object] = field(default_factory=set)
    #: An input job waits until the job that needs it has found its own output free.
    may_start: bool = False

    def log(self, line: str) -> None:
        for log in self.logs:
            log.add(line)


class Chains:
    def __init__(self, services: ManagerServices) -> None:
        self._services = services
        self._changed = threading.Condition()
        self._running: set[_Run] = set()
        self._failed: list[_Run] = []
        self._closed = False

    def check_open(self) -> None:
        if self._closed:
            raise InvalidJobError("the manager is closed. Run jobs inside its with block.")

    def start(self, top: Node) -> HadoopCmdPromise:
        log = Log()
        with self._changed:
            self.check_open()
            new = []
            for node, needs_run in self._reached_from(top).items():
                if needs_run:
                    needs = [each.latest for each in node.inputs if self._is_live(each)]
                    node.latest = _Run(node, node is not top, list(filter(None, needs)))
                    new.append(node.latest)
                    self._running.add(node.latest)
                    for needed in node.latest.needs:
                        needed.wanted_by.add(node.latest)
                if node.latest in self._running:
                    node.latest.logs = [*node.latest.logs, log]
            run = new[-1]
            run.may_start = True
            run.wanted_by.add(log)
            run.future.add_done_callback(lambda _: log.end())
            for each in new:
                threading.Thread(target=self._carry_out, args=(each,), daemon=False).start()
        return HadoopCmdPromise._of(run.future, log, lambda: self._cancel([run]))

    def _reached_from(self, top: Node) -> dict[Node, bool]:
        """Return the jobs that a run of `top` depends on, each with whether it must be started."""
        # resume promises an output that is up to date, so it looks at finished jobs again.
        looks_again = any(node.plan.options.resume for node in top.graph())

        def needs_run(node: Node) -> bool:
            return not self._is_live(node) and (looks_again or not node.has_output)

        return {node: node is top or needs_run(node) for node in top.graph(through=needs_run)}

    def explain(self, top: Node) -> Explanation:
        with self._changed:
            self.check_open()
            reached = self._reached_from(top)
        verdicts: dict[Node, Verdict] = {}
        for node in top.graph():
            name = node.plan.name
            if reached.get(node):
                monitor = RunMonitor(name, threading.Event(), lambda _: None, False)
                with warnings_go_to(lambda _: None):  # The run gives these.
                    runner = self._runner(node, node is not top, monitor)
                    after = [verdicts[each].name for each in node.inputs if verdicts[each].runs]
                    verdicts[node] = runner.explain(after)
            elif self._is_live(node):
                verdicts[node] = Verdict(name, True, "it is running now")
            else:
                verdicts[node] = Verdict(name, False, HAS_RUN)
        return Explanation(verdicts.values())

    def _runner(self, node: Node, as_input_job: bool, monitor: RunMonitor) -> Runner:
        earlier = node.finished if as_input_job and node.has_output else None
        return Runner(self._services, node.plan, as_input_job, earlier, monitor)

    def _is_live(self, node: Node) -> bool:
        return node.latest in self._running and not node.latest.cancelled.is_set()

    def _cancel(self, runs: Iterable[_Run]) -> None:
        with self._changed:
            for run in runs:
                run.cancelled.set()
            self._changed.notify_all()

    def _carry_out(self, run: _Run) -> None:
        finished, error = None, None
        try:
            self._wait_for(run, lambda: run.may_start)
            node = run.node
            monitor = RunMonitor(node.plan.name, run.cancelled, run.log, self._services.progress)
            with warnings_go_to(monitor.warn):
                runner = self._runner(node, run.as_input_job, monitor)
                self._wait_for_inputs(run)
                ran = [each.node for each in run.needs]
                finished = runner.run(
                    [n.plan.name for n in ran if n.finished and n.finished.is_new]
                )
        except BaseException as raised:
            error = _explained(raised, run)
        self._let_go_of_inputs(run)
        with self._changed:
            self._running.remove(run)
            run.node.result = finished.result if finished else None
            if finished:
                run.node.finished = finished
                _last_writers[run.node.plan.output_path] = run.node
                run.future.set_result(finished.result)
            else:
                if not run.as_input_job and not isinstance(error, JobCancelled):
                    self._failed.append(run)
                run.future.set_exception(error)
            run.logs, run.needs = [], []
            self._changed.notify_all()

    def _wait_for(self, run: _Run, condition: Callable[[], bool]) -> None:
        with self._changed:
            self._changed.wait_for(lambda: run.cancelled.is_set() or condition())
        if run.cancelled.is_set():
            raise JobCancelled

    def _wait_for_inputs(self, run: _Run) -> None:
        futures = [needed.future for needed in run.needs]

        def failed() -> list[_WatchedFuture]:
            return [future for future in futures if future.done() and future.exception()]

        with self._changed:
            for needed in run.needs:
                needed.may_start = True
            self._changed.notify_all()
        self._wait_for(run, lambda: bool(failed()) or all(each.done() for each in futures))
        for future in failed():
            future.result()
        for node in run.node.inputs:
            if node.finished and not node.has_output:
                raise HadoopRunException(
                    f"another job has replaced {node.plan.output_path} before it was read. "
                    "Give jobs that run at the same time outputs of their own."
                )

    def _let_go_of_inputs(self, run: _Run) -> None:
        with self._changed:
            for needed in run.needs:
                needed.wanted_by.discard(run)
            unwanted = [needed for needed in run.needs if not needed.wanted_by]
            self._cancel(unwanted)
        wait([needed.future for needed in unwanted])

    def close(self, cancel: bool) -> None:
        """Wait until nothing runs. Ctrl-C cancels the remaining runs."""
        with self._changed:
            self._closed = True
            try:
                if not cancel:
                    self._changed.wait_for(lambda: not self._running)
            finally:
                self._cancel(self._running)
                self._changed.wait_for(lambda: not self._running)
            failed, self._failed = self._failed, []
        for run in failed:
            if not run.future.seen:
                name, error = run.node.plan.name, run.future.exception()
                logger.error("%s failed, and nothing joined it: %s", name, error)


def _explained(error: BaseException, run: _Run) -> BaseException:
    if isinstance(error, JobCancelled) and not error.args[0]:
        error = JobCancelled(f"the job {run.node.plan.name} was cancelled")
    if isinstance(error, HadoopRunException) and not error.stderr:
        run.log(f"{run.node.plan.name}: {error}")
        error.stderr = run.logs[0].tail()
    # The library's own frames say nothing useful about an error that it raised on purpose.
    return error.with_traceback(None) if isinstance(error, HdpError) else error
