"""Making a spec from options, which jobs, `simulate` and ``hdpmanager task`` all do."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.options.checks import variables
from hdpmanager.options.job import JobOptions
from hdpmanager.options.properties import REDUCES, RESHAPING, reducers_by_property
from hdpmanager.options.streaming import GENERIC_OPTIONS, StreamingOptions, parse_arguments
from hdpmanager.planning.references import References
from hdpmanager.records.codecs import CODECS
from hdpmanager.records.encodings import is_wide
from hdpmanager.records.formats.tables import TableFormat
from hdpmanager.records.formats.whole_file import WholeFile
from hdpmanager.records.libraries import DELTALAKE
from hdpmanager.records.serializers import SHUFFLED_JSON
from hdpmanager.warning import warn
from hdpmanager.worker.kinds.base import Kind, PythonKind
from hdpmanager.worker.kinds.registry import kind_of_job, slips_in_job
from hdpmanager.worker.shuffle.rules import ShuffleRules
from hdpmanager.worker.spec import Source, Spec

#: The properties and arguments that start like this say how Hadoop writes the output.
_FOR_OUTPUT = ("mapreduce.output.", "mapred.output.", "-outputformat")
_ATTEMPTS = re.compile(r"mapred(uce)?\.(map|reduce)\.max\.?attempts")
_CONVERT_FIRST = " Let a job with a class or a plain function convert the files before this one."
#: This advice is added when a kind does not take the option.
_INSTEAD = {
    "conf": " Pass settings in properties.",
    "serialization": _CONVERT_FIRST,
    "encoding": _CONVERT_FIRST,
}


def parse_streaming(options: JobOptions, defaults: Mapping[str, str]) -> StreamingOptions:
    """Parse a job's arguments for Streaming. `defaults` are the manager's properties."""
    arguments = parse_arguments(options.streaming_args)
    return StreamingOptions(arguments, _properties(options, defaults)[0])


def _properties(options: JobOptions, defaults: Mapping[str, str]) -> tuple[dict[str, str], int]:
    """Return all of a job's properties, made to agree on the reducer count, and that count."""
    properties = {**defaults, **options.properties}
    if options.retries is not None:
        for name in filter(_ATTEMPTS.fullmatch, list(properties)):
            if name in options.properties:
                raise InvalidJobError(f"retries sets the attempts itself. Leave out {name}.")
            del properties[name]
    reducers = _num_reducers(options, properties)
    properties.update(dict.fromkeys(reducers_by_property(properties), str(reducers)))
    return properties, reducers


def draft_spec(
    options: JobOptions,
    streaming: StreamingOptions,
    inputs: tuple[Source, ...],
    side_inputs: Mapping[str, Source],
    references: References,
    defaults: Mapping[str, str],
) -> Spec:
    """Return a spec with all that does not depend on the kind, for `finish_spec` to complete."""
    properties, reducers = _properties(options, defaults)
    # Hadoop must see each value if it is told to look beyond a line's first field.
    is_reshaped = options.streaming_args or any(n.startswith(RESHAPING) for n in properties)
    spec = Spec(
        options.without_resolved().replace(
            properties=properties, num_reducers=reducers, sort_values=bool(options.sort_values)
        ),
        streaming,
        inputs=inputs,
        side_inputs=side_inputs,
        combiner=references.job_code("combiner", options.combiner),
        reducer=references.job_code("reducer", options.reducer),
        inter=references.serializer(options.serialization.get("inter", SHUFFLED_JSON)),
        output=references.serializer(options.serialization.get("output", "json")),
        conf=references.conf(options.conf),
        value_key=None
        if isinstance(options.sort_values, bool)
        else references.function("sort_values", options.sort_values),
        shuffle=ShuffleRules(
            reducers,
            packs_values=not is_reshaped,
            key_order=_key_order(options, properties, streaming),
        ),
    )
    _check_formats(spec)
    return spec


def finish_spec(kind: Kind, spec: Spec, options: JobOptions) -> Spec:
    for name, option in options.changed().items():
        if option.only_for and kind.name not in option.only_for:
            advice = _INSTEAD.get(name, "")
            raise InvalidJobError(f"{name} does not apply to tasks that are {kind}.{advice}")
    if kind.name not in JobOptions.declared["serialization"].only_for:
        _refuse_formats(kind, spec, options)
        spec = _with_raw_side_paths(spec, options)
    spec = kind.adapt(spec)
    _check_partitions(kind, spec, options)
    if options.resumes_files:
        _check_resuming_files(spec)
    needs_sample = spec.shuffle.key_order and spec.shuffle.reducers > 1
    is_table = isinstance(spec.bare_output_format, TableFormat)
    return spec._replace(
        sampling=_for_sampling(spec) if needs_sample else None,
        rewriting=_over_parts(spec, "rewriting") if is_table else None,
    )


