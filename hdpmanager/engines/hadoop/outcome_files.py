"""The outcomes that tasks on YARN leave as files, which need no web port and no history server."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from hdpmanager.errors import HdpError
from hdpmanager.fs.paths import base_name, child
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape
from hdpmanager.worker.hosts.streaming.stderr_lines import OUTCOME_FILE, find_outcomes
from hdpmanager.worker.outcome import Outcome


class OutcomeFiles:
    def __init__(self, store: Store, staging: str) -> None:
        self._store = store
        self._staging = staging
        #: Failed attempts write here. The name extends the staging folder's, so that a later run
        #: clears both away.
        self.failures_folder = f"{staging}.reports"

    def take_successes(self, most: int | None) -> Iterator[Outcome]:
        """Read at most `most` of the outcome files committed with the parts, and remove all."""
        pattern = child(escape(self._staging), f"{OUTCOME_FILE}*")
        files = sorted(self._store.glob([pattern]), key=lambda file: file.path)
        text = self._text(files[:most])
        self._store.remove([file.path for file in files])
        return find_outcomes(text)

    def last_failure(self, task_id: str | None, least_attempt: int) -> str:
        """Return the text that a task's last attempt left. With no `task_id`, any task counts."""
        prefix = f"attempt{task_id.removeprefix('task')}_" if task_id else "attempt_"
        by_attempt = {
            int(file.path.rpartition("_")[2]): file
            for file in self._store.walk([escape(self.failures_folder)])
            if base_name(file.path).startswith(prefix) and file.size
        }
        late = [file for number, file in sorted(by_attempt.items()) if number >= least_attempt]
        return self._text(late[-1:])

    def remove_failures(self) -> None:
        with suppress(HdpError):  # The next run removes what is left.
            self._store.remove([self.failures_folder])

    def _text(self, files: Sequence[File]) -> str:
        with closing(self._store.read(files)) as streams:
            return "\n".join(stream.read().decode("utf-8", "replace") for stream in streams)
