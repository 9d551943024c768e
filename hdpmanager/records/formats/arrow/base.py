"""The base of the formats whose files pyarrow reads and writes."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, Protocol
from urllib.parse import unquote

from hdpmanager.errors import HdpError, InvalidJobError, RecordError
from hdpmanager.records.formats.arrow.values import ARROW, refuse_lost_nanoseconds
from hdpmanager.records.formats.arrow.writer import ArrowWriter
from hdpmanager.records.formats.base import (
    Batch,
    Cutter,
    Reading,
    RecordFormat,
    Writing,
    anywhere,
    list_columns,
    names_or_none,
    refuse_line_grep,
    refuse_missing,
)
from hdpmanager.records.formats.spark_calendar import SHIFTED_DATES, holds_shifted_date
from hdpmanager.records.formats.tables import Row
from hdpmanager.records.lines import Write
from hdpmanager.records.position import Position
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import OpenPiece, Piece, Split
from hdpmanager.records.streams import Written


class ArrowFile(Protocol):
    """Describes an open file whose rows are stored in groups, such as Parquet's row groups."""

    schema: Any
    #: This holds the number of rows in each group.
    group_sizes: Sequence[int]
    has_legacy_calendar: bool

    def batches(self, group: int, columns: list[str]) -> Iterator[Any]:
        """Yield a group's rows, in record batches that are small enough to become dicts."""


class ArrowFormat(RecordFormat):
    """Reads and writes by pyarrow. Subclasses add `open_file`, `open_writer` and `inner_codecs`."""

    has_row_groups = True
    libraries = (ARROW,)

    def __init__(self, columns: Iterable[str] | None = None, schema: Any = None) -> None:
        name = type(self).__name__
        self.columns = names_or_none(name, columns)
        #: The schema is kept as bytes, since a task reads its spec before it can import pyarrow.
        self.schema: bytes | None = None
        if schema is not None:
            try:
                schema = ARROW.load().schema(schema)
            except (TypeError, ValueError) as error:
                raise InvalidJobError(f"{name} cannot take that schema: {error}") from None
            self.schema = schema.serialize().to_pybytes()
            self.columns = self.columns or tuple(schema.names)

    def open_file(self, stream: BinaryIO) -> ArrowFile:
        raise NotImplementedError

    def open_writer(self, file: Any, compression: str | None, schema: Any) -> Any:
        """Return an object with ``write_table`` and ``close``."""
        raise NotImplementedError

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece) -> Cutter | None:
        return anywhere

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
        refuse_line_grep(reading)
        position.unit = "record"
        for records in self._lists(split, reading, position):
            position.records += len(records)
            yield position.enter(records)
            position.leave()

    def _lists(self, split: Split, reading: Reading, position: Position) -> Iterator[list[Row]]:
        with split.whole_file() as stream, self._library_errors():
            if not stream.seek(0, 2):  # Hive leaves empty files for reducers that got nothing
                return
            file = self.open_file(stream)
            stored = file.schema.names
            if len(set(stored)) < len(stored):
                raise RecordError(f"a column name is repeated. {list_columns(stored)}")
            folders = {} if reading.is_trusted else _folder_columns(split.path or "", stored)
            refuse_missing(self.columns or (), [*stored, *folders])
            position.columns = self.columns or [*stored, *folders]
            added = {
                name: self._typed(name, text)
                for name, text in folders.items()
                if name in position.columns
            }
            columns = [name for name in position.columns if name in stored]
            watched = _date_columns(file.schema, columns) if file.has_legacy_calendar else []
            for batch in _own_batches(file, split, columns, position):
                refuse_lost_nanoseconds(batch := self._cast(batch))
                records = batch.to_pylist() if columns else [{} for _ in range(batch.num_rows)]
                if any(holds_shifted_date(record[name]) for name in watched for record in records):
                    reading.warn(SHIFTED_DATES)
                    watched = []
                yield [{**record, **added} for record in records] if added else records

    def _typed(self, name: str, text: str | None) -> Any:
        if not (schema := self._schema()) or name not in schema.names:
            return text
        return ARROW.load().scalar(text, "string").cast(schema.field(name).type).as_py()

    def _cast(self, batch: Any) -> Any:
        if not (batch.num_columns and (schema := self._schema())):
            return batch
        fields = [
            schema.field(each.name) if each.name in schema.names else each for each in batch.schema
        ]
        return ARROW.load().Table.from_batches([batch]).cast(ARROW.load().schema(fields))

    def _schema(self) -> Any:
        arrow = ARROW.load()
        return self.schema and arrow.ipc.read_schema(arrow.py_buffer(self.schema))

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        open_writer = partial(self.open_writer, Written(write), writing.compression)
        return ArrowWriter(type(self).__name__, open_writer, self.columns, self._schema(), writing)

    def empty_part(self) -> bytes:
        arrow, file = ARROW.load(), io.BytesIO()
        schema = self._schema() or arrow.schema(dict.fromkeys(self.columns or (), arrow.null()))
        writer = self.open_writer(file, None, schema)
        writer.write_table(schema.empty_table())
        writer.close()
        return file.getvalue()

    def as_written(self) -> ArrowFormat:
        return type(self)()

    @contextmanager
    def _library_errors(self) -> Iterator[None]:
        try:
            yield
        except HdpError:
            raise
        except (OSError, ValueError, OverflowError, ARROW.load().ArrowException) as error:
            raise RecordError(f"cannot read the file as {type(self).__name__}: {error}") from None


def _own_batches(
    file: ArrowFile, split: Split, columns: list[str], position: Position
) -> Iterator[Any]:
    """Yield the batches of each group whose middle row lies in the split's share of the file."""
    total, before = sum(file.group_sizes), 0
    for group, size in enumerate(file.group_sizes):
        if size and split.owns(2 * before + size, 2 * total):
            yield from file.batches(group, columns)
        else:
            position.leave(size)
        before += size


def _date_columns(schema: Any, columns: list[str]) -> list[str]:
    types = {name: str(schema.field(name).type) for name in columns}
    return [name for name, kind in types.items() if "date" in kind or "timestamp" in kind]


def _folder_columns(path: str, stored: list[str]) -> dict[str, str | None]:
    """Return the columns that the path's folders give in Hive's style: ``day=2024-05-01``."""
    parts = (map(unquote, folder.partition("=")) for folder in path.split("/")[:-1])
    return {
        name: None if text == "__HIVE_DEFAULT_PARTITION__" else text
        for name, equals, text in parts
        if name and equals and name not in stored
    }
