"""A task that only imports the job's code from the egg, so that mistakes show before it runs."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

from hdpmanager.errors import InvalidJobError
from hdpmanager.interpreter import EGG_ROOT
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.class_checks import takes_tables
from hdpmanager.worker.kinds.registry import kind_of_job, slips_in_job
from hdpmanager.worker.kinds.slips import calls
from hdpmanager.worker.usercode.code import Code
from hdpmanager.worker.usercode.loading import NameNotFound, origin_of


class Findings(NamedTuple):
    kind: str
    #: Whether a task seems to call `write_to`.
    writes_named: bool
    calls_once: bool
    #: Whether a mapper takes its batches as Arrow tables or as DataFrames.
    needs_arrow: bool


def probe(context: Context) -> Findings:
    spec = context.spec
    roles = [(role, _load_role(context, role, job_code)) for role, job_code in spec.roles]
    for reference in spec.references:
        context.load(reference)
    kind = kind_of_job(roles)
    writes_named = any(calls(job_code, "write_to") for _, job_code in roles)
    for text in slips_in_job(kind, roles):
        context.warn(text)
    calls_once = any(calls(job_code, "once", in_helpers=True) for _, job_code in roles)
    needs_arrow = any(takes_tables(job_code) for _, job_code in roles)
    return Findings(kind.name, writes_named, calls_once, needs_arrow)


def _load_role(context: Context, role: str, reference: Any) -> Any:
    if not isinstance(reference, Code) or reference.pickled is not None:
        return context.load(reference)
    outside = InvalidJobError(
        f"the {role} {reference.path} would not be in the job's egg. "
        "Check its name, root_package, and packages and modules in job_env."
    )
    try:
        job_code = context.load(reference)
    except NameNotFound as error:
        raise InvalidJobError(f"cannot import the {role}: {error}").cured_by(role) from None
    except ModuleNotFoundError as error:
        if reference.path.startswith(f"{error.name}."):
            raise outside from None
        raise
    module = sys.modules.get(reference.path.rpartition(".")[0])
    if not (origin_of(module) or EGG_ROOT).startswith(EGG_ROOT):
        raise outside
    return job_code
