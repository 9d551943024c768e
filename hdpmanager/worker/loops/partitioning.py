"""`partition_by`: some columns leave each record, and name its folder."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.formats.rows import RowMaker
from hdpmanager.records.formats.tables import Row, TableFormat
from hdpmanager.records.partitions import INEXACT_INT, common_type, folder_name, type_name
from hdpmanager.records.sinks import Sink
from hdpmanager.records.values import LARGEST_EXACT_FLOAT, brief
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.part_series import PartSeries
from hdpmanager.worker.named_outputs import NamedOutputs

_REMEMBERED_FOLDERS = 20_000


class PartitionSink(Sink):
    """Keeps the records by folder until the task ends, and then writes one folder at a time."""

    def __init__(self, context: Context, form: RecordFormat) -> None:
        self._context = context
        self._columns = context.spec.options.partition_by
        self._is_table = isinstance(form, TableFormat)
        self._rows = RowMaker(None, "a named tuple does")
        if isinstance(form, TableFormat):
            how_to_name = f"{type(form).__name__}({form.columns_argument}=...)"
            self._rows = RowMaker(form.named_columns, how_to_name)
        self.takes_tables = form.takes_tables
        self._taken = set(self._columns)
        if isinstance(form, TableFormat) and (of_table := context.host.shared.table_columns):
            # Some tools keep the partition columns in the files too, and then ours must.
            self._taken.difference_update(form.column_types(of_table))
        stored = form.without(self._columns)
        self._waiting = NamedOutputs(stored, context.spec, context.host.scratch)
        self._parts = PartSeries(context, stored)
        self._folders: dict[tuple[Any, ...], str] = {}
        self._has_warned = False

    def add_table(self, table: Any) -> None:
        from hdpmanager.records.formats.arrow.columns import rows_of
        from hdpmanager.records.formats.arrow.grouping import grouped

        others = [name for name in table.column_names if name not in self._taken]
        if not (others and (groups := grouped(table, self._columns, others))):
            self.consume(rows_of(table))  # The rows' own errors say what is wrong.
            return
        for key, rows in groups:
            self._waiting.add(self._take_folder(key), rows)
        self._context.tally.output_records += table.num_rows

    def consume(self, records: Iterable[Any]) -> None:
        tally = self._context.tally
        for record in records:
            row = self._rows.row(record)
            folder = self._take_folder(row)
            if self._is_table and not row:
                raise RecordError(f"a table needs a column beside {list(self._columns)}")
            self._waiting.add(folder, row)
            tally.output_records += 1

    def _take_folder(self, row: Row) -> str:
        """Return the folder that the partition columns name, and remove them from the row.

        A column stays in the row if the existing table stores it in its files too.
        """
        try:
            values = [row[column] for column in self._columns]
        except KeyError as error:
            raise RecordError(
                f"the record {brief(row)} has no column {error}, which partition_by names. Give it "
                "one, with None if it has no value."
            ) from None
        for column in self._taken:
            del row[column]
        # Some equal values get different folders: 1, 1.0 and True, and a zone's repeated hour.
        key = (*values, *[(type(value), getattr(value, "fold", 0)) for value in values])
        try:
            return self._folders[key]
        except (KeyError, TypeError):
            folder = self._new_folder(values)
        if len(self._folders) >= _REMEMBERED_FOLDERS:
            self._folders.clear()
        self._folders[key] = folder
        return folder

    def _new_folder(self, values: list[Any]) -> str:
        tally = self._context.tally
        for column, value in zip(self._columns, values):
            if kind := type_name(column, value):
                is_inexact = kind == "int" and abs(int(value)) > LARGEST_EXACT_FLOAT
                tally.note_partition_types(column, [kind, INEXACT_INT] if is_inexact else [kind])
                # If the types conflict, raise now, so that the error can name the record.
                common_type(column, tally.partition_types[column])
        folder = "/".join(map(folder_name, self._columns, values))
        if "=/" in f"{folder}/" and not self._has_warned:
            self._has_warned = True
            self._context.warn(
                "a partition column holds the empty string. Spark refuses a table with a folder "
                "such as city=, so give None in its place if Spark is to read this one."
            )
        return folder

    def close(self) -> None:
        self._context.leave_input()
        for folder, blocks in self._waiting.drain():
            self._parts.fill(folder, blocks)
