"""``hdpmanager task``: one class or function, from standard input to standard output."""

from __future__ import annotations

import os
import sys
from typing import Any

from hdpmanager.cli.common import add_command
from hdpmanager.cli.flags import add_flags, job_arguments, load
from hdpmanager.compat.one_task import make_context, run_alone
from hdpmanager.fs.disk import DiskStore
from hdpmanager.options.job import JobOptions
from hdpmanager.options.properties import reducers_by_property
from hdpmanager.planning.spec import plan_in_process
from hdpmanager.records.splits import Split
from hdpmanager.running.failures import give_warnings, task_error

_ROLES = {"map": "mapper", "combine": "combiner", "reduce": "reducer"}


def register(commands: Any) -> None:
    parser = add_command(
        commands,
        "task",
        "Run one class or function from standard input to standard output.",
        "task map jobs.Words --serialization input=raw < book.txt \\\n"
        "    | LC_ALL=C sort | hdpmanager task reduce jobs.Total",
    )
    parser.add_argument("phase", choices=list(_ROLES))
    parser.add_argument("task", metavar="X", help="such as jobs.Words, or path/jobs.py:Words")
    add_flags(parser, JobOptions, "task")
    parser.set_defaults(command=run)


def run(options: dict[str, Any]) -> None:
    with open(os.dup(1), "wb") as data:
        os.dup2(2, 1)  # What the user's code prints, even at import, must stay out of the data.
        kind, spec = plan_in_process(_job_options(options))
        os.environ.update(spec.variables)
        context = make_context(spec, options["phase"])
        try:
            run_alone(kind, context, Split(sys.stdin.buffer, "standard input"), data.write)
        except BrokenPipeError:
            raise
        except (Exception, SystemExit) as error:
            raise task_error(context.failure(error), DiskStore()) from None
    give_warnings(context.tally, DiskStore())


def _job_options(options: dict[str, Any]) -> JobOptions:
    arguments, role = job_arguments(options), _ROLES[options["phase"]]
    arguments[role] = load(role, options["task"])
    # Plan for a reducer, since one may follow later in the shell's pipe.
    by_property = reducers_by_property(arguments.get("properties", {}))
    return JobOptions(**arguments, num_reducers=None if by_property else 1)
