"""What a format does: it turns a split into records, and records into a part."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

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

#: Records that are decoded as they are taken. If one cannot be, the rest still can.
Batch = Iterator[Any]
#: Takes the places where a file should be cut, in order, and gives the next where it can be.
Cutter = Callable[[int], int]


class Reading(NamedTuple):
    """What a reader is asked for."""

    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    max_line_bytes: int = sys.maxsize
    #: Each record is a byte offset and a line, as a map function takes them.
    with_offsets: bool = False
    #: The position must know each record's offset.
    keeps_offsets: bool = False
    #: Cut raw lines into fields.
    tab_separated: bool = False
    #: The file is known to be lines, whatever its first bytes look like.
    is_trusted: bool = False
    #: Lines that it rejects are passed over undecoded.
    wanted: Callable[[str], object] | None = None
    #: Gets what the user should know about the record that the position points at.
    warn: Callable[[str], None] = warn

    def in_utf8(self, split: Split) -> tuple[Split, Reading]:
        """Both as they are, or else changed so that lines can be found by their bytes."""
        if not is_wide(self.encoding):
            return split, self
        converted = Split(as_utf8(split.stream, self.encoding, self.encoding_errors), split.path)
        return converted, self._replace(
            encoding="utf-8", encoding_errors="surrogatepass", keeps_offsets=False
        )


class Writing(NamedTuple):
    """What a writer is asked for."""

    #: Between the key and the value that a function emits.
    separator: str = "\t"
    compression: str | None = None
    buffer_bytes: int = 8 * MB
    #: The zone of naive times, as `zones.zone_file` gives it. Default: that of this process.
    zone: bytes | None = None


class RecordFormat:
    """A format keeps its settings as attributes, which `resume` compares by their repr.

    A setting that a later release adds has its default on the class, and is set on the instance
    only when it differs. So it outdates no stored record, and older pickles still work.
    """

    #: Streaming's pipes carry it in both directions, and functions and commands can read it.
    is_lines = False
    #: `encoding` applies to it.
    is_text = False
    #: Its `read` takes any piece of a file, and needs all of the file for that.
    has_row_groups = False
    #: What each `compression` is called inside its files. If None, the whole part is compressed.
    inner_codecs: Mapping[str | None, str] | None = None
    #: The argument that fixes the columns of its output.
    columns_argument = "schema"
    #: It needs the first, and makes use of the others.
    libraries: tuple[Library, ...] = ()

    @property
    def suffix(self) -> str | None:
        """The ending of its parts' names, from its row. It is None if it cannot be written."""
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

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece) -> Cutter | None:
        """For a file that is not compressed. None if it must stay whole."""
        return None

    def can_be_piped(self, reading: Reading) -> bool:
        """Whether Hadoop may cut a file into lines, and divide those among mappers."""
        return False

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
        """An error from a batch is about one record. Any other is about the file."""
        raise NotImplementedError

    def writer(self, write: Write, writing: Writing) -> PartWriter:
        raise NotImplementedError

    def empty_part(self) -> bytes:
        """What stands for an output with no records."""
        return b""

    def as_written(self) -> RecordFormat:
        """The format that reads what this one has written."""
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


def refuse_missing(wanted: Iterable[str], columns: Sequence[str]) -> None:
    for name in wanted:
        if name not in columns:
            raise RecordError(f"there is no column {name!r}. {list_columns(columns)}")


def list_columns(columns: Sequence[str]) -> str:
    return f"The file's columns are {brief(list(columns), 1000)}."
