"""The spec: all that a task is told about its job. Only the planner makes or changes one."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hdpmanager.options.base import in_bytes
from hdpmanager.options.job import JobOptions
from hdpmanager.options.streaming import Argument, StreamingOptions
from hdpmanager.records.codecs import CODECS
from hdpmanager.records.formats import make_format
from hdpmanager.records.formats.base import Reading, RecordFormat, Writing
from hdpmanager.records.formats.own import FileFormat, is_own_format
from hdpmanager.records.lines import MB
from hdpmanager.records.serializers import SHUFFLED_JSON
from hdpmanager.worker.outcome import MAX_COUNTERS
from hdpmanager.worker.shuffle.rules import ShuffleRules
from hdpmanager.worker.usercode.code import Code, Imports


def _bare_format(choice: Any) -> RecordFormat:
    """Return a format that is cut and named like the chosen one, without the user's code."""
    if isinstance(choice, RecordFormat):
        return choice
    is_own = choice.is_file_format if isinstance(choice, Code) else is_own_format(choice)
    return make_format(FileFormat if is_own else "raw")


class Source(NamedTuple):
    """Says how one input is read. `running.fingerprint` names the fields for `resume`."""

    pattern: str = ""
    mapper: Any = None
    serializer: Any = "json"
    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    #: If true, the first bytes go unchecked: a job wrote them, or the user's own format reads them.
    is_trusted: bool = False
    #: If a job wrote the input, this holds its folder and the output's name, which may be empty.
    job_output: tuple[str, str] | None = None
    #: Records get their folders' columns, and these have a type. A job's output stores the types.
    partitions: tuple[tuple[str, str], ...] | None = None

    @property
    def bare_format(self) -> RecordFormat:
        return _bare_format(self.serializer)

    def reading(self, max_line_bytes: int) -> Reading:
        return Reading(
            self.encoding, self.encoding_errors, max_line_bytes, is_trusted=self.is_trusted
        )

    def reads_like(self, other: Source) -> bool:
        return (
            self._replace(
                pattern=other.pattern, is_trusted=other.is_trusted, job_output=other.job_output
            )
            == other
        )


class Spec(NamedTuple):
    """Describes a job to its tasks. What differs from run to run, or by engine, is the host's.

    The user's code is held as `Code`, or as the objects themselves if nothing leaves the process.
    """

    options: JobOptions = JobOptions()
    streaming: StreamingOptions = StreamingOptions((), {})
    #: The name of the job's `Kind`.
    kind: str = "classes"
    inputs: tuple[Source, ...] = (Source(),)
    side_inputs: Mapping[str, Source] = {}
    combiner: Any = None
    reducer: Any = None
    conf: Any = None
    #: The function that `sort_values` sorts by.
    value_key: Any = None
    inter: Any = SHUFFLED_JSON
    output: Any = "json"
    shuffle: ShuffleRules = ShuffleRules()
    memory_bytes: int = 256 * MB
    imports: Imports = Imports()
    #: The driver's time zone, if the output's format may need it.
    zone: bytes | None = None
    #: Whether the code seems to call `once`. A process then prepares to run several tasks.
    calls_once: bool = False
    #: The job that runs first under `sort_keys`, to find where the keys are cut among reducers.
    sampling: Spec | None = None
    #: In that first job's spec, this is the job that merges its samples if there are many.
    merging: Spec | None = None
    #: The job that runs last if the parts of a table differ, to give them all the same columns.
    rewriting: Spec | None = None

    def with_options(self, arguments: Sequence[Argument], **changes: Any) -> Spec:
        """Return a copy with `options` and `streaming` changed together. Only the planner may."""
        options = self.options.replace(**changes)
        streaming = StreamingOptions(arguments, options.properties)
        return self._replace(options=options, streaming=streaming)

    @property
    def buffer_bytes(self) -> int:
        """The memory for one buffer. A task has two at most, beside the interpreter itself."""
        return int(0.4 * max(self.memory_bytes - 24 * MB, self.memory_bytes / 4))

    @property
    def table_bytes(self) -> int:
        """The memory for one batch, which leaves room for what the mapper makes of it."""
        return self.buffer_bytes // 3

    @property
    def max_line_bytes(self) -> int:
        return in_bytes(self.options.max_line_mb)

    @property
    def output_separator(self) -> str:
        return "\t" if self.options.output_separator is None else self.options.output_separator

    @property
    def bare_output_format(self) -> RecordFormat:
        return _bare_format(self.output)

    @property
    def sources(self) -> tuple[Source, ...]:
        return (*self.inputs, *self.side_inputs.values())

    @property
    def max_counters(self) -> int:
        """The most counters that the user may have. Hadoop's limit covers its own counters too."""
        return max(self.streaming.number("mapreduce.job.counters.max", 0) - 70, MAX_COUNTERS)

    @property
    def keeps_skipped(self) -> bool:
        return bool(self.options.max_errors) and not self.shuffle.sampled_ranges

    @property
    def bare_formats(self) -> list[RecordFormat]:
        return [self.bare_output_format, *(source.bare_format for source in self.sources)]

    @property
    def omits_empty_parts(self) -> bool:
        """Whether a task with no records leaves no part. Hadoop's own parts may be empty."""
        options = self.options
        is_rare_codec = bool(options.compression and not CODECS[options.compression].hadoop_class)
        has_many_parts = bool(options.partition_by or options.part_mb or options.resumes_files)
        return is_rare_codec or has_many_parts or bool(self.bare_output_format.suffix)

    @property
    def part_bytes(self) -> int | None:
        return in_bytes(self.options.part_mb) if self.options.part_mb else None

    @property
    def writing(self) -> Writing:
        # A writer must pass on its rows in shares that are small beside a part.
        buffer_bytes = min(self.buffer_bytes, (self.part_bytes or sys.maxsize) // 2)
        return Writing(self.output_separator, self.options.compression, buffer_bytes, self.zone)

    @property
    def output_reading(self) -> Reading:
        """How the output is read back."""
        has_tabs = self.output_separator == "\t"
        return Reading(encoding_errors="surrogateescape", tab_separated=has_tabs, is_trusted=True)

    @property
    def roles(self) -> list[tuple[str, Any]]:
        """Each mapper, the combiner and the reducer, as pairs of a role and the code."""
        mappers = [("mapper", source.mapper) for source in self.inputs]
        return [*mappers, ("combiner", self.combiner), ("reducer", self.reducer)]

    @property
    def references(self) -> list[Any]:
        """Every value in the spec that may be the user's code."""
        serializers = [self.inter, self.output, *(source.serializer for source in self.sources)]
        return [self.conf, self.value_key, *serializers, *(job_code for _, job_code in self.roles)]

    @property
    def variables(self) -> dict[str, str]:
        """The environment for tasks, with the properties named as Streaming names them."""
        properties = {
            "".join(c if c.isascii() and c.isalnum() else "_" for c in name): value
            for name, value in self.options.properties.items()
            if len(value) < 30_000 and "\0" not in value  # One variable is sure to hold this much.
        }
        return {**properties, **self.options.env}
