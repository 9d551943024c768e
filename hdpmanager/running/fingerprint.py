"""A digest of all that a job's output depends on.

`resume` compares it with the digest that an earlier run stored, perhaps under an older release. So
the names and forms of the facts that go into it must never change. A new fact is left out while it
has its default, so that the stored digests still match. `basis` must get each new fact too.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any, NamedTuple

from hdpmanager import globs
from hdpmanager.egg.archive import file_digest, file_digests, joined_digest
from hdpmanager.engines.base import FoundInputs
from hdpmanager.errors import os_errors
from hdpmanager.fs.listing import has_named_outputs
from hdpmanager.fs.paths import base_name
from hdpmanager.fs.store import Store
from hdpmanager.plan import JobPlan
from hdpmanager.records.serializers import SHUFFLED_JSON
from hdpmanager.worker.spec import Source
from hdpmanager.worker.usercode.code import Code

#: Release 0.1.0 compared these options, and had no other that changes the output.
_FIRST_OPTIONS = {
    "compression",
    "env",
    "max_errors",
    "max_line_mb",
    "num_reducers",
    "output_separator",
    "properties",
    "sort_values",
    "streaming_args",
}


class Stamps(NamedTuple):
    """Holds what is slow to find out about the files that a job depends on."""

    #: This has each file of the egg with its digest, unless `code_version` stands for them.
    egg: list[tuple[str, str]]
    #: This has the digest of each shipped file, by its name.
    shipped: dict[str, str]
    #: This has the time of each input file in milliseconds, by its path.
    times: dict[str, int]


def stamps_of(plan: JobPlan, inputs: FoundInputs, store: Store) -> Stamps:
    files, shipped = inputs.files, {**plan.files, **plan.archives}
    with os_errors("read the job's files"):
        return Stamps(
            file_digests(plan.egg) if plan.options.code_version is None else [],
            {name: file_digest(path) for name, path in shipped.items()},
            dict(zip((file.path for file in files), store.milliseconds(files))),
        )


def fingerprints(plan: JobPlan, inputs: FoundInputs, stamps: Stamps, store: Store) -> list[str]:
    """Return the digest to store, then the digests that earlier releases gave the same job."""
    files = inputs.files
    version = plan.options.code_version
    facts: dict[str, Any] = {
        "code": joined_digest(stamps.egg) if version is None else ["version", version],
        "files": stamps.shipped,
        "inputs": [[file.path, file.size] for file in files],
        "times": [stamps.times[file.path] for file in files],
    }
    found = (*inputs.main, *inputs.sides)
    if logs := [[each.index, each.version] for each in found if each.version is not None]:
        facts["versions"] = logs
    if plan.filters:  # The same files may be divided among the inputs in another way.
        facts["chosen"] = [len(each.files) for each in found]
    count = len(plan.spec.inputs)
    sources = [_source(*each, store) for each in zip(plan.spec.sources, inputs.patterns)]
    code, options = _code(plan, sources[:count]), compared_options(plan, sources[count:])
    versions = [{"settings": described({**code, **options}, plan)}]
    if options.keys() <= _FIRST_OPTIONS:
        versions.append(_as_first_released(plan, inputs.patterns))
    return [
        _digest({**facts, **each, "conf": conf}) for conf in plan.conf_digests for each in versions
    ]


def _digest(facts: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def _code(plan: JobPlan, inputs: list[tuple[Any, ...]]) -> dict[str, Any]:
    spec = plan.spec
    return {
        "kind": spec.kind,
        "inputs": tuple(inputs),
        "combiner": spec.combiner,
        "reducer": spec.reducer,
        "inter": "json" if spec.inter == SHUFFLED_JSON else spec.inter,
        "output": spec.output,
    }


def compared_options(plan: JobPlan, sides: list[tuple[Any, ...]]) -> dict[str, Any]:
    options = {
        name: getattr(plan.options, name)
        for name, option in plan.options.changed().items()
        if option.changes_output
    }
    if plan.spec.value_key:
        options["value_key"] = plan.spec.value_key
    if sides:
        options["side_inputs"] = tuple(zip(plan.spec.side_inputs, sides))
    return options


def _source(source: Source, pattern: str, store: Store) -> tuple[Any, ...]:
    folder, name = source.job_output or ("", "")
    if folder and not name and not has_named_outputs(store, folder):
        pattern = globs.escape(folder) + "/*"  # Release 0.2.0 spelled a main output like this.
    return (pattern, *how_it_is_read(source), source.is_trusted, source.job_output)


def how_it_is_read(source: Source) -> tuple[Any, ...]:
    partitions = () if source.partitions is None else (source.partitions,)
    return source.mapper, source.serializer, source.encoding, source.encoding_errors, *partitions


def _as_first_released(plan: JobPlan, patterns: list[str]) -> dict[str, Any]:
    spec, options = plan.spec, plan.options
    same = ("env", "max_errors", "num_reducers", "properties", "sort_values")
    values = {
        **_code(plan, list(map(_source_as_first_released, spec.inputs, patterns))),
        **{name: getattr(options, name) for name in same},
        "max_line_bytes": spec.max_line_bytes,
        "output_separator": spec.output_separator,
        "packs_values": spec.shuffle.packs_values,
    }
    return {
        "settings": described(values, plan),
        "options": [options.compression, options.streaming_args],
    }


def _source_as_first_released(source: Source, pattern: str) -> tuple[Any, ...]:
    folder, name = source.job_output or ("", "")
    if folder and not name:
        pattern = globs.escape(folder) + ("/part-*" if globs.is_hidden(base_name(folder)) else "")
    return (pattern, *how_it_is_read(source))


def described(values: dict[str, Any], plan: JobPlan) -> dict[str, Any]:
    def describe(value: Any) -> Any:
        if isinstance(value, Code):
            if plan.options.code_version is None:
                return repr(value)  # Code that travels by value is not in the egg.
            return [value.path, value.arguments] if value.arguments else value.path
        if isinstance(value, tuple):
            return list(map(describe, value))
        return sorted(value.items()) if isinstance(value, dict) else repr(value)

    return {name: describe(value) for name, value in values.items()}
