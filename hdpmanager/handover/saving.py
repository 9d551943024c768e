"""An output as one local file."""

from __future__ import annotations

import codecs
import copy
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import simplejson

from hdpmanager.errors import InvalidJobError, RecordError, os_errors
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.paths import PathLike, Paths
from hdpmanager.fs.targets import Target
from hdpmanager.handover.rows import as_rows
from hdpmanager.options import checks
from hdpmanager.records.codecs import codec_of, compressing
from hdpmanager.records.format_table import SAVED_AS
from hdpmanager.records.formats import make_format
from hdpmanager.records.formats.arrow.base import ArrowFormat
from hdpmanager.records.formats.base import RecordFormat, Writing
from hdpmanager.records.formats.csv import Csv
from hdpmanager.records.formats.rows import Flattener, items_of
from hdpmanager.records.lines import MB, Write
from hdpmanager.records.values import brief, from_numpy
from hdpmanager.warning import warn

_NUMBERS = (int, float, Decimal)
_is_formula = re.compile(r"[\t\r]|\s*[-+=@]").match
_is_number = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?").fullmatch


def format_for(path: PathLike, chosen: Any = None, encoding: str = "utf-8") -> RecordFormat:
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
    try:
        "".encode(encoding)
    except (LookupError, TypeError):
        raise InvalidJobError(f"cannot save {path}: {encoding!r} is no encoding of text") from None
    if not form.is_text and codecs.lookup(encoding).name != "utf-8":
        raise InvalidJobError(f"cannot save {path} in {encoding}, since its format is not text")
    return form


def save(
    records: Iterable[Any],
    written: Any,
    path: str,
    columns: tuple[str, ...] | None,
    escapes_formulas: bool,
    chosen: Any,
    encoding: str,
) -> None:
    """Write records to one file. `written` is the job's output format, `chosen` the file's."""
    form = format_for(path, chosen, encoding)
    if columns is None and chosen is None:
        if columns := getattr(written, "columns", None):
            # A table's older partitions may lack a column that was added later.
            empty = dict.fromkeys(columns)
            records = ({**empty, **each} if isinstance(each, dict) else each for each in records)
        if type(form) is type(written) and form.inner_codecs:  # The job's format may have a schema.
            form = written
    has_only_text = written == "raw" or isinstance(written, Csv)
    rows = as_rows(records, written, columns)
    if chosen is None and form.suffix == "":
        rows = map(_as_line, _in_one_order(rows))
    Saving(path, form, columns, escapes_formulas, has_only_text, encoding).save(rows)


def _in_one_order(rows: Iterable[Any]) -> Iterator[Any]:
    """Turn dicts into their values, in the order of the first, since a line has no names."""
    names: list[Any] = []
    for row in rows:
        if isinstance(row, Mapping):
            names = names or list(row)
            if row.keys() != set(names):
                raise RecordError(
                    f"{brief(row)} does not have the keys {names}, as the first record does. "
                    "Choose some with columns, or save as .jsonl."
                )
            row = [_flat(row[name]) for name in names]
        yield row


def _as_line(row: Any) -> str:
    """Return a record for a .txt file. Each item of a key or of a value is a field."""
    texts = [
        "" if item is None else str(_flat(item))
        for each in items_of(row)
        for item in items_of(each)
    ]
    if len(texts) > 1 and "\t" in "".join(texts):
        raise RecordError(f"a field of {brief(row)} holds a tab. Save as .tsv, which quotes it.")
    return "\t".join(texts)


def _flat(value: Any) -> Any:
    """Return JSON for a value that has several items, and any other value as it is."""
    is_nested = isinstance(value, (dict, list, tuple))
    return simplejson.dumps(value, ensure_ascii=False, default=str) if is_nested else value


def _in_encoding(write: Write, encoding: str) -> Write:
    """Return a function that takes whole lines of UTF-8, and writes them in another encoding."""
    if codecs.lookup(encoding).name == "utf-8":
        return write
    encoder = codecs.getincrementalencoder(encoding)("surrogateescape")

    def convert(block: bytes) -> None:
        try:
            write(encoder.encode(block.decode("utf-8", "surrogateescape")))
        except UnicodeEncodeError as error:
            raise RecordError(
                f"{encoding} has no {error.object[error.start]!r}. For a spreadsheet, save with "
                'encoding="utf-8-sig", which has every letter.'
            ) from None

    return convert


class Saving(NamedTuple):
    path: str
    form: RecordFormat
    columns: tuple[str, ...] | None
    escapes_formulas: bool
    #: The output holds its numbers as text, as raw and CSV do.
    has_only_text: bool
    encoding: str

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
            write = _in_encoding(stream.write, self.encoding)
            writer = form.writer(write, Writing(buffer_bytes=64 * MB))
            writer.consume(rows)
            writer.close()
            if not first:
                write(form.empty_part())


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
            return _flat(value)
        if not self._saving.escapes_formulas or type(from_numpy(value)) in _NUMBERS:
            return value
        text = value if isinstance(value, str) else str(value)
        may_be_number = self._saving.has_only_text or not isinstance(value, str)
        if not _is_formula(text) or (may_be_number and _is_number(text)):
            return value
        self.count += 1
        return "'" + text