def _for_sampling(spec: Spec) -> Spec:
    """Return a spec that runs only the mappers, and writes a sample of their keys as lines."""
    arguments = [
        each for each in spec.streaming.arguments if not each.setting[0].startswith(_FOR_OUTPUT)
    ]
    rules = spec.shuffle._replace(reducers=0, sampled_ranges=spec.shuffle.reducers)
    spec = spec.with_options(arguments, compression=None, part_mb=None, **_map_only(spec))
    spec = spec._replace(combiner=None, output="raw", shuffle=rules)
    return spec._replace(merging=_over_parts(spec, "merging")._replace(shuffle=rules))


def _over_parts(spec: Spec, kind: str) -> Spec:
    """Return a spec whose tasks take whole parts, and run none of the user's code."""
    arguments = [each for each in spec.streaming.arguments if each.option in GENERIC_OPTIONS]
    spec = spec.with_options(arguments, max_errors=0, **_map_only(spec))
    return Spec(
        spec.options,
        spec.streaming,
        kind=kind,
        inputs=(Source(serializer=WholeFile(binary=True)),),
        output=spec.output,
        memory_bytes=spec.memory_bytes,
        imports=spec.imports._replace(script=None),
    )


def _map_only(spec: Spec) -> dict[str, Any]:
    """Return the changes to the options that a job needs when it runs before or after this one."""
    properties = {
        name: value
        for name, value in spec.options.properties.items()
        if name not in REDUCES and not name.startswith(_FOR_OUTPUT)
    }
    return {"properties": properties, "partition_by": (), "resume": False}


def _check_partitions(kind: Kind, spec: Spec, options: JobOptions) -> None:
    columns, form = options.partition_by, spec.bare_output_format
    if options.replaces_partitions and not columns:
        raise InvalidJobError('overwrite="partitions" needs partition_by')
    if (columns or options.part_mb) and spec.streaming.names_a_writer:
        raise InvalidJobError("partition_by and part_mb cannot go with an -outputformat")
    for source in spec.inputs:
        if source.job_output and source.partitions and kind.name != "classes":
            raise InvalidJobError(
                f"tasks that are {kind} read lines, which lack the partition columns of "
                f"{source.job_output[0]}. Use classes, or give that path to read the bare lines."
            )
    if not columns:
        return
    named = form.named_columns if isinstance(form, TableFormat) else None
    if spec.output == "raw" or not (named or getattr(form, "header", True)):
        raise InvalidJobError(
            "partition_by needs an output whose records have named columns, and bare lines have "
            'none. For fields between tabs, write Csv("\\t", header=False, columns=[...]).'
        )
    if named and not set(named).difference(columns):
        raise InvalidJobError(f"a table needs a column beside {list(columns)}")


def _check_resuming_files(spec: Spec) -> None:
    if spec.shuffle.reducers:
        raise InvalidJobError(
            'resume="files" is for a job with no reducers, since a reducer mixes all files. Let '
            'one job with resume="files" yield partial results for each file, and a small second '
            'job add them up. The recipe is "Totals that grow" in the manual.'
        )
    if spec.options.replaces_partitions:
        raise InvalidJobError(
            'resume="files" cannot go with overwrite="partitions". The first replaces what came '
            "from a file, and the second a whole partition. Choose one."
        )
    if spec.streaming.names_a_reader or spec.streaming.names_a_writer:
        raise InvalidJobError(
            'resume="files" cannot go with an -inputformat, an -outputformat or a record delimiter'
        )


def _with_raw_side_paths(spec: Spec, options: JobOptions) -> Spec:
    """Make side inputs with no format of their own raw, like the main input of such a kind."""
    bare = {
        name: source._replace(serializer="raw")
        for name, source in spec.side_inputs.items()
        if not source.job_output and options.side_inputs[name].serializer is None
    }
    return spec._replace(side_inputs={**spec.side_inputs, **bare})


