"""The base of formats, which turn a split into records, and records into a part."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Union

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.records.encodings import as_utf8, is_wide
from hdpmanager.records.format_table import FORMATS
from hdpmanager.records.libraries import Library
from hdpmanager.records.lines import MB, Write
from hdpmanager.records.position import Position
from hdpmanager.records.sinks import PartWriter
from hdpmanager.records.splits import OpenPiece, Piece, Split
from hdpmanager.records.values import brief
from hdpmanager.warning import warn

#: A batch decodes its records as they are taken. It goes on after a record that fails to decode.
Batch = Iterator[Any]


class TableBatch(NamedTuple):
    """Holds records that are still in Arrow's columns. A format gives these only if asked to."""

    table: Any
    #: This returns the position of the row with a given index.
    place: Callable[[int], Position]


Batches = Iterator[Union[Batch, TableBatch]]
#: A cutter gets rising offsets, and returns for each the next offset where the file can be cut.
Cutter = Callable[[int], int]


class FolderColumns(NamedTuple):
    """Holds the partition values that the records of one file get."""

    #: These take the place of a record's own values.
    declared: Mapping[str, Any]
    #: These give way to a record's own values, since any folder above a table may have such a name.
    others: Mapping[str, Any]
    #: These are the names of the declared types, which a value of None does not show.
    types: Mapping[str, str] = {}

    def added_to(self, record: Any) -> Any:
        if not isinstance(record, dict):
            return record
        record = {**record, **self.declared}
        for name, value in self.others.items():
            record.setdefault(name, value)
        return record


class Reading(NamedTuple):
    """Holds the options for reading a split."""

    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    max_line_bytes: int = sys.maxsize
    #: Each record is a byte offset and a line, as a map function takes them.
    with_offsets: bool = False
    #: The `Position` must know each record's offset.
    keeps_offsets: bool = False
    #: Raw lines are cut into fields at their tabs.
    tab_separated: bool = False
    #: The file is known to be lines, whatever its first bytes look like.
    is_trusted: bool = False
    #: A line that this function rejects is skipped without being parsed.
    wanted: Callable[[str], object] | None = None
    #: This function gets each warning about the record that the `Position` points at.
    warn: Callable[[str], None] = warn
    #: `read_batches` adds these columns, so a format need not find them in the file.
    folder: FolderColumns | None = None
    #: Other files of the run have these columns, so this file may be from before they were added.
    may_lack: Collection[str] = ()
    #: This is the Arrow schema that the log of the file's table gives.
    schema: bytes | None = None
    #: If this is not 0, a format may yield a `TableBatch` of about so many bytes at most.
    table_bytes: int = 0

    def in_utf8(self, split: Split) -> tuple[Split, Reading]:
        """Return the split and a matching `Reading`, converted to UTF-8 from UTF-16 or UTF-32."""
        if not is_wide(self.encoding):
            return split, self
        converted = Split(as_utf8(split.stream, self.encoding, self.encoding_errors), split.path)
        return converted, self._replace(
            encoding="utf-8", encoding_errors="surrogatepass", keeps_offsets=False
        )


class Writing(NamedTuple):
    """Holds the options for writing a part."""

    #: This separates the key and the value that a function emits.
    separator: str = "\t"
    compression: str | None = None
    buffer_bytes: int = 8 * MB
    #: Naive times are in this zone, as `zones.zone_file` gives it. None means this process's zone.
    zone: bytes | None = None
    #: These columns, as a `TableFormat` describes them, win over the format's own and the records'.
    columns: str | None = None
    #: If true, those are the columns of a table that is there already.
    joins_table: bool = False


class RecordFormat:
    """Reads records from a split, and writes records to a part.

    `resume` compares a format's attributes by their repr. So an attribute that a later release adds
    has its default on the class, and is set on the instance only when it differs. Finished outputs
    then stay valid, and older pickles still work.
    """

    #: Streaming's pipes carry the format both ways, and functions and commands can read it.
    is_lines = False
    #: The `encoding` option applies to the format.
    is_text = False
    #: The format's writer takes Arrow tables, and keeps their types.
    takes_tables = False
    #: An input's path is a table's folder, whose log says which files to read.
    has_log = False
    #: This maps each `compression` to its name inside a file. If None, a part is compressed whole.
    inner_codecs: Mapping[str | None, str] | None = None
    #: The format needs the first library, and uses the others if they are installed.
    libraries: tuple[Library, ...] = ()

    @property
    def suffix(self) -> str | None:
        """The suffix of the format's parts, or None if the format cannot be written."""
        names = [kind.__name__ for kind in type(self).__mro__]
        rows = (row for row in FORMATS.values() if row.path.rpartition(".")[2] in names)
        return next(
            (row.suffixes[0] for row in rows if row.suffixes), "" if self.is_lines else None
        )

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({settings})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece | None) -> Cutter | None:
        """Return a `Cutter` for an uncompressed file, or None if the file must stay whole.

        With no `open_piece`, the file is too far away to be read for this.
        """
        return None

    def can_be_piped(self, reading: Reading) -> bool:
        """Return whether Hadoop may cut a file into lines, and divide the lines among mappers."""
        return False

    def read(self, split: Split, reading: Reading, position: Position) -> Batches:
        """Yield the records in batches. A batch raises for one record, `read` for the file."""
        raise NotImplementedError

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        raise NotImplementedError

    def empty_part(self) -> bytes:
        """Return the content of a part that has no records."""
        return b""

    def as_written(self) -> RecordFormat:
        """Return the format that reads what this format has written."""
        return self

    def without(self, columns: Collection[str]) -> RecordFormat:
        """Return the format for files that lack these columns, since their folders hold them."""
        return self


def anywhere(position: int) -> int:
    return position


def refuse_line_grep(reading: Reading) -> None:
    if reading.wanted:
        raise RecordError("line_grep needs text, which this format has not. Filter in map.")


def names_or_none(owner: str, columns: Iterable[str] | None) -> tuple[str, ...] | None:
    if columns is None:
        return None
    names = tuple(columns) if isinstance(columns, Iterable) and not isinstance(columns, str) else ()
    if not names or not all(isinstance(name, str) for name in names) or len({*names}) < len(names):
        raise InvalidJobError(f"{owner} takes columns as a list of distinct names, not {columns!r}")
    return names


def list_columns(columns: Sequence[str]) -> str:
    return f"The file's columns are {brief(list(columns), 1000)}."
