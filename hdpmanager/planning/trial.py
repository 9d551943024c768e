"""Importing a job's code from its egg, in a child process, before anything runs."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from pathlib import Path

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.disk import os_errors
from hdpmanager.processes import ProcessGroups
from hdpmanager.shipping import unpack_shipped
from hdpmanager.worker.probe import probe
from hdpmanager.worker.process import Channel, Finished, early_exit
from hdpmanager.worker.report import Failure
from hdpmanager.worker.settings import Settings


def try_imports(
    settings: Settings,
    egg: Path,
    files: Mapping[str, Path],
    archives: Mapping[str, Path],
    folder: Path,
) -> str:
    """Return what kind of tasks the job has."""
    cwd, channel = folder / "cwd", Channel()
    with os_errors("prepare the job's files"):
        cwd.mkdir()
        settings = settings._replace(links=unpack_shipped(files, archives, folder))
    with ProcessGroups() as processes:
        child = processes.start_task(
            sys.executable, egg, cwd, {}, (channel, settings, "map", probe)
        )
        assert child.stdout
        for message in map(channel.receive, child.stdout):
            if isinstance(message, Finished):
                return str(message.result)
            if isinstance(message, Failure):
                raise _refusal(message)
        raise _refusal(early_exit("map", child.wait()))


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
