"""What a kind decides, and how the kinds that are Python code run."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from hdpmanager.records.formats import make_format, read_batches
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.lines import Write
from hdpmanager.records.position import Position
from hdpmanager.records.serializers import TYPED
from hdpmanager.records.sinks import Sink
from hdpmanager.records.splits import Split
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.destinations import SampleSink, ShuffleSink, output_sink
from hdpmanager.worker.loops.mapping import map_records
from hdpmanager.worker.loops.reducing import groups
from hdpmanager.worker.loops.step import Step
from hdpmanager.worker.spec import Spec


class Kind:
    name: str
    #: Whether a mapper is told each line's byte offset.
    takes_offsets = False
    #: Whether mappers and reducers read and write lines as Streaming's options describe them.
    has_streamings_lines = False
    #: Whether a reducer runs even with no input. Hadoop then drops the reducer's output.
    reduces_nothing = False

    def __str__(self) -> str:
        return self.name

    def claims(self, role: str, job_code: Any) -> bool:
        """Tell whether the user means `job_code` to be of this kind."""
        raise NotImplementedError

    def check(self, role: str, job_code: Any) -> None:
        """Raise `InvalidJobError` if `job_code` cannot play the role."""

    def slips(self, role: str, job_code: Any) -> Iterable[str]:
        """Return warnings of likely mistakes in `job_code` that do not stop it from running."""
        return ()

    def adapt(self, spec: Spec) -> Spec:
        """Return the spec with the choices that this kind makes for itself."""
        return spec._replace(kind=self.name)

    def run_map(self, context: Context, splits: Iterable[Split], write: Write) -> None:
        """Run a new mapper over each split, as on Hadoop. The mappers share one buffer."""
        raise NotImplementedError

    def run_reduce(self, context: Context, blocks: Iterable[bytes], write: Write) -> None:
        """Reduce the sorted lines. With none, run no user code: Hadoop would drop its output."""
        rest = context.load_meter.watching(blocks, counts_lines=self.has_streamings_lines)
        first = list(islice(rest, 1))
        if first or self.reduces_nothing:
            self._reduce(context, chain(first, rest), write)
        context.load_meter.report(context.tally, context.host.number, context.key_repr)

    def _reduce(self, context: Context, blocks: Iterable[bytes], write: Write) -> None:
        raise NotImplementedError


def with_raw_lines(spec: Spec) -> Spec:
    """Return the spec with raw input and output, since only classes choose their serializers."""
    inputs = tuple(source._replace(serializer="raw") for source in spec.inputs)
    return spec._replace(inputs=inputs, inter=TYPED, output="raw")


class PythonKind(Kind):
    """Calls the user's code in the task's own process, through the record loops."""

    def step(self, context: Context, job_code: Any, phase: str) -> Step:
        """Wrap `job_code` in a `Step`. None stands for the identity."""
        raise NotImplementedError

    def run_map(self, context: Context, splits: Iterable[Split], write: Write) -> None:
        sink = self.map_sink(context, write)
        for number, split in enumerate(splits):
            if number and context.host.has_leftovers():
                sink = self._start_afresh(context, sink, write)
            self.map_split(context, split, sink)
        sink.close()
        context.raise_if_broken()

    def _start_afresh(self, context: Context, sink: Sink, write: Write) -> Sink:
        """Begin as in a new process. A combiner is the user's code too, so it ends and restarts."""
        if context.host.feeds_reducers:
            sink.close()
        context.start_afresh()
        return self.map_sink(context, write) if context.host.feeds_reducers else sink

    def map_sink(self, context: Context, write: Write) -> Sink:
        if context.spec.shuffle.reducers:
            return ShuffleSink(context, write, self._combiner(context))
        is_sampling = context.spec.shuffle.sampled_ranges
        return SampleSink(context, write) if is_sampling else output_sink(context, write)

    def map_split(
        self, context: Context, split: Split, sink: Sink, form: RecordFormat | None = None
    ) -> None:
        """Run a new mapper over a split. `form`, if given, replaces the input's own format."""
        context.position = Position(split.path, split.start)
        source = context.spec.inputs[split.input_index]
        context.position.encoding = source.encoding
        step = self.step(context, context.load(source.mapper), "map")
        takes_tables = step.batching and step.batching.format != "list"
        keeps_tables = sink.takes_tables and not source.mapper
        reading = context.host.reading(split.input_index, split.path)._replace(
            with_offsets=self.takes_offsets,
            keeps_offsets=context.spec.keeps_skipped,
            wanted=step.line_filter(),
            warn=context.warn_of_record,
            table_bytes=context.spec.table_bytes if takes_tables or keeps_tables else 0,
        )
        form = form or make_format(context.load(source.serializer))
        batches = read_batches(form, split, reading, context.position)
        if step.batching:
            from hdpmanager.worker.loops.batch_mapping import BatchLoop

            BatchLoop(context, step, sink).run(split, batches)
        else:
            map_records(context, split, batches, step, sink)

    def _combiner(self, context: Context) -> Step | None:
        if not context.spec.combiner:
            return None
        context.phase = "combine"
        step = self.step(context, context.load(context.spec.combiner), "combine")
        context.phase = "map"
        return step

    def _reduce(self, context: Context, blocks: Iterable[bytes], write: Write) -> None:
        self.reduce_groups(context, groups(context, blocks), write)

    def reduce_groups(
        self, context: Context, calls: Iterable[tuple[Any, Any]], write: Write
    ) -> None:
        sink = output_sink(context, write)
        step = self.step(context, context.load(context.spec.reducer), "reduce")
        step.run(calls, sink)
        context.raise_if_broken()
        step.finish(sink)
        sink.close()
        context.raise_if_broken()
