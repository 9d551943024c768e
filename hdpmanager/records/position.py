"""Where a reader is, so that an error can name the place."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from hdpmanager.errors import RecordError
from hdpmanager.records.encodings import is_wide

T = TypeVar("T")


class Position:
    """Tracks a split's current line. It inspects the lines' iterator, so loops keep no count."""

    def __init__(self, path: str | None = None, split_start: int = 0) -> None:
        self.path = path
        self.split_start = split_start
        #: This counts the records that have been read.
        self.records = 0
        #: Messages count the file in this unit, such as "line" or "record".
        self.unit = "line"
        #: These are the column names, if the file states them.
        self.columns: Sequence[str] = ()
        #: These name the types of columns, where the format declares them as Python's.
        self.types: Mapping[str, str] = {}
        #: If the current record begins a mapper's batch, this is the position of the batch's last.
        self.last: Position | None = None
        self.encoding = "utf-8"
        #: The current lines begin at these offsets in the file, if the offsets are known.
        self.offsets: Sequence[Any] = ()
        self._passed = 0
        self._as_read: tuple[int | None, str] | None = None
        self._numbers: Sequence[int] | None = None
        self._lines: Sequence[Any] = ()
        self._rest: Iterator[Any] = iter(())

    def enter(self, lines: Sequence[T], numbers: Sequence[int] | None = None) -> Iterator[T]:
        """Return a tracked iterator over the lines. `numbers` overrides their line numbers."""
        self._lines, self._rest, self._numbers = lines, iter(lines), numbers
        return self._rest

    def leave(self, unseen: int = 0) -> None:
        self._passed += len(self._lines) + unseen
        self.enter(())

    def count_anew(self, unit: str) -> None:
        self.unit, self._passed, self._as_read = unit, 0, None

    def current(self) -> tuple[int | None, Any]:
        """Return the current line's number within the split, and the line."""
        lines = self._lines
        taken = len(lines) - operator.length_hint(self._rest)
        if taken <= 0:
            return None, None
        return self._numbers[taken - 1] if self._numbers else self._passed + taken, lines[taken - 1]

    @property
    def offset(self) -> Any:
        return self.offsets[-1 - operator.length_hint(self._rest)] if self.offsets else None

    @property
    def lines(self) -> Sequence[Any]:
        """The lines or records that the current batch is made from."""
        return self._lines

    @property
    def untaken(self) -> int:
        """How many of the current lines are still to come."""
        return operator.length_hint(self._rest)

    def frozen(self, untaken: int = 0) -> Position:
        """Return a copy that stays where it is, with so many of the current lines still to come."""
        copy = Position()
        vars(copy).update(vars(self), _rest=iter(range(untaken)))
        return copy

    def of_row(self, index: int, line: Any, offset: int | None = None) -> Position:
        """Return the position of a line that comes `index` lines after those that were left."""
        copy = self.frozen()
        copy.offsets = () if offset is None else [offset]
        copy.point_at(self._passed + index + 1, line)
        return copy

    def keep_as_read(self) -> None:
        """Remember the current record's text, before user code gets the record and changes it."""
        if isinstance(self.current()[1], (dict, list)):
            self._as_read = self.current()[0], self.whole_record()

    def whole_record(self) -> str:
        """Return the current line as text without its end, or as JSON if the record is no text."""
        number, record = self.current()
        if self._as_read and self._as_read[0] == number:
            return self._as_read[1]
        if isinstance(record, bytes):
            record = record.decode(
                self.encoding, "replace" if is_wide(self.encoding) else "surrogateescape"
            )
        if isinstance(record, str):
            return record.removesuffix("\n").removesuffix("\r") if self.unit == "line" else record
        import json

        try:
            return json.dumps(record, ensure_ascii=False, default=str)
        except (TypeError, ValueError):
            return repr(record)

    def point_at(self, number: int, line: Any) -> None:
        next(self.enter([line], [number]))

    def one_by_one(self, records: Iterable[T]) -> Iterator[Iterator[T]]:
        """Yield a batch for each record, for a reader that cannot go on after an error."""
        self.unit = "record"
        for record in self.watching(records):
            self.records += 1
            yield self.enter([record])
            self.leave()

    def watching(self, blocks: Iterable[T]) -> Iterator[T]:
        """Yield the blocks. If reading one fails, point at the next line for the error message."""
        try:
            yield from blocks
        except RecordError:
            next(self.enter([None]))
            raise
