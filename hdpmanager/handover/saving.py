"""An output as one local file."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import simplejson

from hdpmanager.errors import InvalidJobError, os_errors
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.paths import PathLike, Paths
from hdpmanager.fs.targets import Target
from hdpmanager.handover.rows import Flattener, as_rows
from hdpmanager.options import checks
from hdpmanager.records.codecs import codec_of, compressing
from hdpmanager.records.format_table import SAVED_AS
from hdpmanager.records.formats import make_format
from hdpmanager.records.formats.arrow.base import ArrowFormat
from hdpmanager.records.formats.base import RecordFormat, Writing
from hdpmanager.records.formats.csv import Csv
from hdpmanager.records.lines import MB
from hdpmanager.records.values import from_numpy
from hdpmanager.warning import warn

_NUMBERS = (int, float, Decimal)
_is_formula = re.compile(r"[\t\r]|\s*[-+=@]").match
_is_number = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?").fullmatch


def format_for(path: PathLike, chosen: Any = None) -> RecordFormat:
    name = os.path.basename(path).lower()
    if codec := codec_of(name):
        if not codec.writer:
            raise InvalidJobError(
                f"cannot save {path}: {codec.name} is only read. Use .gz, .bz2, .xz or .zst."
            )
        name = name.removesuffix(codec.suffix)
    chosen = chosen or SAVED_AS.get(os.path.splitext(name)[1])
    if not chosen:
        raise InvalidJobError(f"cannot save {path}: its name must end in {', '.join(SAVED_AS)}")
    form = make_format(checks.serializers("serializer", {"output": chosen})["output"])
    if isinstance(form, Csv) and not form.delimiter and name.endswith(".tsv"):
        form = copy.copy(form)
        form.delimiter = "\t"
    if codec and form.inner_codecs:
        raise InvalidJobError(
            f"cannot save {path}: the format is compressed inside. Leave out {codec.suffix}."
        )
    return form


def save(
    records: Iterable[Any],
    written: Any,
    path: str,
    columns: tuple[str, ...] | None,
    escapes_formulas: bool,
    chosen: Any,
) -> None:
    """Write records to one file. `written` is the job's output format, `chosen` the file's."""
    form = format_for(path, chosen)
    if columns is None and chosen is None:
        columns = getattr(written, "columns", None)
        if type(form) is type(written) and form.inner_codecs:  # The job's format may have a schema.
            form = written
    has_only_text = written == "raw" or isinstance(written, Csv)
    saving = Saving(path, form, columns, escapes_formulas, has_only_text)
    saving.save(as_rows(records, written, columns))


class Saving(NamedTuple):
    path: str
    form: RecordFormat
    columns: tuple[str, ...] | None
    escapes_formulas: bool
    #: The output holds its numbers as text, as raw and CSV do.
    has_only_text: bool

    def save(self, rows: Iterator[Any]) -> None:
        guard = _FormulaGuard(self)
        target = Target(DiskStore(), Paths(), os.path.realpath(self.path), None, overwrite=True)
        with os_errors(f"write {self.path}"):
            target.fill(partial(self._write, rows, guard, target))
        if guard.count:
            warn(
                f"{self.path}: {guard.count} texts got a leading ', so that a spreadsheet does not "
                "take them for formulas. To keep them as they are, set escape_formulas=False."
            )

    def _write(
        self, rows: Iterator[Any], guard: _FormulaGuard, target: Target, staging: str
    ) -> None:
        first = list(islice(rows, 1))
        rows, form = chain(first, rows), self.form
        if isinstance(form, Csv):
            rows = map(guard.cells, rows)
            form = copy.copy(form)
            columns = form.columns or self.columns
            form.columns = columns and tuple(map(guard.header, columns))
            # Records with no names get no header.
            form.header = form.header and bool(
                form.columns or (first and isinstance(first[0], Mapping))
            )
        elif form.is_lines:  # A saved line is one value, in any serializer.
            rows = (list(row) if isinstance(row, tuple) else row for row in rows)
        elif isinstance(form, ArrowFormat) and self.columns and not form.columns:
            form = type(form)(self.columns)
        with open(staging, "wb") as file, compressing(self.path, file) as stream:
            # Access is set before writing, so others cannot read a private file's new content.
            target.keep_access()
            writer = form.writer(stream.write, Writing(buffer_bytes=64 * MB))
            writer.consume(rows)
            writer.close()
            if not first:
                stream.write(form.empty_part())


class _FormulaGuard:
    def __init__(self, saving: Saving) -> None:
        self._saving = saving
        self._headers: dict[Any, Any] = {}
        self._flattener = Flattener()
        self.count = 0

    def cells(self, row: Any) -> Any:
        if isinstance(row, Mapping):
            return {self.header(name): self._cell(value) for name, value in row.items()}
        return tuple(map(self._cell, self._flattener.fields(row)))

    def header(self, name: Any) -> Any:
        if name not in self._headers:
            self._headers[name] = self._cell(name)
        return self._headers[name]

    def _cell(self, value: Any) -> Any:
        if isinstance(value, (dict, list, tuple)):
            return simplejson.dumps(value, ensure_ascii=False, default=str)
        if not self._saving.escapes_formulas or type(from_numpy(value)) in _NUMBERS:
            return value
        text = value if isinstance(value, str) else str(value)
        may_be_number = self._saving.has_only_text or not isinstance(value, str)
        if not _is_formula(text) or (may_be_number and _is_number(text)):
            return value
        self.count += 1
        return "'" + text
