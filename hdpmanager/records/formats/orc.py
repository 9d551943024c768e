"""ORC, by pyarrow."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, BinaryIO

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.arrow import schemas
from hdpmanager.records.formats.arrow.base import ArrowFile, ArrowFormat, BatchSize
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.arrow.writer import group_bytes
from hdpmanager.records.formats.base import Writing
from hdpmanager.records.formats.spark_calendar import has_legacy_calendar
from hdpmanager.records.libraries import Library

_ORC = Library("pyarrow.orc", "parquet")
#: A few rows of each stripe are read as a sample, to work out how many rows fill a batch.
_FIRST_ROWS = 16
#: ORC stores the first of each pair of types as the second.
_STORED_AS = {
    "null": "string",
    "uint8": "int16",
    "uint16": "int32",
    "uint32": "int64",
    "uint64": "int64",
    "halffloat": "float32",
    "date64[ms]": "date32",
    "string_view": "string",
    "binary_view": "binary",
}
#: From this version on, pyarrow refuses a time outside the years 1678 to 2261. Older versions let
#: it overflow silently, and return a wrong time.
_CHECKS_TIMES = 25


class Orc(ArrowFormat):
    """Reads and writes the format ``"orc"``. A record is a dict, with times to the microsecond.

    The arguments are those of `Parquet`.
    """

    inner_codecs: Mapping[str | None, str] = {None: "snappy", "gzip": "zlib", "zstd": "zstd"}

    def open_file(self, stream: BinaryIO) -> ArrowFile:
        return _OrcFile(stream)

    def open_writer(self, file: Any, writing: Writing, schema: Any) -> Any:
        codec = self.inner_codecs[writing.compression]
        return _OrcWriter(file, schema, compression=codec, stripe_size=group_bytes(writing))


class _OrcFile(ArrowFile):
    group_name = "stripe"

    def __init__(self, stream: BinaryIO) -> None:
        self._file = _ORC.load().ORCFile(stream)
        self.schema = schemas.with_leaves(self._file.schema, _in_microseconds)
        self.group_sizes = [1] * self._file.nstripes
        marks = self._file.metadata.items()
        self.has_legacy_calendar = has_legacy_calendar(
            {name.decode("latin-1"): value.decode("latin-1") for name, value in marks}
        )

    def batches(self, group: int, columns: list[str], size: BatchSize) -> Iterator[Any]:
        # If no column is wanted, read one anyway, since pyarrow would otherwise return no rows.
        wanted = columns or self.schema.names[:1]
        schema = ARROW.load().schema(map(self.schema.field, wanted))
        for batch in self._stored_batches(group, wanted, size):
            yield _cast_times(batch.select(wanted), schema).select(columns)

    def _stored_batches(self, group: int, columns: list[str], size: BatchSize) -> Iterator[Any]:
        if hasattr(self._file, "iter_batches"):
            first = next(iter(self._file.iter_batches(_FIRST_ROWS, [group], columns)), None)
            if first is not None:
                yield from self._file.iter_batches(_rows_in_a_batch(first, size), [group], columns)
        else:  # Before version 27, pyarrow decodes a stripe only as a whole.
            stripe = self._file.read_stripe(group, columns)
            rows = _rows_in_a_batch(stripe, size)
            yield from (stripe.slice(start, rows) for start in range(0, stripe.num_rows, rows))


def _rows_in_a_batch(sample: Any, size: BatchSize) -> int:
    rows = size.usual_bytes * sample.num_rows // max(sample.nbytes, 1)
    return int(min(max(rows, 1), size.most_rows))


def _in_microseconds(kind: Any) -> Any:
    arrow = ARROW.load()
    return arrow.timestamp("us", kind.tz) if arrow.types.is_timestamp(kind) else kind


def _cast_times(batch: Any, schema: Any) -> Any:
    """Cut times to the microsecond.

    With an old pyarrow, a time with nanoseconds raises instead. A time that has overflowed nearly
    always has some, and that is the only sign that it is wrong.
    """
    arrow = ARROW.load()
    if batch.schema == schema:
        return batch
    may_have_wrapped = int(arrow.__version__.split(".")[0]) < _CHECKS_TIMES
    try:
        return batch.cast(schema, safe=may_have_wrapped)
    except arrow.ArrowInvalid:
        raise RecordError(
            f"a time has nanoseconds, or lies outside the years 1678 to 2261, and pyarrow "
            f"{arrow.__version__} cannot tell which. Install pyarrow {_CHECKS_TIMES} or newer."
        ) from None


class _OrcWriter:
    """Writes tables in the types that ORC has."""

    def __init__(self, file: Any, schema: Any, **options: Any) -> None:
        self._schema = ARROW.load().schema(
            {
                each.name: schemas.changed(each.type, partial(_as_stored, each.name))
                for each in schema
            }
        )
        self._writer = _ORC.load().ORCWriter(file, **options)

    def write_table(self, table: Any) -> None:
        columns = []
        for field in self._schema:
            try:
                columns.append(table[field.name].cast(field.type))
            except ARROW.load().ArrowInvalid as error:
                raise RecordError(
                    f"the column {field.name!r} has a value that ORC cannot give back, such as a "
                    f"time outside the years 1678 to 2261: {error}. Convert it, or write Parquet."
                ) from None
        self._writer.write(ARROW.load().table(columns, schema=self._schema))

    def close(self) -> None:
        self._writer.close()


def _as_stored(column: str, kind: Any) -> Any:
    arrow, name = ARROW.load(), str(kind)
    if name.startswith(("time32", "time64", "duration", "extension", "decimal256")):
        raise RecordError(
            f"the column {column!r} is {kind}, which ORC has no type for. Convert it to text or a "
            "number, or write Parquet."
        )
    if arrow.types.is_timestamp(kind):  # pyarrow will read ORC's times as nanoseconds.
        return arrow.timestamp("ns", kind.tz)
    return arrow.type_for_alias(_STORED_AS[name]) if name in _STORED_AS else kind
