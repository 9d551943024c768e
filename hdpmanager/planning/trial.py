"""Importing a job's code from its egg, in a child process, before anything runs."""

from __future__ import annotations

import selectors
import sys
import time
from pathlib import Path

from hdpmanager.engines.base import Engine
from hdpmanager.errors import InvalidJobError
from hdpmanager.launch.task_processes import TaskServer
from hdpmanager.worker.hosts.local.host import LocalHost, LocalRun, LocalTask
from hdpmanager.worker.hosts.local.server import Request
from hdpmanager.worker.hosts.local.trial import probe
from hdpmanager.worker.outcome import Failure, Outcome, Tally, early_exit

_SECONDS_TO_EXIT = 0.2


def try_imports(run: LocalRun, egg: Path, engine: Engine, folder: Path, seconds: int) -> Outcome:
    """Run the trial import and return its outcome with `Findings`, or raise `InvalidJobError`."""

    def attempt(python: str, cwd: Path) -> Outcome:
        cwd.mkdir()
        server = engine.servers.take(python, egg, cwd, run.spec.variables)
        try:
            server.start(Request(LocalHost(run, LocalTask("map", 0), str(cwd)), probe, str(cwd)))
            return _outcome(server, seconds)
        finally:
            engine.servers.give_back(server)

    tasks_python = engine.local_python()
    with engine.servers.resting_afterwards(bool(tasks_python)):
        outcome = attempt(sys.executable, folder / "driver")
        if tasks_python and outcome.failure and outcome.failure.error_type == "ModuleNotFoundError":
            outcome = attempt(tasks_python, folder / "tasks")
    if outcome.failure:
        raise _refusal(outcome.failure)
    return outcome


def _outcome(server: TaskServer, seconds: int) -> Outcome:
    outcome, deadline = None, time.monotonic() + seconds
    with selectors.PollSelector() as selector:
        selector.register(server.output, selectors.EVENT_READ)
        while server.status is None and time.monotonic() < deadline:
            selector.select(0.05)
            for message in server.messages():
                if isinstance(message, Outcome):
                    outcome, deadline = message, time.monotonic() + _SECONDS_TO_EXIT
    if outcome or server.status is not None:
        return outcome or Outcome(Tally(), early_exit("map", server.status or 0))
    timeout = Failure(
        f"it is still being imported after {seconds} seconds",
        advice="Move slow work, loops and prompts into setup() or under "
        'if __name__ == "__main__":, or raise import_seconds on the manager.',
        cure=("import_seconds", "600"),
    )
    return Outcome(Tally(), timeout)


def _refusal(failure: Failure) -> InvalidJobError:
    """Return a one-line error for a failure, with its place in the user's code if that is known."""
    where = f" ({failure.place_in_code})" if failure.place_in_code else ""
    is_ours = failure.error_type == InvalidJobError.__name__
    lead = "" if is_ours else "cannot import the job's code: "
    error = InvalidJobError(
        f"{lead}{failure.error}{where}{'. ' * bool(failure.advice)}{failure.advice}"
    )
    error.cure = failure.cure
    return error
