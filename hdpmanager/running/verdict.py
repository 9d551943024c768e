"""What a job's tasks have counted, held against the limits for the whole job."""

from __future__ import annotations

from hdpmanager.errors import TaskError
from hdpmanager.fs.store import Store
from hdpmanager.plan import JobPlan
from hdpmanager.running.failures import place, task_error
from hdpmanager.worker.protocol.outcome import Failure, Tally, too_many_counters


def judge(tally: Tally, plan: JobPlan, store: Store) -> list[str]:
    """Raise if the job has failed after all. Return the warnings."""
    if tally.counter_count > plan.settings.max_counters:
        limit = too_many_counters(plan.settings.max_counters)
        raise TaskError(f"the tasks made {tally.counter_count} counters, but {limit}")
    skipped, most = tally.skipped_records, plan.options.max_errors
    if skipped > most:
        first = next(iter(tally.skipped_examples), Failure("too many bad records"))
        advice = f"The job has {skipped} bad records, more than max_errors={most} allows."
        raise task_error(first._replace(advice=advice, cure=None), store)
    warnings = tally.warning_texts(lambda warning: place(warning, store))
    for each in tally.skipped_examples:
        advice = f". {each.advice}" if each.advice else ""
        warnings.append(f"skipped {place(each, store)}, {each.record}: {each.error}{advice}")
    if skipped:
        warnings.append(
            f"skipped {skipped} of {tally.input_records} records as bad. "
            "job.cat_skipped() has them all."
        )
    return warnings
