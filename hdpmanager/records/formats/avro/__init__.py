"""Avro's container files, by fastavro."""

from __future__ import annotations

import io
import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from itertools import chain
from typing import Any, BinaryIO

from hdpmanager.errors import HdpError, InvalidJobError, RecordError
from hdpmanager.records.codecs import CODECS
from hdpmanager.records.formats.avro.blocks import own_content
from hdpmanager.records.formats.avro.schemas import (
    field_names,
    record_schema,
    widened,
    with_optional,
)
from hdpmanager.records.formats.avro.writer import SYNC_MARKER, AvroWriter
from hdpmanager.records.formats.base import (
    Batch,
    Cutter,
    Reading,
    Writing,
    anywhere,
    refuse_line_grep,
)
from hdpmanager.records.formats.spark_calendar import (
    SHIFTED_DATES,
    has_legacy_calendar,
    holds_shifted_date,
)
from hdpmanager.records.formats.tables import TableFormat, lacking_columns
from hdpmanager.records.libraries import Library
from hdpmanager.records.lines import Write
from hdpmanager.records.position import Position
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import OpenPiece, Piece, PieceSplit, Split
from hdpmanager.records.streams import Written, as_stream, chunks_of

_AVRO = Library("fastavro", "avro")


class Avro(TableFormat):
    """Reads and writes the format ``"avro"``. A record is a dict, as fastavro gives it.

    :param schema: An Avro schema, as a dict. Input is resolved against it. Default: the file's, or
        for output what the records show.
    """

    inner_codecs: Mapping[str | None, str] = {
        None: "null",
        "gzip": "deflate",
        "bzip2": "bzip2",
        "zstd": "zstandard",
    }
    libraries = (_AVRO, CODECS["snappy"].library, CODECS["zstd"].library)

    def __init__(self, schema: Mapping[str, Any] | None = None) -> None:
        self.schema = deepcopy(schema)
        if schema is not None:
            try:
                if schema.get("type") != "record":
                    raise ValueError('it must be {"type": "record", "name": ..., "fields": [...]}')
                _AVRO.load().parse_schema(schema)
            except Exception as error:
                raise InvalidJobError(f"Avro cannot take that schema: {error}") from None

    @property
    def named_columns(self) -> Sequence[str] | None:
        return field_names(self.schema) if self.schema else None

    @property
    def required_columns(self) -> Sequence[str]:
        fields = self.schema["fields"] if self.schema else ()
        return [each["name"] for each in fields if not each.keys() & {"default", "aliases"}]

    def without(self, columns: Collection[str]) -> Avro:
        if not self.schema:
            return self
        fields = [each for each in self.schema["fields"] if each["name"] not in columns]
        return Avro({**self.schema, "fields": fields})

    def stored_columns(self, split: Split, reading: Reading) -> str | None:
        with _library_errors():
            chunks = _content(split.stream)
            return _stored_schema(chunks) if chunks else None

    def column_types(self, columns: str) -> dict[str, str]:
        schema = json.loads(columns)
        fields = schema.get("fields", ()) if isinstance(schema, dict) else ()
        return {each["name"]: str(each["type"]).replace("['null']", "null") for each in fields}

    def widened(self, one: str, other: str) -> str:
        return json.dumps(widened(json.loads(one), json.loads(other)))

    def extended(self, columns: str) -> str:
        schema = json.loads(columns)
        declared = self.schema["fields"] if self.schema else ()
        new = [each for each in declared if each["name"] not in field_names(schema)]
        return json.dumps({**schema, "fields": [*schema["fields"], *new]})

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece | None) -> Cutter | None:
        return anywhere

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
        refuse_line_grep(reading)
        return position.one_by_one(self._records(split, reading, position))

    def _records(self, split: Split, reading: Reading, position: Position) -> Iterator[Any]:
        avro, schema = _AVRO.load(), self.schema
        is_cut = isinstance(split, PieceSplit) and not split.piece.is_whole
        with _library_errors(". If the file is whole, set split=False." if is_cut else ""):
            if not (chunks := _content(split.stream)):
                return
            if is_cut and isinstance(split, PieceSplit):
                chunks = own_content(avro, split.stored, split.piece)
                if split.start:
                    position.count_anew(f"split at byte {split.start}, record")
            if schema and (reading.may_lack or reading.folder):
                seen: list[bytes] = []
                stored = list(self.column_types(_stored_schema(_noting(chunks, seen))))
                chunks = chain(seen, chunks)
                lacking_columns(self.required_columns, stored, reading)
                schema = with_optional(schema, set(self.required_columns).difference(stored))
            reader = avro.reader(as_stream(chunks), schema)
            schema = schema or reader.writer_schema
            position.columns = field_names(schema) if isinstance(schema, dict) else ()
            watches_dates = has_legacy_calendar(reader.metadata)
            for record in reader:
                is_shifted = watches_dates and holds_shifted_date(record)
                yield record
                if is_shifted:  # only now does the position point at the record
                    reading.warn(SHIFTED_DATES)
                    watches_dates = False

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        return AvroWriter(_AVRO.load(), self, Written(write), self.schema, writing)

    def empty_part(self) -> bytes:
        file = io.BytesIO()
        _AVRO.load().writer(file, self.schema or record_schema({}), [], sync_marker=SYNC_MARKER)
        return file.getvalue()

    def as_written(self) -> Avro:
        return Avro()


def _content(stream: BinaryIO) -> Iterator[bytes] | None:
    """Return a file's bytes in chunks, or None if it is empty."""
    if not (head := stream.read(4)):
        return None
    if head != b"Obj\x01":
        raise RecordError("cannot read the file as Avro: it does not start like one")
    return chain([head], chunks_of(stream.read))


def _noting(chunks: Iterator[bytes], seen: list[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        seen.append(chunk)
        yield chunk


def _stored_schema(chunks: Iterator[bytes]) -> str:
    return str(_AVRO.load().reader(as_stream(chunks)).metadata["avro.schema"])


@contextmanager
def _library_errors(advice: str = "") -> Iterator[None]:
    try:
        yield
    except HdpError:
        raise
    except Exception as error:  # fastavro has no error class of its own
        raise RecordError(f"cannot read the file as Avro: {error!r}{advice}") from None
