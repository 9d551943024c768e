"""The checks for a run that replaces partitions of a table that it also reads."""

from __future__ import annotations

from collections.abc import Collection

from hdpmanager.engines.base import FoundInputs
from hdpmanager.errors import InvalidJobError, OutputExistsError
from hdpmanager.fs.markers import behind_links
from hdpmanager.fs.paths import base_name, parent
from hdpmanager.fs.store import Store
from hdpmanager.globs import is_hidden, is_within
from hdpmanager.records.values import brief
from hdpmanager.running.table_files import TableFiles
from hdpmanager.warning import warn
from hdpmanager.worker.spec import Spec


class OwnInput:
    """Knows which of the table's files the mappers read."""

    def __init__(
        self,
        spec: Spec,
        inputs: FoundInputs,
        table: TableFiles,
        columns: Collection[str],
        store: Store,
    ) -> None:
        """Raise if a job with no mapper reads only some `columns`, as it would lose the rest."""
        self._table = table
        self._read: set[str] = set()
        for found in inputs.main:
            paths = {file.path for file in behind_links(store, found.files)}
            own = {table.name_of(path) for path in paths if is_within(path, table.path)}
            self._read |= own
            source = spec.inputs[found.index]
            named = getattr(source.bare_format, "named_columns", None)
            if own and named and not source.mapper and (lost := sorted({*columns} - {*named})):
                raise InvalidJobError(
                    f"the job would replace partitions of its own input without their columns "
                    f"{lost}, which it does not read. Leave out the input's columns."
                )

    def check(self, replaced: Collection[str]) -> None:
        """Raise if a replaced partition was read only in part, since its other rows would be lost.

        Warn of a partition that was read but got no records, since it keeps its old rows.
        """
        read = {parent(name) for name in self._read}
        for partition in sorted(read.intersection(replaced)):
            for file in self._table.by_folder.get(partition, ()):
                is_data = file.size and not is_hidden(base_name(file.path))
                if is_data and self._table.name_of(file.path) not in self._read:
                    raise OutputExistsError(
                        f"the job has read only some files of {partition}, so replacing it would "
                        f"lose {file.path}. Nothing is replaced. Read whole partitions."
                    )
        if kept := sorted(read.intersection(self._table.partitions).difference(replaced)):
            warn(
                f"the job wrote no record to {brief(kept, 1000)}, so those keep all the rows that "
                "it read from them. To drop such a partition, remove it with manager.fs.rm."
            )
