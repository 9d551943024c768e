"""What the user has said of a CSV file, and the `csv` module set up for it."""

from __future__ import annotations

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from threading import RLock
from typing import Any, NamedTuple

#: These separators are detected when the user names none.
SEPARATORS = ",;\t|"
_limit_lock = RLock()


is_number = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*").fullmatch


class Table(NamedTuple):
    """Holds the arguments of a `Csv`."""

    delimiter: str | None
    header: bool
    columns: tuple[str, ...] | None
    skip_rows: int
    dialect: dict[str, Any]
    multiline: bool
    ragged: bool = False
    types: Mapping[str, str] = {}
    null: str | None = None

    @property
    def quote(self) -> str:
        """The quote character, or an empty string if nothing is quoted."""
        return "" if self.dialect["quoting"] == csv.QUOTE_NONE else self.dialect["quotechar"]

    @property
    def keeps_empty_rows(self) -> bool:
        """Whether a row of empty fields is a record, as in Hive's text, which cannot quote one."""
        return self.null is not None and not self.quote and not self.header

    def reader(self, lines: Iterable[str], delimiter: str, strict: bool = True) -> Any:
        # The other quoting modes would turn values into numbers or None.
        quoting = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        dialect = {**self.dialect, "quoting": quoting}
        return csv.reader(lines, delimiter=delimiter, strict=strict, **dialect)


@contextmanager
def fields_of_any_size() -> Iterator[None]:
    """Lift the `csv` module's process-wide limit on a field's size. `max_line_mb` replaces it."""
    with _limit_lock:
        limit = csv.field_size_limit(sys.maxsize)
        try:
            yield
        finally:
            csv.field_size_limit(limit)
