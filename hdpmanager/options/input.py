"""An input path with settings of its own."""

from __future__ import annotations

import os
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.records.formats import FormatLike, checked_format
from hdpmanager.records.values import brief


class Input:
    """Gives one of a job's `input_paths` a format, a mapper or an encoding of its own.

    An argument that is left out takes the job's value.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        serializer: FormatLike | None = None,
        mapper: Any = None,
        encoding: str | None = None,
        encoding_errors: str | None = None,
    ) -> None:
        if not isinstance(path, (str, os.PathLike)):
            raise InvalidJobError(f"an Input takes one path, not {brief(path)}")
        self.path = os.fspath(path)
        self.serializer = None if serializer is None else checked_format(serializer)
        self.mapper = mapper
        self.encoding = encoding
        self.encoding_errors = encoding_errors

    def __repr__(self) -> str:
        return f"Input({self.path!r})"
