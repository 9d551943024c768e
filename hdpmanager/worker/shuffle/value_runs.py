"""The values of one key that outgrew memory, as sorted sequences in a nameless file."""

from __future__ import annotations

import heapq
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from hdpmanager.worker.shuffle.merging import FAN_IN, merge_in_passes

#: Such a function converts values between their form for sorting and their form on disk.
Convert = Callable[[list[Any]], list[Any]]


class ValueRuns:
    def __init__(self, on_progress: Callable[[], None], pack: Convert, unpack: Convert) -> None:
        self._pack, self._unpack = pack, unpack
        self._file = tempfile.TemporaryFile(dir=".")  # noqa: SIM115 (closed by merged)
        self._on_progress = on_progress
        self._runs: list[Iterable[Any]] = []
        self._batch_size = 2**14

    def add(self, values: list[Any]) -> None:
        """Store sorted values, which are about as many as memory holds."""
        self._batch_size = min(self._batch_size, max(1, len(values) // (2 * FAN_IN)))
        self._runs.append(self._store(values))

    def merged(self, last: list[Any]) -> Iterator[list[Any]]:
        """Yield all values in order, a few at a time."""
        with self._file:
            runs = [*self._runs, self._store(last)]
            last.clear()
            yield from self._batches(
                merge_in_passes(runs, lambda some: heapq.merge(*some), self._store)
            )

    def _batches(self, values: Iterable[Any]) -> Iterator[list[Any]]:
        rest = iter(values)
        while batch := list(islice(rest, self._batch_size)):
            yield batch

    def _store(self, values: Iterable[Any]) -> Iterable[Any]:
        places = []
        for batch in self._batches(values):
            places.append(self._file.seek(0, 2))
            pickle.dump(self._pack(batch), self._file)
        return chain.from_iterable(map(self._read, places))

    def _read(self, place: int) -> list[Any]:
        self._on_progress()
        self._file.seek(place)
        return self._unpack(pickle.load(self._file))
