"""Avro's container files, by fastavro."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import chain
from typing import Any, BinaryIO

from hdpmanager.errors import HdpError, InvalidJobError, RecordError
from hdpmanager.records.codecs import CODECS
from hdpmanager.records.formats.avro.writer import (
    SYNC_MARKER,
    AvroWriter,
    field_names,
    record_schema,
)
from hdpmanager.records.formats.base import Batch, Reading, RecordFormat, Writing, refuse_line_grep
from hdpmanager.records.formats.spark_calendar import (
    SHIFTED_DATES,
    has_legacy_calendar,
    holds_shifted_date,
)
from hdpmanager.records.libraries import Library
from hdpmanager.records.lines import Write
from hdpmanager.records.position import Position
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import Split
from hdpmanager.records.streams import Written, as_stream, chunks_of

_AVRO = Library("fastavro", "avro")


class Avro(RecordFormat):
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

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
        refuse_line_grep(reading)
        return position.one_by_one(self._records(split.stream, reading, position))

    def _records(self, stream: BinaryIO, reading: Reading, position: Position) -> Iterator[Any]:
        avro = _AVRO.load()
        if not (head := stream.read(4)):
            return
        if head != b"Obj\x01":
            raise RecordError("cannot read the file as Avro: it does not start like one")
        try:
            reader = avro.reader(as_stream(chain([head], chunks_of(stream.read))), self.schema)
            schema = self.schema or reader.writer_schema
            position.columns = field_names(schema) if isinstance(schema, dict) else ()
            watches_dates = has_legacy_calendar(reader.metadata)
            for record in reader:
                is_shifted = watches_dates and holds_shifted_date(record)
                yield record
                if is_shifted:  # only now does the position point at the record
                    reading.warn(SHIFTED_DATES)
                    watches_dates = False
        except HdpError:
            raise
        except Exception as error:  # fastavro has no error class of its own
            raise RecordError(f"cannot read the file as Avro: {error!r}") from None

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        codec = self.inner_codecs[writing.compression]
        return AvroWriter(_AVRO.load(), Written(write), self.schema, codec, writing)

    def empty_part(self) -> bytes:
        file = io.BytesIO()
        _AVRO.load().writer(file, self.schema or record_schema({}), [], sync_marker=SYNC_MARKER)
        return file.getvalue()

    def as_written(self) -> Avro:
        return Avro()
