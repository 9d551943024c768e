"""The user's code, as the record loops see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from hdpmanager.records.sinks import Sink


class Batching(NamedTuple):
    """Holds the `batch_size` and the `batch_format` of a `BatchMapper`."""

    size: int | None
    format: str


class Step:
    #: This is the counter group of the user's code.
    group: str
    #: If this is set, `map` takes batches in place of records.
    batching: Batching | None = None

    def run(self, calls: Iterable[tuple[Any, ...]], sink: Sink) -> None:
        """Call the user's code with each tuple of arguments, and pass on what it gives."""
        raise NotImplementedError

    def map(self, records: Iterable[Any], sink: Sink) -> None:
        """Call the user's mapper with each record that a format has read."""
        self.run(records, sink)

    def pass_on(self, records: Iterable[Any], sink: Sink) -> None:
        """Give the sink the records that were held back from an earlier call."""
        sink.consume(records)

    def finish(self, sink: Sink) -> None:
        pass

    def line_filter(self) -> Callable[[str], object] | None:
        return None
