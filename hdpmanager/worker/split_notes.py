"""The note that a task leaves for each split that it finishes under ``resume="files"``.

A note is one line of JSON. A split's parts count only once its note is there.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from hdpmanager.worker.outcome import Tally


class SplitNote(NamedTuple):
    path: str
    start: int
    end: int
    #: This holds the size of each part, by its path below the output.
    parts: dict[str, int]
    tally: Tally

    def as_line(self) -> bytes:
        # The line break comes first, so that a line that a kill has cut cannot spoil this one.
        return b"\n" + json.dumps({**self._asdict(), "tally": self.tally.as_json()}).encode()


def read_notes(data: bytes) -> Iterator[SplitNote]:
    """Yield the notes that are whole."""
    for line in data.splitlines():
        with suppress(ValueError, LookupError, TypeError):
            fields = json.loads(line)
            yield SplitNote(**{**fields, "tally": Tally.from_json(fields["tally"])})
