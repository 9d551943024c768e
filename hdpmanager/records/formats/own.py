"""Input formats that users define."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Batch, Reading, RecordFormat, refuse_line_grep
from hdpmanager.records.position import Position
from hdpmanager.records.splits import Split
from hdpmanager.records.values import brief


class FileFormat:
    """Subclass this to read files of any kind. One mapper reads each file, whole."""

    def read(self, file: BinaryIO) -> Iterable[Any]:
        """Yield the records of a file. The stream is binary, decompressed, and can seek."""
        raise NotImplementedError(f"{type(self).__name__} must define read(self, file)")


def is_own_format(choice: Any) -> bool:
    return issubclass(choice if isinstance(choice, type) else type(choice), FileFormat)


class OwnFormat(RecordFormat):
    def __init__(self, reader: FileFormat | type[FileFormat]) -> None:
        self._reader = reader() if isinstance(reader, type) else reader

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
        refuse_line_grep(reading)
        with split.whole_file() as file:
            records = self._reader.read(file)
            if isinstance(records, (str, bytes, Mapping)) or not isinstance(records, Iterable):
                name = type(self._reader).__name__
                raise RecordError(f"{name}.read must yield records, but returned {brief(records)}")
            yield from position.one_by_one(records)
