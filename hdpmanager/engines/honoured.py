"""The Streaming options that are honoured without Hadoop. Any other that matters is refused."""

from __future__ import annotations

from collections.abc import Container

from hdpmanager.errors import InvalidJobError
from hdpmanager.options import streaming as names
from hdpmanager.options.properties import SMALLEST_SPLIT, changes_result
from hdpmanager.options.streaming import COMPRESS, NEW_NAMES
from hdpmanager.records.codecs import CODECS
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.spec import Spec

_CODEC_PACKAGE = "org.apache.hadoop.io.compress."
_CODECS = {
    **{
        _CODEC_PACKAGE + codec.hadoop_class: name
        for name, codec in CODECS.items()
        if codec.hadoop_class
    },
    f"{_CODEC_PACKAGE}DeflateCodec": "deflate",
    f"{_CODEC_PACKAGE}ZStandardCodec": "zstd",
}

#: A table maps an option's name to its honoured values, or to None if all are honoured.
_Table = dict[str, "Container[str] | None"]

_FOR_ALL: _Table = {
    **dict.fromkeys(
        ["-lazyOutput", COMPRESS, f"{COMPRESS}.codec", f"{COMPRESS}.type", SMALLEST_SPLIT]
    ),
    **dict.fromkeys([names.FIELD_SEPARATOR, names.OUTPUT_SEPARATOR], ("\t",)),
    "mapred.input.dir.recursive": ("true",),
    "mapreduce.input.fileinputformat.input.dir.recursive": ("true",),
    "mapred.mapper.new-api": ("false",),
}
_FOR_FUNCTIONS: _Table = {"-inputformat": (names.N_LINE_INPUT,), names.LINES_PER_MAP: None}
_FOR_PROGRAMS: _Table = {
    "-inputformat": (names.N_LINE_INPUT, names.KEY_VALUE_INPUT),
    "-partitioner": (names.KEY_FIELD_PARTITIONER,),
    names.COMPARATOR: names.KEY_FIELD_COMPARATORS,
    **dict.fromkeys(
        [
            *(names.COMPARATOR_OPTIONS, names.PARTITIONER_OPTIONS, names.PARTITION_FIELDS),
            *(names.FIELD_SEPARATOR, names.OUTPUT_SEPARATOR, names.KEY_VALUE_SEPARATOR),
            *(names.MAP_INPUT_SEPARATOR, names.REDUCE_INPUT_SEPARATOR, names.RECORD_DELIMITER),
            *(names.LINES_PER_MAP, names.IGNORE_KEY, names.EXIT_IS_FAILURE),
            *("stream.map.output.field.separator", "stream.num.map.output.key.fields"),
            *("stream.reduce.output.field.separator", "stream.num.reduce.output.key.fields"),
        ]
    ),
}


def refuse_the_rest(spec: Spec, engine: str) -> None:
    kind, options = kind_named(spec.kind), spec.streaming
    honoured = {
        **_FOR_ALL,
        **(_FOR_FUNCTIONS if kind.takes_offsets else {}),
        **(_FOR_PROGRAMS if kind.has_streamings_lines else {}),
    }

    def is_refused(name: str, value: str) -> bool:
        if name not in honoured:  # Tasks would not see a property that is given in streaming_args.
            return changes_result(name) or name not in spec.options.properties
        values = honoured[name]
        return values is not None and value not in values and value.lower() not in values

    as_given = {NEW_NAMES.get(name, name): name for name in spec.options.properties}
    refused = [
        f"{as_given[name]}={value}" if name in as_given else f"streaming_args ({name} {value})"
        for name, value in options.items()
        if is_refused(name, value)
    ]
    if refused:
        raise InvalidJobError(
            f"{engine} cannot honour {', '.join(refused)} for tasks that are {kind}. "
            "Leave that out, or run the job on Hadoop."
        )
    if options.get("-inputformat") == names.N_LINE_INPUT and names.RECORD_DELIMITER in options:
        raise InvalidJobError(
            f"NLineInputFormat counts lines, so leave out {names.RECORD_DELIMITER}"
        )
    compression_of(spec, engine)


def compression_of(spec: Spec, engine: str = "this engine") -> str | None:
    """Return the output's codec. Properties win over `compression`, as they do on Hadoop."""
    options, own = spec.streaming, spec.options.compression
    if spec.omits_empty_parts and options.truth(COMPRESS, False):
        raise InvalidJobError(f"{COMPRESS} does not apply to this output. Set compression.")
    if spec.omits_empty_parts or not options.keys() & {COMPRESS, f"{COMPRESS}.codec"}:
        return own
    if not options.truth(COMPRESS, bool(own)):
        return None
    if not (codec := options.get(f"{COMPRESS}.codec", "").strip()):
        return own or "deflate"
    if codec not in _CODECS:
        raise InvalidJobError(f"{engine} cannot write {codec}. Run the job on Hadoop.")
    return _CODECS[codec]
