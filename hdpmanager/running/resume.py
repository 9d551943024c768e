"""The record of how an output was made, by which `resume` judges it."""

from __future__ import annotations

import json
from contextlib import closing, suppress

from hdpmanager.fs.store import Store
from hdpmanager.plan import JobPlan
from hdpmanager.promise import JobResult
from hdpmanager.running.output import Output

_FORMAT_VERSION = 1


def kept_result(
    plan: JobPlan, output: Output, store: Store, made_from: list[str]
) -> JobResult | None:
    """Return the result of the run that made the output, if the output is whole and up to date."""
    if not (found := output.find_record(made_from[0])):
        return None
    file, sizes = found
    with closing(store.read([file])) as streams:
        data = b"".join(stream.read() for stream in streams)
    with suppress(ValueError, LookupError, TypeError):  # When in doubt, the job runs again.
        record = json.loads(data)
        is_whole = (record["version"], record["files"]) == (_FORMAT_VERSION, sizes)
        if is_whole and record["fingerprint"] in made_from:
            counters, stats, job_id = record["counters"], record["stats"], record["job_id"]
            return JobResult(plan.output_path, counters, stats, 0.0, job_id, resumed=True)
    return None


def write_record(result: JobResult, made_from: str, output: Output, store: Store) -> None:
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
    }
    store.put_bytes(json.dumps(record, indent=1, sort_keys=True).encode() + b"\n", path)
