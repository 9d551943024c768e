"""Records for many folders: those that `write_to` gets, skipped ones, and those of partitions.

They wait in a spool until the task ends, and are then written one name at a time. So a thousand
names do not need a thousand files, compressors or row groups at once.
"""

from __future__ import annotations

import io
import pickle
from array import array
from collections.abc import Iterator
from contextlib import nullcontext
from typing import IO, Any

from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.formats.tables import pickled_row
from hdpmanager.records.lines import MB
from hdpmanager.records.parts import SKIPPED_FOLDER, check_output_name
from hdpmanager.records.values import is_table
from hdpmanager.worker.spec import Spec


class NamedOutputs:
    def __init__(self, form: RecordFormat, spec: Spec, folder: str | None) -> None:
        self._spool = Spool(min(spec.buffer_bytes // 4, 16 * MB), folder)
        self._encoded: list[bytes] = []
        self._lines = form.writer(self._encoded.append, spec.writing) if form.is_lines else None
        self._takes_tables = form.takes_tables
        #: Each of these has a name, and the bytes and the number of some records.
        self._held: list[tuple[str, bytes, int]] = []
        self._good_names: set[str] = set()

    def checked(self, name: Any) -> str:
        if type(name) is not str or name not in self._good_names:
            self._good_names.add(name := check_output_name(name))
        return str(name)

    def add(self, name: str, record: Any) -> None:
        self._spool.add(name, self._as_bytes(record))

    def hold(self, name: str, record: Any) -> None:
        """Encode a record, or the rows of a table, and keep them until `commit` or `drop`."""
        if not is_table(type(record)):
            self._held.append((name, self._as_bytes(record), 1))
            return
        from hdpmanager.worker.given_tables import as_output

        for each in as_output(record, self._takes_tables):
            self._held.append((name, self._as_bytes(each), len(each) if self._takes_tables else 1))

    def _as_bytes(self, record: Any) -> bytes:
        if not self._lines:
            return pickled_row(record)
        self._lines.consume([record])
        self._lines.close()
        data = b"".join(self._encoded)
        self._encoded.clear()
        return data

    def commit(self) -> int:
        held, self._held = self._held, []
        for name, data, _ in held:
            self._spool.add(name, data)
        return sum(count for _, _, count in held)

    def drop(self) -> None:
        self._held.clear()

    def add_skipped(self, facts: dict[str, Any]) -> None:
        import json

        self._spool.add(SKIPPED_FOLDER, f"{json.dumps(facts)}\n".encode())

    def drain(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Yield each name with its blocks, which hold lines, or else records for `unpickled`."""
        return self._spool.drain()


def unpickled(block: bytes) -> Iterator[Any]:
    file = io.BytesIO(block)
    while file.tell() < len(block):
        yield pickle.load(file)


class Spool:
    def __init__(self, capacity: int, folder: str | None) -> None:
        self._capacity = capacity
        self._folder = folder
        self._waiting: dict[str, bytearray] = {}
        self._size = 0
        #: For each name, this holds the start and then the size of each of its blocks in the file.
        self._places: dict[str, array[int]] = {}
        self._file: IO[bytes] | None = None

    def add(self, name: str, data: bytes) -> None:
        self._waiting.setdefault(name, bytearray()).extend(data)
        self._size += len(data)
        if self._size > self._capacity:
            self._spill()

    def _spill(self) -> None:
        import tempfile

        self._file = self._file or tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 (see drain)
        for name, data in self._waiting.items():
            self._places.setdefault(name, array("q")).extend([self._file.tell(), len(data)])
            self._file.write(data)
        self._waiting, self._size = {}, 0

    def drain(self) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Yield each name with its blocks. The data of one `add` is never cut between blocks."""
        with self._file or nullcontext():
            for name in sorted({*self._places, *self._waiting}):
                yield name, self._blocks(name)

    def _blocks(self, name: str) -> Iterator[bytes]:
        places = self._places.get(name, array("q"))
        for start, size in zip(places[::2], places[1::2]):
            assert self._file
            self._file.seek(start)
            yield self._file.read(size)
        yield bytes(self._waiting.get(name, b""))
