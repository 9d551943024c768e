"""Finding the folder that a new partition belongs in, though a table may spell it otherwise."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from hdpmanager.errors import OutputExistsError, RecordError
from hdpmanager.fs.stored_columns import PartitionTypes
from hdpmanager.records.formats.fidelity import is_kept
from hdpmanager.records.partitions import folder_name, type_name, values_in
from hdpmanager.records.text_values import TYPES, from_text
from hdpmanager.records.values import brief


class PartitionIndex:
    """Knows a table's partitions by their values, so that ``month=01`` is the month 1."""

    def __init__(
        self, partitions: Iterable[str], of_table: PartitionTypes | None, of_run: PartitionTypes
    ) -> None:
        #: The table's types win, where it has any.
        self.types = {name: (of_table or {}).get(name) or kind for name, kind in of_run.items()}
        self._of_run = _known(of_run)
        #: This holds the spellings of each partition, and of each folder above one.
        self._folders: dict[tuple[Any, ...], list[str]] = {}
        #: This groups each column's values by what a tool that guesses types would read them as.
        #: The texts "01" and "1" are in one group, for example.
        self._lookalikes: dict[str, dict[Any, set[Any]]] = {name: {} for name in self.types}
        for partition in sorted(partitions):
            self._add(partition)

    def _add(self, partition: str) -> None:
        try:
            values = values_in(partition, _known(self.types))
        except RecordError as error:
            raise _misfit(f"{error}, as it is in this run") from None
        names = partition.split("/")
        for depth, (column, value) in enumerate(values.items(), 1):
            spellings = self._folders.setdefault(_key([*values.values()][:depth]), [])
            if "/".join(names[:depth]) not in spellings:
                spellings.append("/".join(names[:depth]))
            self._lookalikes[column].setdefault(_as_guessed(value), set()).add(value)

    def folders_for(self, staged: str) -> list[str]:
        """Return the folders that a staged partition replaces. Its files go into the first.

        There are several if the table spells one value in several ways, as in ``n=1`` and ``n=01``.
        """
        values = {
            column: self._cast(column, value)
            for column, value in values_in(staged, self._of_run).items()
        }
        folders = [""]
        for depth, (column, value) in enumerate(values.items(), 1):
            new = f"{folders[0]}/{folder_name(column, value)}".removeprefix("/")
            folders = self._folders.get(_key([*values.values()][:depth])) or [new]
        return folders

    def _cast(self, column: str, value: Any) -> Any:
        kind = self.types[column]
        if kind and type_name(column, value) not in (kind, None):
            with suppress(TypeError, ValueError, ArithmeticError):
                if is_kept(value, cast := TYPES[kind](value), casts=True):
                    return cast
            raise _misfit(
                f"the partition column {column!r} is {kind} in the table, which cannot hold this "
                f"run's {brief(value)}. If that is from a folder's name, read it with "
                f"Input(..., partitions={{{column!r}: {kind}}})"
            )
        self._refuse_lookalike(column, value)
        return value

    def _refuse_lookalike(self, column: str, value: Any) -> None:
        """Raise if other tools would take a new partition for one that is there, and read both."""
        known = self._lookalikes[column]
        if isinstance(value, datetime) and any(
            other and bool(other.tzinfo) != bool(value.tzinfo) for other in known
        ):
            raise _misfit(f"the partition column {column!r} mixes times with and without a zone")
        if (alike := known.get(_as_guessed(value))) and value not in alike:
            raise _misfit(
                f"the table has {column}={min(alike)}, and this run the text {value!r}, which may "
                "mean the same. If so, spell it as the table does, or give it as a number or a "
                "time. If not, make the new partition's folder first"
            )


def _as_guessed(value: Any) -> Any:
    for kind in ("Decimal", "datetime") if isinstance(value, str) and value.strip() else ():
        with suppress(ValueError):
            guess = from_text(value, kind)
            return guess if kind == "datetime" or guess.is_finite() else value
    return value


def _known(types: PartitionTypes) -> Mapping[str, str]:
    return {name: kind for name, kind in types.items() if kind}


def _key(values: list[Any]) -> tuple[Any, ...]:
    return tuple(value if value == value else "NaN" for value in values)


def _misfit(problem: str) -> OutputExistsError:
    return OutputExistsError(f"{problem}. Nothing is replaced.")
