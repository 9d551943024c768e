"""A task that only imports the job's code from the egg, so that mistakes show before it runs."""

from __future__ import annotations

import sys
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.checks import kind_of_tasks
from hdpmanager.worker.context import Context
from hdpmanager.worker.loading import EGG_ROOT
from hdpmanager.worker.settings import Code


def probe(context: Context) -> str:
    """Return what kind of tasks the job has."""
    settings = context.settings
    serializers = [settings.inter, settings.output, *(each.serializer for each in settings.inputs)]
    for reference in settings.conf, *serializers:
        context.load(reference)
    return kind_of_tasks((role, _load_task(context, role, task)) for role, task in settings.tasks)


def _load_task(context: Context, role: str, reference: Any) -> Any:
    if not isinstance(reference, Code) or reference.pickled is not None:
        return context.load(reference)
    outside = InvalidJobError(
        f"the {role} {reference.path} would not be in the job's egg. "
        "Check its name, root_package, and packages and modules in job_env."
    )
    try:
        task = context.load(reference)
    except ModuleNotFoundError as error:
        if reference.path.startswith(f"{error.name}."):
            raise outside from None
        raise
    module = sys.modules.get(reference.path.rpartition(".")[0])
    if not (getattr(module, "__file__", None) or EGG_ROOT).startswith(EGG_ROOT):
        raise outside
    return task
