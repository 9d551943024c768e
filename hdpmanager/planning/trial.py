"""Importing a job's code from its egg, in a child process, before anything runs."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from hdpmanager.errors import InvalidJobError, os_errors
from hdpmanager.plan import JobPlan
from hdpmanager.processes import ProcessGroups
from hdpmanager.shipping import unpack_shipped
from hdpmanager.worker.probe import probe
from hdpmanager.worker.process import Channel, Finished, early_exit
from hdpmanager.worker.report import Failure
from hdpmanager.worker.settings import Settings


def try_imports(plan: JobPlan, tasks_python: str | None, folder: Path) -> str:
    """Return what kind of tasks the job has."""
    with os_errors("prepare the job's files"):
        settings = plan.settings._replace(links=unpack_shipped(plan.files, plan.archives, folder))
    outcome = _try(sys.executable, settings, plan.egg, folder / "driver")
    if isinstance(outcome, Failure) and outcome.error.startswith("ModuleNotFound") and tasks_python:
        outcome = _try(tasks_python, settings, plan.egg, folder / "tasks")
    if isinstance(outcome, Failure):
        raise _refusal(outcome)
    return str(outcome.result)


def _try(python: str, settings: Settings, egg: Path, cwd: Path) -> Finished | Failure:
    cwd.mkdir()
    channel = Channel()
    with ProcessGroups() as processes:
        child = processes.start_task(python, egg, cwd, {}, (channel, settings, "map", probe))
        assert child.stdout
        for message in map(channel.receive, child.stdout):
            if isinstance(message, (Finished, Failure)):
                return message
        return early_exit("map", child.wait())


def _refusal(failure: Failure) -> InvalidJobError:
    """One line: the error, and the place in the user's code where there is one."""
    places = re.findall(r'File "(.+)", line (\d+)', failure.traceback)
    own = [place for place in places if not place[0].startswith(("/", "<"))] or places
    where = f" ({own[-1][0]}, line {own[-1][1]})" if own else ""
    is_ours = "hdpmanager.errors.InvalidJobError: " in failure.traceback
    lead = "" if is_ours else "cannot import the job's code: "
    return InvalidJobError(
        f"{lead}{failure.error}{where}{'. ' * bool(failure.advice)}{failure.advice}"
    )
