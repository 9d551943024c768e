"""What the readers of an input's files must know beyond its format."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import FolderColumns, Reading
from hdpmanager.records.partitions import escaped, values_in


class InputTable(NamedTuple):
    """Holds what the driver has found out about an input's files, for reading each of them."""

    #: These are the types of the partition columns. With None, the folders add no columns.
    types: Mapping[str, str] | None = None
    #: If true, a folder whose column is not in `types` adds it as text.
    adds_others: bool = False
    #: A table's log gives the partition values of each file, whatever its folders are called.
    logged: Mapping[str, dict[str, Any]] = {}
    may_lack: frozenset[str] = frozenset()
    schema: bytes | None = None

    def reading(self, reading: Reading, path: str | None) -> Reading:
        """Return the options for reading the file at `path`."""
        columns = self.folder_columns(path or "")
        return reading._replace(folder=columns, may_lack=self.may_lack, schema=self.schema)

    def folder_columns(self, path: str) -> FolderColumns | None:
        if path in self.logged:
            return FolderColumns(self.logged[path], {})
        if self.types is None:
            return None
        values = values_in(path.rpartition("/")[0], self.types)
        for column in self.types:
            if column not in values:
                raise RecordError(
                    f"{path} lies in no folder {escaped(column)}=..., so it has no value for that "
                    f"partition column. Its folders give {list(values)}."
                )
        declared = {column: value for column, value in values.items() if column in self.types}
        return FolderColumns(declared, values if self.adds_others else {}, self.types)
