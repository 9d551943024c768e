"""Noticing that one part of a job keeps, on its class or in a global, what a later part reads.

That works under mrjob's inline runner, which has one process. Here each part has its own.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sized
from contextlib import contextmanager
from typing import Any

from hdpmanager.compat.mrjob.api.step import STEP_METHODS
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.slips import names_in_reach

#: A container with more items than this is compared by its length alone.
_MOST_ITEMS = 100


@contextmanager
def warning_of_kept_state(context: Context, job: Any, step_num: int, role: str) -> Iterator[None]:
    names = _names_read_later(job, step_num, role)
    before = _state(type(job), names)
    yield
    for name, value in _state(type(job), names).items():
        if value != before.get(name):
            context.warn(
                f"a {role} changes {name}, which a later part of the job reads. That part runs in "
                "another process, so the answer may differ from that of mrjob's inline runner. "
                f"Yield the value in {role}_final instead."
            )


def _names_read_later(job: Any, step_num: int, role: str) -> set[str]:
    """Return the names that later mappers, combiners and reducers use, or the code they call."""
    later = [
        step[part]
        for number, step in enumerate(job._steps)
        for part in STEP_METHODS
        if number > step_num or (number == step_num and role != "reducer" and "reducer" in part)
    ]
    return names_in_reach(later, _members(type(job)))


def _members(job_class: type) -> dict[str, Any]:
    spaces = [sys.modules.get(job_class.__module__, object), *reversed(job_class.__mro__)]
    return {name: value for space in spaces for name, value in vars(space).items()}


def _state(job_class: type, names: set[str]) -> dict[str, object]:
    members = _members(job_class)
    return {name: _summary(members[name]) for name in sorted(names & members.keys())}


def _summary(value: Any) -> object:
    if callable(value):
        return id(value)
    try:
        return len(value) if isinstance(value, Sized) and len(value) > _MOST_ITEMS else repr(value)
    except Exception:  # this is only for a warning, which must not fail a job
        return id(value)
