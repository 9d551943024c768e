"""Parquet, by pyarrow."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import unquote

from hdpmanager.errors import HdpError, InvalidJobError, RecordError
from hdpmanager.records.formats.arrow_values import ARROW, refuse_lost_nanoseconds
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
from hdpmanager.records.formats.parquet.batch_size import batch_rows
from hdpmanager.records.formats.parquet.writer import ParquetWriter
from hdpmanager.records.formats.spark_calendar import (
    SHIFTED_DATES,
    has_legacy_calendar,
    holds_shifted_date,
)
from hdpmanager.records.formats.tables import Row
from hdpmanager.records.libraries import Library
from hdpmanager.records.lines import MB, Write
from hdpmanager.records.position import Position
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import OpenPiece, Piece, Split
from hdpmanager.records.streams import Written

_PARQUET = Library("pyarrow.parquet", "parquet")


class Parquet(RecordFormat):
    """The format ``"parquet"``: a record is a dict, as pyarrow's ``to_pylist`` gives it.

    :param columns: The columns to read. In output, the names for the fields of a tuple.
    :param schema: What ``pyarrow.schema`` takes, such as ``{"city": "string", "total": "int64"}``.
        Default: the file's, or for output what the records show.
    """

    has_row_groups = True
    suffix = ".parquet"
    inner_codecs: Mapping[str | None, str] = {None: "snappy", "gzip": "gzip", "zstd": "zstd"}
    libraries = (ARROW,)

    def __init__(self, columns: Iterable[str] | None = None, schema: Any = None) -> None:
        self.columns = names_or_none("Parquet", columns)
        #: As bytes, since a task reads its settings before it can import pyarrow.
        self.schema: bytes | None = None
        if schema is not None:
            try:
                schema = ARROW.load().schema(schema)
            except (TypeError, ValueError) as error:
                raise InvalidJobError(f"Parquet cannot take that schema: {error}") from None
            self.schema = schema.serialize().to_pybytes()
            self.columns = self.columns or tuple(schema.names)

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
        with split.whole_file() as stream, _library_errors():
            if not stream.seek(0, 2):  # Hive leaves such files for reducers that got nothing
                return
            file = _open(stream)
            stored = file.schema_arrow.names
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
            watched = _columns_with_legacy_dates(file, columns)
            for batch in _own_batches(file, stream, split, columns, position):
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
        codec = self.inner_codecs[writing.compression]
        open_file = partial(
            _PARQUET.load().ParquetWriter,
            Written(write),
            compression=codec,
            write_page_checksum=True,
        )
        return ParquetWriter(ARROW.load(), open_file, self.columns, self._schema(), writing)

    def empty_part(self) -> bytes:
        arrow, file = ARROW.load(), io.BytesIO()
        schema = self._schema() or arrow.schema(dict.fromkeys(self.columns or (), arrow.null()))
        _PARQUET.load().write_table(schema.empty_table(), file)
        return file.getvalue()

    def as_written(self) -> Parquet:
        return Parquet()


def _open(stream: Any, **options: Any) -> Any:
    return _PARQUET.load().ParquetFile(
        stream,
        buffer_size=MB,
        pre_buffer=False,
        page_checksum_verification=True,
        # In nanoseconds, the times of Hive and Impala would overflow for the year 9999.
        coerce_int96_timestamp_unit="us",
        **options,
    )


def _own_batches(
    file: Any, stream: Any, split: Split, columns: list[str], position: Position
) -> Iterator[Any]:
    """Row groups are dealt out to a file's splits by where their middle rows lie."""

    def first_row(index: int, with_dictionary: list[str]) -> Any:
        probe = _open(stream, metadata=file.metadata, read_dictionary=with_dictionary)
        return next(probe.iter_batches(1, [index], columns, use_threads=False))

    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    # Some writers leave the footer's own count at 0.
    total, before = sum(group.num_rows for group in groups), 0
    for index, group in enumerate(groups):
        if group.num_rows and split.owns(2 * before + group.num_rows, 2 * total):
            rows = batch_rows(group, columns, partial(first_row, index))
            yield from file.iter_batches(rows, [index], columns, use_threads=False)
        else:
            position.leave(group.num_rows)
        before += group.num_rows


def _columns_with_legacy_dates(file: Any, columns: list[str]) -> list[str]:
    metadata = {
        name.decode("latin-1"): value.decode("latin-1")
        for name, value in (file.metadata.metadata or {}).items()
    }
    if not has_legacy_calendar(metadata):
        return []
    types = {name: str(file.schema_arrow.field(name).type) for name in columns}
    return [name for name, kind in types.items() if "date" in kind or "timestamp" in kind]


def _folder_columns(path: str, stored: list[str]) -> dict[str, str | None]:
    """What folders such as ``day=2024-05-01`` say, written as Hive writes them."""
    parts = (map(unquote, folder.partition("=")) for folder in path.split("/")[:-1])
    return {
        name: None if text == "__HIVE_DEFAULT_PARTITION__" else text
        for name, equals, text in parts
        if name and equals and name not in stored
    }


@contextmanager
def _library_errors() -> Iterator[None]:
    try:
        yield
    except HdpError:
        raise
    except (OSError, ValueError, OverflowError, ARROW.load().ArrowException) as error:
        raise RecordError(f"cannot read the file as Parquet: {error}") from None
