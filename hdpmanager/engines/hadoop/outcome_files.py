"""The outcomes that tasks on YARN leave as files, which need no web port and no history server."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from hdpmanager.fs.paths import base_name, child
from hdpmanager.fs.store import Store
from hdpmanager.globs import escape
from hdpmanager.worker.hosts.streaming.stderr_lines import OUTCOMES_FOLDER, find_outcomes
from hdpmanager.worker.outcome import Outcome


class OutcomeFiles:
    def __init__(self, store: Store, staging: str) -> None:
        self._store = store
        self.successes_folder = child(staging, OUTCOMES_FOLDER)
        #: Failed attempts write here. The name extends the staging folder's, so that a later run
        #: clears both away.
        self.failures_folder = f"{staging}.reports"

    def successes(self, most: int | None) -> Iterator[Outcome]:
        """Read at most `most` of the outcome files that were committed with the parts."""
        with closing(self._store.lines_of(child(escape(self.successes_folder), "*"))) as lines:
            for line in islice(lines, most):
                yield from find_outcomes(line.decode("utf-8", "replace"))

    def last_failure(self, task_id: str | None, least_attempt: int) -> str:
        """Return the text that a task's last attempt left. With no `task_id`, any task counts."""
        prefix = f"attempt{task_id.removeprefix('task')}_" if task_id else "attempt_"
        by_attempt = {
            int(file.path.rpartition("_")[2]): file
            for file in self._store.walk([escape(self.failures_folder)])
            if base_name(file.path).startswith(prefix) and file.size
        }
        late = [file for number, file in sorted(by_attempt.items()) if number >= least_attempt]
        return self._store.read_bytes(late[-1]).decode("utf-8", "replace") if late else ""
