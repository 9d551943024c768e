"""The base of the formats whose files pyarrow reads and writes."""

from __future__ import annotations

import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, NamedTuple, Protocol

from hdpmanager.errors import HdpError, InvalidJobError, RecordError
from hdpmanager.records.formats.arrow import schemas
from hdpmanager.records.formats.arrow.columns import as_dicts, rows_of, with_constants
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.arrow.writer import ArrowWriter
from hdpmanager.records.formats.base import (
    Batches,
    Cutter,
    Reading,
    TableBatch,
    Writing,
    anywhere,
    list_columns,
    names_or_none,
    refuse_line_grep,
)
from hdpmanager.records.formats.spark_calendar import SHIFTED_DATES, holds_shifted_date
from hdpmanager.records.formats.tables import Row, TableFormat, lacking_columns
from hdpmanager.records.lines import MB, Write
from hdpmanager.records.partitions import texts_in
from hdpmanager.records.position import Position
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import OpenPiece, Piece, Split
from hdpmanager.records.streams import Written


class BatchSize(NamedTuple):
    """Limits a record batch. The defaults are for one whose rows are to become dicts."""

    most_rows: int = 4096
    #: A batch takes this many bytes on average, and at worst.
    usual_bytes: int = MB
    most_bytes: int = 8 * MB
    #: Every value takes at least this much.
    value_bytes: int = 32

    @classmethod
    def of_tables(cls, table_bytes: int) -> BatchSize:
        return cls(2**20, table_bytes, 3 * table_bytes // 2, 8)


class ArrowFile(Protocol):
    """Describes an open file whose rows are stored in groups, such as Parquet's row groups."""

    schema: Any
    #: This holds the number of rows in each group. If those are unknown, each counts as 1.
    group_sizes: Sequence[int]
    #: This is the format's word for a group, such as "stripe", and is set only if the sizes are
    #: unknown. An error then names the group, and counts records from the start of that group.
    group_name: str = ""
    has_legacy_calendar: bool

    def batches(self, group: int, columns: list[str], size: BatchSize) -> Iterator[Any]:
        """Yield a group's rows, in record batches."""


class ArrowFormat(TableFormat):
    """Reads and writes by pyarrow. Subclasses add `open_file`, `open_writer` and `inner_codecs`."""

    takes_tables = True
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

    def open_writer(self, file: Any, writing: Writing, schema: Any) -> Any:
        """Return an object with ``write_table`` and ``close``."""
        raise NotImplementedError

    @property
    def named_columns(self) -> Sequence[str] | None:
        return self.columns

    def without(self, columns: Collection[str]) -> ArrowFormat:
        names = self.columns and [name for name in self.columns if name not in columns]
        fields = self.schema and [each for each in self._schema() if each.name not in columns]
        return type(self)(names, fields)

    def stored_columns(self, split: Split, reading: Reading) -> str | None:
        with self._opened(split) as file:
            if not file:
                return None
            fields = [each.with_type(schemas.changed(each.type)) for each in file.schema]
            return schemas.as_text(ARROW.load().schema(fields, schemas.own_metadata(file.schema)))

    def column_types(self, columns: str) -> dict[str, str]:
        return {field.name: str(field.type) for field in schemas.from_text(columns)}

    def widened(self, one: str, other: str) -> str:
        return schemas.as_text(schemas.widened(schemas.from_text(one), schemas.from_text(other)))

    def extended(self, columns: str) -> str:
        schema = schemas.from_text(columns)
        for field in schema:
            if kind := (field.metadata or {}).get(schemas.READ_ONLY):
                raise InvalidJobError(
                    f"the table's column {field.name!r} is {kind.decode()}, which pyarrow reads as "
                    "bytes and cannot write, so no partition of it can be replaced"
                )
        for field in self._schema() or ():
            if field.name not in schema.names:
                schema = schema.append(field)
        return schemas.as_text(schema)

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece | None) -> Cutter | None:
        return anywhere

    def read(self, split: Split, reading: Reading, position: Position) -> Batches:
        refuse_line_grep(reading)
        position.unit = "record"
        for stored, added in self._stored(split, reading, position):
            position.records += stored.num_rows
            if reading.table_bytes:
                table = self._with_added(stored, added)
                yield TableBatch(table, partial(_place, position.frozen(), table))
                position.leave(stored.num_rows)
                continue
            with self._library_errors():
                records = as_dicts(stored)
            yield position.enter([{**record, **added} for record in records] if added else records)
            position.leave()

    @contextmanager
    def _opened(self, split: Split) -> Iterator[ArrowFile | None]:
        with split.whole_file() as stream, self._library_errors():
            # Hive leaves empty files for reducers that got nothing.
            yield self.open_file(stream) if stream.seek(0, 2) else None

    def _stored(
        self, split: Split, reading: Reading, position: Position
    ) -> Iterator[tuple[Any, Row]]:
        """Yield tables of the columns that the file has, each with the values of the others."""
        with self._opened(split) as file:
            if not file:
                return
            columns, added = self._plan_columns(file.schema.names, split, reading, position)
            watched = _date_columns(file.schema, columns) if file.has_legacy_calendar else []
            size = BatchSize.of_tables(reading.table_bytes) if reading.table_bytes else BatchSize()
            for batch in _own_batches(file, split, columns, size, position):
                table = self._cast(ARROW.load().Table.from_batches([batch]))
                if watched and any(map(holds_shifted_date, rows_of(table.select(watched)))):
                    reading.warn(SHIFTED_DATES)
                    watched = []
                metadata = schemas.own_metadata(file.schema)
                yield table.replace_schema_metadata(metadata) if columns else table, added

    def _plan_columns(
        self, stored: list[str], split: Split, reading: Reading, position: Position
    ) -> tuple[list[str], Row]:
        """Return the columns to read from a file, and the values that all its records get."""
        if len(set(stored)) < len(stored):
            raise RecordError(f"a column name is repeated. {list_columns(stored)}")
        in_folders = {}
        if not (reading.is_trusted or reading.folder):
            texts = texts_in((split.path or "").rpartition("/")[0])
            in_folders = {name: text for name, text in texts.items() if name not in stored}
        position.columns = wanted = self.columns or [*stored, *in_folders]
        added = dict.fromkeys(lacking_columns(wanted, stored, reading, in_folders))
        added.update(
            (name, self._typed(name, in_folders[name])) for name in wanted if name in in_folders
        )
        return [name for name in wanted if name in stored], added

    def _with_added(self, table: Any, added: Row) -> Any:
        declared = {field.name: field.type for field in self._schema() or ()}
        return with_constants(table, added, declared)

    def _typed(self, name: str, text: str | None) -> Any:
        if not (schema := self._schema()) or name not in schema.names:
            return text
        return ARROW.load().scalar(text, "string").cast(schema.field(name).type).as_py()

    def _cast(self, table: Any) -> Any:
        if not (table.num_columns and (schema := self._schema())):
            return table
        fields = [
            schema.field(each.name) if each.name in schema.names else each for each in table.schema
        ]
        return table.cast(ARROW.load().schema(fields))

    def _schema(self) -> Any:
        return self.schema and schemas.from_bytes(self.schema)

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        def open_file(schema: Any) -> Any:
            return self.open_writer(Written(write), writing, schema)

        return ArrowWriter(self, open_file, self._schema(), writing)

    def empty_part(self) -> bytes:
        arrow, file = ARROW.load(), io.BytesIO()
        schema = self._schema() or arrow.schema(dict.fromkeys(self.columns or (), arrow.null()))
        writer = self.open_writer(file, Writing(), schema)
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
    file: ArrowFile, split: Split, columns: list[str], batch_size: BatchSize, position: Position
) -> Iterator[Any]:
    """Yield the batches of each group whose middle row lies in the split's share of the file."""
    total, before = sum(file.group_sizes), 0
    for group, size in enumerate(file.group_sizes):
        if size and split.owns(2 * before + size, 2 * total):
            if file.group_name and total > 1:
                position.count_anew(f"{file.group_name} {group + 1}, record")
            yield from file.batches(group, columns, batch_size)
        else:
            position.leave(size)
        before += size


def _place(start: Position, table: Any, index: int) -> Position:
    try:
        row: Any = as_dicts(table.slice(index, 1))[0]
    except (RecordError, ValueError, OverflowError):  # Python has no type for one of the values.
        row = table.slice(index, 1).to_string(preview_cols=table.num_columns)
    return start.of_row(index, row)


def _date_columns(schema: Any, columns: list[str]) -> list[str]:
    types = {name: str(schema.field(name).type) for name in columns}
    return [name for name, kind in types.items() if "date" in kind or "timestamp" in kind]
