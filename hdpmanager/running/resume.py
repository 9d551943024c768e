"""The record of how an output was made, by which `resume` judges it."""

from __future__ import annotations

import hashlib
import json
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from hdpmanager.egg.archive import digest, file_digest
from hdpmanager.engines.base import FoundInput
from hdpmanager.fs.paths import base_name, child
from hdpmanager.fs.store import File, Store
from hdpmanager.plan import JobPlan
from hdpmanager.promise import JobResult
from hdpmanager.running.output import RECORD_NAME, OutputFolder
from hdpmanager.worker.globs import escape
from hdpmanager.worker.settings import Code

_FORMAT_VERSION = 1
# The settings that the output cannot depend on, and those that are compared in another form.
_NOT_COMPARED = {"memory_bytes", "imports", "conf", "links"}


def fingerprint(plan: JobPlan, inputs: list[FoundInput], store: Store) -> str:
    def describe(value: Any) -> Any:
        if isinstance(value, Code):  # code that travels by value is not in the egg
            return value.path if plan.code_version is not None else repr(value)
        if isinstance(value, tuple):
            return list(map(describe, value))
        return sorted(value.items()) if isinstance(value, dict) else repr(value)

    files = [file for found in inputs for file in found.files]
    facts = {
        "code": digest(plan.egg) if plan.code_version is None else ["version", plan.code_version],
        "settings": {
            name: describe(value)
            for name, value in plan.settings._asdict().items()
            if name not in _NOT_COMPARED
        },
        "conf": plan.conf_digest,
        "files": {
            name: file_digest(path) for name, path in {**plan.files, **plan.archives}.items()
        },
        "options": [plan.compression, plan.streaming_args],
        "inputs": [[file.path, file.size] for file in files],
        "times": store.milliseconds(files),
    }
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def find_record(output: OutputFolder) -> File | None:
    return next((file for file in output.files if base_name(file.path) == RECORD_NAME), None)


def kept_result(
    plan: JobPlan, output: OutputFolder, store: Store, made_from: str
) -> JobResult | None:
    """The result of the run that made the output, if that is whole and up to date."""
    file = find_record(output)
    if not file:
        return None
    with closing(store.read([file])) as streams:
        data = b"".join(stream.read() for stream in streams)
    with suppress(ValueError, LookupError, TypeError):  # when in doubt, run again
        record = json.loads(data)
        wanted = (_FORMAT_VERSION, made_from, _sizes(output.files))
        if (record["version"], record["fingerprint"], record["files"]) == wanted:
            counters, stats, job_id = record["counters"], record["stats"], record["job_id"]
            return JobResult(plan.output_path, counters, stats, 0.0, job_id, resumed=True)
    return None


def write_record(
    result: JobResult, made_from: str, staging: str, store: Store, folder: Path
) -> None:
    record = {
        "version": _FORMAT_VERSION,
        "fingerprint": made_from,
        "files": _sizes(store.glob([child(escape(staging), "*")])),
        "counters": result.counters,
        "stats": result.stats,
        "job_id": result.job_id,
    }
    local = folder / "record.json"
    local.write_text(json.dumps(record, indent=1, sort_keys=True) + "\n")
    store.put(local, child(staging, RECORD_NAME))


def _sizes(files: list[File]) -> dict[str, int]:
    names = ((base_name(file.path), file.size) for file in files)
    return {name: size for name, size in names if name != RECORD_NAME and not name.startswith(".")}
