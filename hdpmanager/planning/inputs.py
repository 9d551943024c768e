"""Pairing each input of a job with its mapper and its format."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from hdpmanager import globs
from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.paths import Paths
from hdpmanager.options import checks
from hdpmanager.options.input import Input
from hdpmanager.options.job import JobOptions
from hdpmanager.options.streaming import StreamingOptions
from hdpmanager.plan import PlannedOutput, Where
from hdpmanager.planning.references import References
from hdpmanager.records.encodings import check_encoding
from hdpmanager.records.serializers import is_serializer
from hdpmanager.worker.spec import Source


def plan_inputs(
    options: JobOptions,
    input_jobs: Mapping[Any, PlannedOutput],
    paths: Paths,
    references: References,
    streaming: StreamingOptions,
) -> tuple[tuple[Source, ...], frozenset[str]]:
    """Return the inputs, and the patterns among them that may match nothing."""
    mappers = options.mapper if isinstance(options.mapper, Mapping) else None
    named = list(options.input_paths or ())
    if mappers is not None and options.input_paths is None:
        named = [Input(key) for key in mappers if isinstance(key, (str, os.PathLike))]
    patterns = [paths.absolute_glob(each.path) for each in named]
    if not patterns and not input_jobs:
        raise InvalidJobError("the job has no input. Give input_paths or input_jobs.")
    check_encoding(options.encoding or "utf-8", options.encoding_errors or "strict")
    sharing = [
        *(pattern for pattern, each in zip(patterns, named) if each.mapper is None),
        *input_jobs,
    ]
    if mappers is None:
        mapper_of = dict.fromkeys(sharing, references.job_code("mapper", options.mapper))
    else:
        mapper_of = _mappers_by_input(mappers, sharing, paths, references)
    inputs = [
        plan_source(each, pattern, options, references)._replace(
            mapper=mapper_of[pattern]
            if each.mapper is None
            else references.job_code("mapper", each.mapper),
            is_trusted=streaming.names_a_reader,
        )
        for each, pattern in zip(named, patterns)
    ]
    chosen = None if patterns else options.serialization.get("input")
    inputs += [
        plan_job_source(output, chosen, references)._replace(mapper=mapper_of[job])
        for job, output in input_jobs.items()
    ]
    optional = patterns if options.skip_missing_input_paths else ()
    return tuple(inputs), frozenset(optional)


def plan_side_inputs(
    options: JobOptions, jobs: Mapping[str, PlannedOutput], paths: Paths, references: References
) -> dict[str, Source]:
    sources = {}
    for name, given in options.side_inputs.items():
        if name in jobs:
            sources[name] = plan_job_source(jobs[name], None, references)
        elif not isinstance(given, Input) or given.mapper:
            wanted = "a job, a named output, a path or an Input with no mapper"
            raise checks.wrong(f"the side input {name!r}", given, wanted)
        else:
            sources[name] = plan_source(given, paths.absolute_glob(given.path), options, references)
    return sources


def plan_source(given: Input, pattern: str, options: JobOptions, references: References) -> Source:
    encoding = given.encoding or options.encoding or "utf-8"
    errors = given.encoding_errors or options.encoding_errors or "strict"
    check_encoding(encoding, errors)
    return Source(
        pattern,
        serializer=references.serializer(
            given.serializer or options.serialization.get("input", "json")
        ),
        encoding=encoding,
        encoding_errors=errors,
        partitions=None if given.partitions is None else tuple(given.partitions.items()),
    )


def plan_job_source(output: PlannedOutput, chosen: Any, references: References) -> Source:
    """Return the source that reads a job's output, in the format `chosen` or else as written."""
    written = output.plan.serializer_of(output.name)
    columns = () if output.name else output.plan.options.partition_by
    return Source(
        output.plan.output_pattern(output.name),
        job_output=(output.plan.output_path, output.name),
        serializer=references.serializer(chosen or written),
        encoding_errors="surrogateescape",  # Raw output is written with this handler.
        is_trusted=not chosen or (is_serializer(chosen) and is_serializer(written)),
        partitions=tuple((column, "str") for column in columns) or None,
    )


def plan_filters(options: JobOptions, count: int) -> dict[int, Where]:
    """Return each `where` by its source's index. `count` is the number of main inputs."""
    given = [*enumerate(options.input_paths or ()), *enumerate(options.side_inputs.values(), count)]
    return {index: each.where for index, each in given if isinstance(each, Input) and each.where}


def _mappers_by_input(
    mappers: Mapping[Any, Any], inputs: list[Any], paths: Paths, references: References
) -> dict[Any, Any]:
    mapper_of = {}
    for key, mapper in mappers.items():
        source = paths.absolute_glob(key) if isinstance(key, (str, os.PathLike)) else key
        if source not in inputs or source in mapper_of:
            raise InvalidJobError(f"mapper has the key {key!r}, which is not an input of its own")
        mapper_of[source] = references.job_code("mapper", mapper)
    for source in inputs:
        if source not in mapper_of:
            raise InvalidJobError(f"mapper is a dict, but has no mapper for the input {source!r}")
    return mapper_of


def refuse_overlap(output_path: str, inputs: Sequence[Source]) -> None:
    origin, bare = globs.split_origin(output_path)
    output = [name for name in bare.split("/") if name]
    for source in inputs:
        for glob in globs.alternatives(source.pattern):
            is_inside = [name.literal for name in glob[: len(output)]] == output
            if is_inside and globs.split_origin(source.pattern)[0] == origin:
                raise InvalidJobError(
                    f"the output {output_path} is or holds the input {source.pattern}. "
                    "Choose another output_path."
                )
