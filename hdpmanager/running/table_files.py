"""What lies in a table's folder, and whether a run may replace partitions of it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime

from hdpmanager import globs
from hdpmanager.errors import HdpError, OutputExistsError, RecordError
from hdpmanager.fs.listing import read_listing
from hdpmanager.fs.markers import find_beside_or_above, refuse_marked
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.fs.stored_columns import stored_columns
from hdpmanager.records.codecs import codec_of, decompressed
from hdpmanager.records.format_table import FORMATS, SAVED_AS
from hdpmanager.records.formats import read_records
from hdpmanager.records.formats.base import Reading, RecordFormat
from hdpmanager.records.formats.tables import TableFormat
from hdpmanager.records.partitions import split_name
from hdpmanager.records.parts import PARTITION_RECORD
from hdpmanager.records.signatures import HEAD_BYTES, refuse_binary
from hdpmanager.records.splits import Split
from hdpmanager.running.input_checks import head_of

#: These folders hold a log that would have to be changed along with the files.
_LOGS = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "_spark_metadata": "the sink of a Spark stream",
}
#: Spark, Hive and DuckDB name their data files like this.
_USUAL_NAME = re.compile(r"part-.*|\d+_\d+(_copy_\d+)?|data_\d+\..*")
_MARKER = re.compile(
    rf"_SUCCESS|_(started|committed)_\d+|\..*\.crc|\.DS_Store|.*_\$folder\$|{PARTITION_RECORD}"
)
#: If none of so many of the newest files is in the job's format, the table is not in it either.
_MOST_TRIED = 20


class TableFiles:
    """Holds one listing of a table."""

    def __init__(self, store: Store, path: str, columns: Sequence[str], form: RecordFormat) -> None:
        self._store, self.path, self._columns, self._form = store, path, columns, form
        self.folder = store.stat(path)
        is_there = self.folder and self.folder.is_dir
        self.entries = store.walk([globs.escape(path)]) if is_there else []
        #: This holds the entries of each folder, by the folder's path below the table.
        self.by_folder: dict[str, list[File]] = {}
        for entry in self.entries:
            self.by_folder.setdefault(self.name_of(parent(entry.path)), []).append(entry)
        folders = (self.name_of(entry.path) for entry in self.entries if entry.is_dir)
        #: These are the folders of all partitions. `partitions` has only those that are not empty.
        self.leaf_folders = [name for name in folders if self._depth(name) == len(columns)]
        self.partitions = [name for name in self.leaf_folders if name in self.by_folder]
        #: This is the file that `stored_columns` has taken the table's format from.
        self.model: File | None = None

    def name_of(self, path: str) -> str:
        return path.removeprefix(self.path).removeprefix("/")

    def _depth(self, name: str) -> int | None:
        """Return how many partition columns a folder gives, or None if it is not of the table."""
        given = [(split_name(each) or [None])[0] for each in name.split("/") if each]
        return len(given) if given == list(self._columns[: len(given)]) else None

    def check(self) -> None:
        """Raise unless the folder is a table with the job's partition columns, or is not there."""
        if self.folder and not self.folder.is_dir:
            raise OutputExistsError(f"the output {self.path} exists, and is a file")
        # The folder may be new, and still lie inside a table that has a log.
        itself = self.folder or File("d", 0, "", "", 0, datetime.min, self.path)
        for log in find_beside_or_above(self._store, [itself, *self.entries], _LOGS):
            raise self._no_table(f"{parent(log.path)} is {_LOGS[base_name(log.path)]}")
        refuse_marked(self._store, self.path)
        named = {each.partition("/")[0] for each in read_listing(self._store, self.path)}
        for file in self.entries:
            names = self.name_of(file.path).split("/")
            if file.is_dir or any(map(globs.is_hidden, names)):
                continue
            is_named = names[0] in named and "=" not in names[0]
            count = len(self._columns)
            if not is_named and self._depth("/".join(names[:-1][:count])) != count:
                raise self._no_table(f"it holds {'/'.join(names)}")

    def _no_table(self, why: str) -> OutputExistsError:
        return OutputExistsError(
            f"the output {self.path} is no plain table that is partitioned by "
            f"{list(self._columns)}, as {why}. Nothing in it is replaced."
        )

    def check_replaceable(self, partition: str) -> None:
        path = child(self.path, partition)
        if (real := self._store.resolve_links(path)) != path:
            raise OutputExistsError(
                f"the partition {path} is a link to {real}, whose files may belong elsewhere too. "
                "Nothing is replaced."
            )
        for file in self.by_folder.get(partition, ()):
            is_marker = _MARKER.fullmatch(base_name(file.path)) and not file.is_dir
            # Another run may have removed the file since the listing. That is not reported here,
            # since the commit finds it and gives a more fitting error.
            if not (is_marker or self._is_data(file)) and self._store.stat(file.path):
                raise OutputExistsError(
                    f"the partition {partition} of {self.path} holds {base_name(file.path)}, "
                    "which is no data file in the job's format. Move it away. Nothing is replaced."
                )

    def _is_data(self, file: File) -> bool:
        name = base_name(file.path)
        if file.is_dir or globs.is_hidden(name):
            return False
        if codec := codec_of(name):
            name = name[: -len(codec.suffix)]
        own, by_suffix = (
            SAVED_AS.get(self._form.suffix or ""),
            SAVED_AS.get(os.path.splitext(name)[1]),
        )
        has_data_name = by_suffix == own if by_suffix else bool(_USUAL_NAME.fullmatch(name))
        # If reading the file's first bytes would start a JVM, a data file's name is proof enough.
        if not file.size or (has_data_name and not self._store.can_seek(file.path)):
            return has_data_name
        head = head_of(file, self._store, HEAD_BYTES)
        if signature := own and FORMATS[own].signature:
            return bool(re.match(signature, head, re.DOTALL))
        try:
            refuse_binary(head)
        except RecordError:
            return False
        return has_data_name

    def stored_columns(self) -> str | None:
        """Describe the columns of the newest data file. Raise if the table is in another format."""
        files = [file for name in self.partitions for file in self.by_folder[name] if file.size]
        files = [file for file in files if not globs.is_hidden(base_name(file.path))]
        files.sort(key=lambda file: (file.modified, file.path), reverse=True)
        problem = f"{self.name_of(files[0].path)} is not in the job's format" if files else None
        for file in filter(self._is_data, files[:_MOST_TRIED]):
            try:
                columns = self._columns_of(file)
            except HdpError as error:
                problem = f"{self.name_of(file.path)} is not in the job's format ({error})"
                continue
            if columns != "":
                self.model = file
                return columns
            problem = None
        if problem:
            raise self._no_table(problem)
        return None

    def _columns_of(self, file: File) -> str | None:
        """Return None if the format states no columns, and "" for a file with nothing in it."""
        form, reading = self._form, Reading(encoding_errors="surrogateescape", is_trusted=True)
        if isinstance(form, TableFormat) and (
            columns := stored_columns(self._store, file, form, reading)
        ):
            names = list(form.column_types(columns))
            if form.is_text and len(names) == 1 and re.search("[,;\t|\x01]", names[0]):
                raise RecordError("it has another separator, which Csv(delimiter=...) must name")
            return columns if names else ""
        # Text has no signature, so its first record must show that it is in the format.
        with closing(self._store.read([file])) as streams:
            split = Split(decompressed(file.path, next(streams)), "its start")
            for record in read_records(form, split, reading):
                if not isinstance(record, dict):
                    raise RecordError("its records have no columns")
                return None
        return ""
