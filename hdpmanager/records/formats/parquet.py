"""Parquet, by pyarrow."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from operator import sub
from typing import Any, BinaryIO

from hdpmanager.records.formats.arrow.base import ArrowFile, ArrowFormat, BatchSize
from hdpmanager.records.formats.arrow.schemas import INT96_TIMES, READ_ONLY, own_metadata
from hdpmanager.records.formats.arrow.values import leaves
from hdpmanager.records.formats.base import Writing
from hdpmanager.records.formats.spark_calendar import has_legacy_calendar
from hdpmanager.records.libraries import Library
from hdpmanager.records.lines import MB

_PARQUET = Library("pyarrow.parquet", "parquet")


class Parquet(ArrowFormat):
    """Reads and writes the format ``"parquet"``. A record is a dict, as ``to_pylist`` gives it.

    :param columns: The columns to read. In output, the names for the fields of a tuple.
    :param schema: What ``pyarrow.schema`` takes, such as ``{"city": "string", "total": "int64"}``.
        Default: the file's, or for output what the records show.
    """

    inner_codecs: Mapping[str | None, str] = {None: "snappy", "gzip": "gzip", "zstd": "zstd"}

    def open_file(self, stream: BinaryIO) -> ArrowFile:
        return _ParquetFile(stream)

    def open_writer(self, file: Any, writing: Writing, schema: Any) -> Any:
        # Spark takes INT96 for its usual timestamp, and Arrow's naive time for another type.
        as_int96 = bool(own_metadata(schema)) and not re.search(r"tz=|\[ns", str(schema.types))
        return _PARQUET.load().ParquetWriter(
            file,
            schema.remove_metadata() if own_metadata(schema) else schema,
            compression=self.inner_codecs[writing.compression],
            write_page_checksum=True,
            use_deprecated_int96_timestamps=as_int96,
        )


class _ParquetFile(ArrowFile):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._file = self._open()
        self._footer = footer = self._file.metadata
        self.schema = self._file.schema_arrow
        stored = list(map(footer.schema.column, range(footer.num_columns)))
        if any(each.physical_type == "INT96" for each in stored) and not any(
            each.logical_type.type == "TIMESTAMP" for each in stored
        ):
            self.schema = self.schema.with_metadata({INT96_TIMES: b""})
        intervals = {
            each.path.split(".")[0] for each in stored if each.converted_type == "INTERVAL"
        }
        for index, field in enumerate(self.schema):
            if field.name in intervals:
                self.schema = self.schema.set(index, field.with_metadata({READ_ONLY: b"INTERVAL"}))
        # Some writers leave the footer's own count of rows at 0.
        self.group_sizes = [footer.row_group(n).num_rows for n in range(footer.num_row_groups)]
        marks = (footer.metadata or {}).items()
        self.has_legacy_calendar = has_legacy_calendar(
            {name.decode("latin-1"): value.decode("latin-1") for name, value in marks}
        )

    def _open(self, **options: Any) -> Any:
        return _PARQUET.load().ParquetFile(
            self._stream,
            buffer_size=MB,
            pre_buffer=False,
            page_checksum_verification=True,
            # In nanoseconds, the times of Hive and Impala would overflow for the year 9999.
            coerce_int96_timestamp_unit="us",
            **options,
        )

    def batches(self, group: int, columns: list[str], size: BatchSize) -> Iterator[Any]:
        rows = max(self._rows_in_a_batch(group, columns, size), 1)
        yield from self._file.iter_batches(rows, [group], columns, use_threads=False)

    def _rows_in_a_batch(self, index: int, columns: list[str], size: BatchSize) -> int:
        """Return how many rows fit a batch, allowing for long values that a dictionary repeats."""
        group = self._footer.row_group(index)
        chunks_of: dict[str, list[Any]] = {name: [] for name in columns}
        for chunk in map(group.column, range(group.num_columns)):
            # The path of a nested field has dots, and so may a column's own name.
            for name in chunks_of.keys() & accumulate(
                chunk.path_in_schema.split("."), "{}.{}".format
            ):
                chunks_of[name].append(chunk)
        wanted = [chunk for each in chunks_of.values() for chunk in each]
        stored_bytes = sum(chunk.total_uncompressed_size for chunk in wanted)
        rows: int = min(size.usual_bytes * group.num_rows // max(stored_bytes, 1), size.most_rows)
        # No value is longer than its chunk, so the dictionaries of small files need no look.
        at_worst = sum(chunk.num_values * chunk.total_uncompressed_size for chunk in wanted)
        if at_worst <= size.most_bytes:
            return rows
        # Only columns of bytes can have long values, and it takes time to look at a column.
        long = [name for name in columns if any(map(_holds_bytes, chunks_of[name]))]
        kept = [chunk.path_in_schema for chunk in wanted if _has_dictionary(chunk)]
        probe = self._open(metadata=self._footer, read_dictionary=kept)
        first_row = next(probe.iter_batches(1, [index], long, use_threads=False))
        value_bytes = {name: size.value_bytes * len(chunks_of[name]) for name in columns}
        value_bytes |= {name: _longest_value(first_row[name], size.value_bytes) for name in long}
        group_bytes = sum(
            max(chunk.num_values for chunk in chunks_of[name]) * value_bytes[name]
            for name in columns
        )
        return min(rows, int(size.most_bytes * group.num_rows // group_bytes))


def _holds_bytes(chunk: Any) -> bool:
    return chunk.physical_type in ("BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY")


def _has_dictionary(chunk: Any) -> bool:
    # Arrow cannot read a chunk with delta encodings as a dictionary.
    is_mixed = any(name.startswith("DELTA") for name in chunk.encodings)
    return chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page and not is_mixed


def _longest_value(column: Any, least: int) -> int:
    return sum(max(_longest_in(array), least) for array in leaves(column))


def _longest_in(array: Any) -> int:
    kind = str(array.type)
    if kind not in ("string", "binary", "large_string", "large_binary") or not len(array):
        return int(array.nbytes // max(len(array), 1))
    offsets = memoryview(array.buffers()[1]).cast("q" if kind.startswith("large") else "i")
    offsets = offsets[array.offset : array.offset + len(array) + 1]
    return int(max(map(sub, offsets[1:], offsets)))
