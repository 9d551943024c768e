"""Calling a `BatchMapper`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.options.checks import positive_count, wrong
from hdpmanager.records.sinks import Sink
from hdpmanager.records.values import is_table
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.instances import InstanceStep
from hdpmanager.worker.loops.step import Batching

_FOR_A_COLUMN = {
    ("pandas", "Series"): "For pairs, write: yield from series.items(). For rows, return "
    "series.to_frame().",
    ("pyarrow", "ChunkedArray"): "For rows, return table.select([name]). For bare values, write: "
    "yield from column.to_pylist()",
}


def batching_of(mapper: Any, name: str) -> Batching:
    """Check and return the settings of a `BatchMapper`, which may be a class or an instance."""
    size, form = mapper.batch_size, mapper.batch_format
    if form not in ("list", "arrow", "pandas"):
        raise wrong(f"{name}.batch_format", form, '"list", "arrow" or "pandas"')
    return Batching(None if size is None else positive_count(f"{name}.batch_size", size), form)


class BatchStep(InstanceStep):
    def __init__(self, job_code: Any, context: Context) -> None:
        super().__init__(job_code, context, "map")
        self._context = context
        self.batching = batching_of(self._instance, self.group)
        self._has_warned = False

    def map(self, records: Iterable[Any], sink: Sink) -> None:
        for batch in records:
            result = self._instance.map_batch(batch)
            if isinstance(result, list) and not self._has_warned:
                self._has_warned = True
                self._context.warn(
                    f"{self.group}.map_batch has returned a list, which is one record. To give "
                    "each of its items as a record, write: yield from records"
                )
            self._give(result, sink)

    def finish(self, sink: Sink) -> None:
        self._give(self._instance.teardown(), sink)

    def _give(self, result: Any, sink: Sink) -> None:
        if result is None:
            return
        for kind, alike in groupby(result if isinstance(result, Iterator) else [result], type):
            if is_table(kind):
                for table in alike:
                    self._give_table(table, sink)
            else:
                self._give_records(kind, alike, sink)

    def _give_records(self, kind: type, records: Iterator[Any], sink: Sink) -> None:
        if advice := _FOR_A_COLUMN.get((kind.__module__.partition(".")[0], kind.__name__)):
            with self._context.critical():
                raise RecordError(f"a {kind.__name__} is one column, and not records. {advice}")
        if self.batching and self.batching.format == "pandas":
            from hdpmanager.records.formats.arrow.frames import without_missing

            records = map(without_missing, records)
        sink.consume(records)

    def _give_table(self, table: Any, sink: Sink) -> None:
        from hdpmanager.worker.given_tables import as_output

        shuffle = self._context.spec.shuffle
        with self._context.critical():  # No input record is at fault, so none may be skipped.
            if shuffle.reducers or shuffle.sampled_ranges:
                raise RecordError(
                    f"what goes to a reducer must be pairs, not a {type(table).__name__}. Yield "
                    "them, as in: yield from zip(keys.to_pylist(), values.to_pylist()), or with "
                    "pandas: yield from series.items()"
                )
            sink.consume_mixed(as_output(table, sink.takes_tables))
