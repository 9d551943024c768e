"""What tasks leave on the cluster's file system. It needs no web port and no history server."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress

from hdpmanager.errors import HdpError
from hdpmanager.fs.paths import base_name, child
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape
from hdpmanager.worker.protocol import stderr_lines

_MOST_NOTES = 200


class Reports:
    """Those of failed attempts, each in a file named after its attempt.

    They lie beside the staging folder, whose name they share, so that a killed run's are cleared.
    """

    def __init__(self, store: Store, staging: str) -> None:
        self._store = store
        self.folder = f"{staging}.reports"

    def last(self, task_id: str | None, least_attempt: int = 0) -> str:
        """Return the text of the newest report of that task, or with None of any task."""
        prefix = f"attempt{task_id.removeprefix('task')}_" if task_id else "attempt_"
        by_attempt = {
            int(file.path.rpartition("_")[2]): file
            for file in self._store.walk([escape(self.folder)])
            if base_name(file.path).startswith(prefix) and file.size
        }
        late = [file for number, file in sorted(by_attempt.items()) if number >= least_attempt]
        return _text(self._store, late[-1:])

    def remove(self) -> None:
        with suppress(HdpError):  # the next run does it
            self._store.remove([self.folder])


def take_notes(store: Store, staging: str) -> str:
    """The lines that successful attempts have left beside their parts, which are then removed."""
    pattern = child(escape(staging), f"{stderr_lines.NOTE_PREFIX}*")
    files = sorted(store.glob([pattern]), key=lambda file: file.path)
    text = _text(store, files[:_MOST_NOTES])
    store.remove([file.path for file in files])
    return text


def _text(store: Store, files: Sequence[File]) -> str:
    with closing(store.read(files)) as streams:
        return "\n".join(stream.read().decode("utf-8", "replace") for stream in streams)
