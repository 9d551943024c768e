"""Finding a kind by its name, or from the user's code. A kind is imported when it is used."""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.kinds.base import Kind
from hdpmanager.worker.kinds.lone_reducers import is_fold, refuse_combining, stands_alone
from hdpmanager.worker.kinds.plain_functions import (
    check_alone,
    fits_both_styles,
    how_to_write,
    uses_a_writer,
)

_KINDS = {
    "classes": f"{__package__}.classes.Classes",
    "functions": f"{__package__}.functions.Functions",
    "rewriting": f"{__package__}.rewriting.Rewriting",
    "merging": f"{__package__}.merging.Merging",
    "commands": "hdpmanager.compat.streaming.commands.Commands",
    "mrjob": "hdpmanager.compat.mrjob.kind.Steps",
}


def kind_named(name: str) -> Kind:
    module, _, class_name = _KINDS[name].rpartition(".")
    kind: Kind = getattr(import_module(module), class_name)()
    return kind


def kind_of(role: str, job_code: Any) -> Kind:
    """Check a mapper, combiner or reducer in its role, and return its kind."""
    if role == "mapper" and is_fold(job_code):
        raise InvalidJobError(f"{job_code.__name__} can be a reducer or a combiner, not a mapper")
    if isinstance(job_code, type) and (name := getattr(job_code, "_task_kind", None)) in _KINDS:
        return kind_named(name)
    for kind in map(kind_named, ("classes", "functions", "commands")):
        if kind.claims(role, job_code):
            kind.check(role, job_code)
            return kind
    raise InvalidJobError(
        f"{role} must be a class, a function, a Command or an import path, not {job_code!r}"
    )


def check_role(role: str, job_code: Any) -> None:
    """Raise if `job_code` cannot play its role in any job."""
    if not fits_both_styles(role, job_code):
        kind_of(role, job_code)


def kind_of_job(roles: Iterable[tuple[str, Any]]) -> Kind:
    """Check a job's roles, and return their kind. One that fits both styles follows the rest."""
    given = [(role, job_code) for role, job_code in roles if job_code is not None]
    refuse_combining(given)
    lone = [each for each in given if stands_alone(*each)]
    given = [each for each in given if not stands_alone(*each)]
    for each in lone:
        check_alone(*each)
    followers = [each for each in given if fits_both_styles(*each)]
    leaders = [each for each in given if not fits_both_styles(*each)] or followers[-1:]
    kinds = [(kind_of(role, job_code).name, role, job_code) for role, job_code in leaders]
    names = {name for name, _, _ in kinds}
    for role, job_code in followers:
        name = "functions" if "functions" in names else "classes"
        names.add(name)
        kind_named(name).check(role, job_code)
    if lone and "functions" not in names:
        names.add("classes")
    for name, role, job_code in kinds if "classes" in names else ():
        if name == "functions" and not uses_a_writer(job_code):
            title = getattr(job_code, "__name__", repr(job_code))
            raise InvalidJobError(f"{title} takes too many arguments. {how_to_write(role)}")
    if len(names) > 1:
        raise InvalidJobError(
            "a job's tasks must be all classes, all functions or all commands, but this one "
            f"mixes {' and '.join(sorted(names))}. To use both, chain two jobs with input_jobs."
            + (
                " A function that takes no writer counts as a class."
                if "functions" in names
                else ""
            )
        )
    return kind_named(names.pop() if names else "classes")


def slips_in_job(kind: Kind, roles: Iterable[tuple[str, Any]]) -> list[str]:
    found = (
        text
        for role, job_code in roles
        if job_code is not None and not stands_alone(role, job_code)
        for text in kind.slips(role, job_code)
    )
    return list(dict.fromkeys(found))