def _refuse_formats(kind: Kind, spec: Spec, options: JobOptions) -> None:
    if spec.value_key and not isinstance(kind, PythonKind):
        raise InvalidJobError(f"sort_values cannot be a function for tasks that are {kind}")
    for each in options.input_paths or ():
        has_encoding = each.encoding not in (None, "utf-8") or each.encoding_errors
        takes_encoding = kind.name in JobOptions.declared["encoding"].only_for
        if each.serializer not in (None, "raw") or (has_encoding and not takes_encoding):
            raise InvalidJobError(f"the settings of {each!r} do not apply to tasks that are {kind}")
    for source in spec.inputs:
        if not source.bare_format.is_lines:
            raise InvalidJobError(
                f"tasks that are {kind} read lines, but {source.pattern} is written as "
                f"{type(source.bare_format).__name__}. Write it as json or raw, or use classes."
            )


def _check_formats(spec: Spec) -> None:
    output, compression = spec.bare_output_format, spec.options.compression
    if output.inner_codecs and compression not in output.inner_codecs:
        raise InvalidJobError(f"{type(output).__name__} cannot be compressed with {compression}")
    needed = [library for form in spec.bare_formats for library in form.libraries[:1]]
    needed += [CODECS[compression].library] if compression and not output.inner_codecs else []
    needed += [DELTALAKE for form in spec.bare_formats if form.has_log]
    for library in needed:
        if library.extra and not library.is_installed:
            raise InvalidJobError(f"the job needs {library.module}: {library.how_to_install}")
    if spec.streaming.names_a_reader:
        for source in spec.inputs:
            if not source.bare_format.is_lines or is_wide(source.encoding):
                raise InvalidJobError(
                    f"{source.pattern} cannot be read in its format or encoding by a job that "
                    "names an input format or a record delimiter for Hadoop. Use two jobs."
                )


def plan_in_process(options: JobOptions, conf: Any = None) -> tuple[PythonKind, Spec]:
    """Plan a job that needs no egg and no engine, with one input for each of its mappers.

    `conf` becomes the job's `conf`, or its properties if the tasks are functions with a writer.
    """
    references = References()
    mappers = options.mapper.values() if isinstance(options.mapper, Mapping) else [options.mapper]
    serializer = options.serialization.get("input", "json")
    sources = tuple(Source("", references.job_code("mapper", each), serializer) for each in mappers)

    def draft(options: JobOptions) -> Spec:
        return draft_spec(options, parse_streaming(options, {}), sources, {}, references, {})

    roles = draft(options).roles
    kind = kind_of_job(roles)
    if not isinstance(kind, PythonKind):
        raise InvalidJobError(
            "a Command cannot run in this process. Use a HadoopManager, or a shell pipe."
        )
    for text in slips_in_job(kind, roles):
        warn(text)
    if conf is not None and kind.name in JobOptions.declared["conf"].only_for:
        options = options.replace(conf=conf)
    elif conf is not None:
        options = options.replace(properties={**options.properties, **variables("conf", conf)})
    return kind, finish_spec(kind, draft(options), options)


def _key_order(
    options: JobOptions, properties: Mapping[str, str], streaming: StreamingOptions
) -> str | None:
    if not options.sort_keys:
        return None
    names = [*properties, *(each.setting[0] for each in streaming.arguments)]
    rivals = [name for name in names if name.startswith(("-partitioner", "-io", *RESHAPING))]
    if rivals:
        raise InvalidJobError(
            f"sort_keys decides the order and the parts itself. Leave out {rivals[0]}."
        )
    return "descending" if options.sort_keys == "descending" else "ascending"


def _num_reducers(options: JobOptions, properties: Mapping[str, str]) -> int:
    number = options.num_reducers
    for name, by_property in reducers_by_property(properties).items():
        if number is None:
            number = by_property
        elif number != by_property and name in options.properties:
            raise InvalidJobError(f"num_reducers is {number}, but {name} is {by_property}")
    if number is None:
        number = int(options.reducer is not None or bool(options.sort_keys))
    if number == 0 and options.sort_keys:
        raise InvalidJobError("sort_keys needs reducers, but num_reducers is 0")
    if number == 0 and options.reducer is not None:
        raise InvalidJobError(
            "a reducer needs reducers, but num_reducers is 0. "
            "Leave it out, or set num_reducers to 1 or more."
        )
    if number == 0 and options.combiner is not None:
        raise InvalidJobError(
            "a combiner needs reducers, but this job has none. Leave it out, or add a reducer."
        )
    return number
