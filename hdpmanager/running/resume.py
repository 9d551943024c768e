"""The record of how an output was made, by which `resume` judges it."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from hdpmanager.fs.store import Store
from hdpmanager.plan import JobPlan
from hdpmanager.promise import JobResult
from hdpmanager.running.basis import Basis
from hdpmanager.running.output import Output

_FORMAT_VERSION = 1
NO_OUTPUT = "there is no output yet"
NO_RECORD = "the output has no readable record of how it was made"
NOT_WHOLE = "a file of the output is missing or has changed"


def judge(
    plan: JobPlan, output: Output, store: Store, made_from: list[str], basis: Basis
) -> JobResult | str:
    """Return the earlier run's result if its output is whole and up to date, or say why not."""
    if not (found := output.find_record(made_from[0])):
        if plan.options.replaces_partitions:
            return "the table holds no run with this code, these settings and these inputs"
        return NO_RECORD if output.existing else NO_OUTPUT
    file, sizes = found
    with suppress(ValueError, LookupError, TypeError):  # When in doubt, the job runs again.
        record = json.loads(store.read_bytes(file))
        if record["version"] != _FORMAT_VERSION:
            return NO_RECORD
        if record["fingerprint"] not in made_from:
            return _difference(record, basis) or "its code, settings or inputs have changed"
        if record["files"] != sizes:
            return NOT_WHOLE
        counters, stats, job_id = record["counters"], record["stats"], record["job_id"]
        return JobResult(plan.output_path, counters, stats, 0.0, job_id, resumed=True)
    return NO_RECORD


def _difference(record: dict[str, Any], basis: Basis) -> str | None:
    if "facts" not in record:  # Release 0.2.0 stored only the fingerprint.
        return None
    return basis.changed_fact(record["facts"]) or basis.changed_inputs(record["inputs"])


def write_record(
    result: JobResult, made_from: str, basis: Basis, output: Output, store: Store
) -> None:
    """Store what the output was made from, and what the run counted.

    The fingerprint is the SHA-256 of the code, settings, `conf`, `files` and inputs. ``files``
    gives the size of each file by its path in the output. The `Basis` is only for `explain`.
    """
    if not (place := output.place_record(made_from)):
        return
    path, sizes = place
    record = {
        "version": _FORMAT_VERSION,
        "fingerprint": made_from,
        "files": sizes,
        "counters": result.counters,
        "stats": result.stats,
        "job_id": result.job_id,
        **basis._asdict(),
    }
    store.put_bytes(json.dumps(record, indent=1, sort_keys=True).encode() + b"\n", path)
