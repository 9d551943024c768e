"""An input path with settings of its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.records.formats import FormatLike, checked_format
from hdpmanager.records.values import brief


class Input:
    """Gives one of a job's `input_paths` a format, a mapper or an encoding of its own.

    An argument that is left out takes the job's value.

    :param partitions: Add the columns of folders such as ``day=2024-05-01`` to each dict record.
        A dict gives their types, as in ``{"day": date}``. Other columns are text.
    :param where: A function of the dict of a folder's partition values. The job reads only the
        folders for which it is true.
    """

    #: This maps each partition column to the name of its type.
    partitions: dict[str, str] | None = None
    where: Callable[[dict[str, Any]], object] | None = None

    def __init__(
        self,
        path: str | os.PathLike[str],
        serializer: FormatLike | None = None,
        mapper: Any = None,
        encoding: str | None = None,
        encoding_errors: str | None = None,
        *,
        partitions: bool | Mapping[str, type] | None = None,
        where: Callable[[dict[str, Any]], object] | None = None,
    ) -> None:
        if not isinstance(path, (str, os.PathLike)):
            raise InvalidJobError(f"an Input takes one path, not {brief(path)}")
        self.path = os.fspath(path)
        self.serializer = None if serializer is None else checked_format(serializer)
        self.mapper = mapper
        self.encoding = encoding
        self.encoding_errors = encoding_errors
        if not (where is None or callable(where)):
            raise InvalidJobError(
                f'where must be a function, as in lambda p: p["day"] == day, not {brief(where)}'
            )
        self.where = where
        if partitions is not None and partitions is not False:
            from hdpmanager.records.text_values import checked_types

            self.partitions = checked_types("partitions", {} if partitions is True else partitions)

    def __repr__(self) -> str:
        return f"Input({self.path!r})"
