"""The record of how an output was made, by which `resume` judges it."""

from __future__ import annotations

import json
from contextlib import closing, suppress
from pathlib import Path

from hdpmanager.fs.paths import base_name, child
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape
from hdpmanager.plan import JobPlan
from hdpmanager.promise import JobResult
from hdpmanager.records.parts import RECORD_NAME
from hdpmanager.running.output import OutputFolder

_FORMAT_VERSION = 1


def find_record(output: OutputFolder) -> File | None:
    return next((file for file in output.files if base_name(file.path) == RECORD_NAME), None)


def kept_result(
    plan: JobPlan, output: OutputFolder, store: Store, made_from: list[str]
) -> JobResult | None:
    """Return the result of the run that made the output, if the output is whole and up to date."""
    file = find_record(output)
    if not file or output.is_half_published:
        return None
    with closing(store.read([file])) as streams:
        data = b"".join(stream.read() for stream in streams)
    with suppress(ValueError, LookupError, TypeError):  # When in doubt, the job runs again.
        record = json.loads(data)
        is_whole = (record["version"], record["files"]) == (
            _FORMAT_VERSION,
            _sizes(output.path, output.files),
        )
        if is_whole and record["fingerprint"] in made_from:
            counters, stats, job_id = record["counters"], record["stats"], record["job_id"]
            return JobResult(plan.output_path, counters, stats, 0.0, job_id, resumed=True)
    return None


def write_record(
    result: JobResult, made_from: str, staging: str, store: Store, folder: Path
) -> None:
    record = {
        "version": _FORMAT_VERSION,
        "fingerprint": made_from,
        "files": _sizes(staging, store.walk([escape(staging)])),
        "counters": result.counters,
        "stats": result.stats,
        "job_id": result.job_id,
    }
    local = folder / "record.json"
    local.write_text(json.dumps(record, indent=1, sort_keys=True) + "\n")
    store.put(local, child(staging, RECORD_NAME))


def _sizes(folder: str, files: list[File]) -> dict[str, int]:
    return {
        file.path.removeprefix(f"{folder}/"): file.size
        for file in files
        if not file.is_dir
        and base_name(file.path) != RECORD_NAME
        and base_name(file.path)[0] != "."
    }
