"""What a run shows and notes while it goes on: its log, progress, prints and times."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hdpmanager.running.progress import Progress, is_interactive, make_progress
from hdpmanager.warning import log_warning

_LINES_SHOWN = 10

logger = logging.getLogger("hdpmanager")


class RunMonitor:
    def __init__(
        self,
        name: str,
        cancelled: threading.Event,
        log: Callable[[str], None],
        wants_progress: bool | None,
    ) -> None:
        self.cancelled = cancelled
        self.job_id = ""
        #: This holds the wall time of each phase that has ended.
        self.seconds: dict[str, float] = {}
        self.warnings: list[str] = []
        self._name = name
        self._log = log
        self._wants_progress = wants_progress
        self._progress = Progress()
        self._tracking_url: str | None = None
        self._phase: tuple[str, float] | None = None
        self._is_sampling = False
        self._printed_lines = 0
        self._shows_prints = is_interactive() and not logger.isEnabledFor(logging.DEBUG)

    def log(self, line: str) -> None:
        logger.debug("%s: %s", self._name, line)
        self._log(line)

    def announce(self, text: str) -> None:
        logger.info("%s: %s", self._name, text)
        self._log(f"{self._name}: {text}")

    def warn(self, text: str, is_news: bool = True) -> None:
        """Add a warning to the job's log and result. If `is_news`, send it to the logger too."""
        if text not in self.warnings:
            self.warnings.append(text)
            self._log(f"{self._name}: {text}")
            if is_news:
                log_warning(f"{self._name}: {text}")

    def printed(self, line: str) -> None:
        if self._shows_prints and not self._is_sampling:
            self._printed_lines += 1
            if self._printed_lines <= _LINES_SHOWN:
                self._show(line[:500])

    def point_to_prints(self, on_nodes: int) -> None:
        if self._shows_prints and on_nodes:
            place = f" at {self._tracking_url}" if self._tracking_url else ""
            self._show(
                f"tasks printed {on_nodes:,} lines, which are in their logs{place}. "
                "job.preview(100) shows prints here."
            )

    def _show(self, text: str) -> None:
        if type(self._progress) is Progress:
            print(f"{self._name}: {text}", file=sys.stderr)
        else:  # A note appears above the bars.
            self._progress.note(text)

    def started(self, job_id: str, tracking_url: str | None = None) -> None:
        if job_id != self.job_id:
            self.job_id = job_id
            self.announce(f"running as {job_id}")
        if tracking_url:
            self._tracking_url = tracking_url
            self.announce(f"track it at {tracking_url}")
            self._progress.note(tracking_url)

    def advance(self, phase: str, done: int, total: int, unit: str) -> None:
        self._progress.advance(phase, done, total, unit)

    def began(self, phase: str) -> None:
        """Start timing `phase`, and record the time of the previous phase."""
        if self._is_sampling:
            return
        if self._phase:
            name, start = self._phase
            self.seconds[name] = self.seconds.get(name, 0) + time.monotonic() - start
        self._phase = phase, time.monotonic()

    @contextmanager
    def watching(self, name: str, is_sampling: bool) -> Iterator[None]:
        """Show progress while an engine works, and then say how many printed lines were hidden."""
        if is_sampling:
            self.began("sample")
        self._is_sampling = is_sampling
        self._progress = make_progress(name, self._wants_progress)
        try:
            yield
        finally:
            self._progress.close()
            self._progress, self._is_sampling = Progress(), False
            if (more := self._printed_lines - _LINES_SHOWN) > 0:
                self._show(
                    f"tasks printed {more:,} more lines. The job's log has all: see "
                    "job.run_async().print_stdout(), or --log-level debug."
                )
