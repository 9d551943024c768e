"""How the bytes of a file become records, and records a part file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any, Union

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.records.format_table import FORMATS, SERIALIZER_NAMES, quoted
from hdpmanager.records.formats.base import (
    Batch,
    Batches,
    FolderColumns,
    Reading,
    RecordFormat,
    TableBatch,
)
from hdpmanager.records.formats.lines import LineFormat
from hdpmanager.records.formats.own import FileFormat, OwnFormat, is_own_format
from hdpmanager.records.position import Position
from hdpmanager.records.serializers import is_serializer, make_serializer
from hdpmanager.records.serializers.base import Serializer
from hdpmanager.records.splits import Split
from hdpmanager.records.values import brief_record

#: Users give a format as a name, as a built-in format, or as a serializer or format of their own.
FormatLike = Union[
    str, type[Serializer], RecordFormat, type[RecordFormat], FileFormat, type[FileFormat]
]


def format_class(name: str) -> Callable[..., RecordFormat]:
    module, class_name = FORMATS[name].path.split(".")
    found: type[RecordFormat] = getattr(import_module(f"{__name__}.{module}"), class_name)
    return found


def checked_format(choice: Any) -> Any:
    """Check the user's choice of format, and return it with a built-in format as an instance."""
    if isinstance(choice, str):
        choice = str.__str__(choice)
        if choice in FORMATS:
            return format_class(choice)()
    if isinstance(choice, type) and issubclass(choice, RecordFormat):
        return choice()
    if not (is_serializer(choice) or isinstance(choice, RecordFormat) or is_own_format(choice)):
        raise InvalidJobError(
            f"unknown serializer {choice!r}: use {quoted([*SERIALIZER_NAMES, *FORMATS])}, or a "
            "subclass of hdpmanager.Serializer or hdpmanager.FileFormat"
        )
    return choice


def make_format(choice: Any) -> RecordFormat:
    if isinstance(choice, RecordFormat):
        return choice
    return OwnFormat(choice) if is_own_format(choice) else LineFormat(make_serializer(choice))


def read_batches(form: RecordFormat, split: Split, reading: Reading, position: Position) -> Batches:
    """Yield a split's batches, with the partition columns added to their records."""
    batches = form.read(split, reading, position)
    if not (folder := reading.folder):
        return batches
    position.types = folder.types
    return (_with_folder(batch, folder, reading.schema) for batch in batches)


def _with_folder(
    batch: Batch | TableBatch, folder: FolderColumns, schema: bytes | None
) -> Batch | TableBatch:
    if not isinstance(batch, TableBatch):
        return map(folder.added_to, batch)
    from hdpmanager.records.formats.arrow import schemas
    from hdpmanager.records.formats.arrow.columns import with_constants

    values = folder.added_to({})
    for name in batch.table.column_names:
        if name not in folder.declared:
            values.pop(name, None)
    # A table's log gives its partition columns exact types, such as int16.
    types = (
        {each.name: each.type for each in schemas.from_bytes(schema)} if schema else folder.types
    )
    return batch._replace(table=with_constants(batch.table, values, types))


def read_records(form: RecordFormat, split: Split, reading: Reading) -> Iterator[Any]:
    """Yield a split's records outside a task. An error or warning names the file and the line."""
    position = Position()

    def with_place(text: object) -> str:
        line, record = position.current()
        place = "" if record is None else f", {position.unit} {line}, {brief_record(record)}"
        return f"{split.path}{place}: {text}"

    placing = reading._replace(warn=lambda text: reading.warn(with_place(text)))
    try:
        for batch in read_batches(form, split, placing, position):
            yield from batch
    except RecordError as error:
        error.args = (with_place(error),)
        raise error.with_traceback(None) from None
