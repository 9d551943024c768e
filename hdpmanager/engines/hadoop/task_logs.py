"""Fetching what tasks wrote on standard error in YARN containers. Each try is bounded."""

from __future__ import annotations

import json
import ssl
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from hdpmanager.engines.hadoop.installation import client_environment
from hdpmanager.worker.hosts.streaming.stderr_lines import find_outcomes
from hdpmanager.worker.outcome import ReducerLoad

_TAIL_BYTES = 100_000
_MOST_BYTES = 20 * 2**20
_MOST_TASKS = 200
_PATIENCE_SECONDS = 20
# A cluster's hosts are not behind the user's web proxy.
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Attempt(NamedTuple):
    diagnostics: str
    #: This is None if the node no longer has the log.
    stderr: str | None


class TaskLogs:
    def __init__(
        self, job_id: str, tracking_url: str | None, yarn: str | None, cancelled: threading.Event
    ) -> None:
        self._job_id = job_id
        self._tracking_url = tracking_url
        self._yarn = yarn
        self._cancelled = cancelled
        #: This says, for each way to the logs, why it gave nothing.
        self.problems: dict[str, str] = {}

    def attempts(self, state: str, task_id: str | None = None) -> Iterator[Attempt]:
        """Yield each reducer's last attempt that ended in `state`, from the history server.

        If `task_id` is given, look at that task only.
        """
        deadline = time.monotonic() + 2 * _PATIENCE_SECONDS
        try:
            tasks_url = self._retry(self._tasks_url)
            if not tasks_url:
                raise LookupError("the tracking URL does not lead there")
            tasks = [{"id": task_id}] if task_id else _json(f"{tasks_url}?type=r")["tasks"]["task"]
            for task in tasks[:_MOST_TASKS]:
                every = _json(f"{tasks_url}/{task['id']}/attempts")["taskAttempts"]["taskAttempt"]
                chosen = [attempt for attempt in every if attempt["state"] == state]
                if chosen and time.monotonic() < deadline:
                    last = max(chosen, key=lambda attempt: attempt["finishTime"])
                    yield Attempt(last.get("diagnostics", ""), self._stderr(tasks_url, last))
                elif chosen:
                    return
        except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
            self.problems["the history server"] = _why(error)

    def loads(self) -> list[ReducerLoad] | str:
        """Return how much input each reducer got, or else a text that says why that is unknown."""
        logs = "\n".join(attempt.stderr or "" for attempt in self.attempts("SUCCEEDED"))
        found = _loads_in(logs) or _loads_in(self._yarn_logs())
        return found or "; ".join(f"{route}: {why}" for route, why in self.problems.items())

    def _tasks_url(self) -> str | None:
        if not self._tracking_url:
            raise LookupError("the job has no tracking URL")
        with _OPENER.open(self._tracking_url, timeout=5) as response:
            url = urlsplit(response.url)
        if "/jobhistory/" not in url.path:  # The application has not quite ended.
            return None
        return f"{url.scheme}://{url.netloc}/ws/v1/history/mapreduce/jobs/{self._job_id}/tasks"

    def _stderr(self, tasks_url: str, attempt: dict[str, Any]) -> str | None:
        node = f"{urlsplit(tasks_url).scheme}://{attempt.get('nodeHttpAddress')}"
        path = f"ws/v1/node/containerlogs/{attempt.get('assignedContainerId')}/stderr"
        try:
            return _get(f"{node}/{path}?size=-{_TAIL_BYTES}").decode("utf-8", "replace")
        except (OSError, HTTPException) as error:
            self.problems[f"the node {node}"] = _why(error)
            return None

    def aggregated(self, is_enough: Callable[[str], object]) -> str:
        """Return the tails of all containers' logs from ``yarn logs``, once `is_enough` holds."""
        found = self._retry(lambda: text if is_enough(text := self._yarn_logs()) else None)
        if not found:
            why = "it gave none, as when log aggregation is off" if self._yarn else "not installed"
            self.problems["yarn logs"] = why
        return found or ""

    def _yarn_logs(self) -> str:
        if not self._yarn:
            return ""
        application = self._job_id.replace("job_", "application_")
        options = [
            "-applicationId",
            application,
            "-log_files",
            "stderr",
            "-size",
            f"-{_TAIL_BYTES}",
        ]
        with tempfile.TemporaryFile() as output:
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(
                    [self._yarn, "logs", *options],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=subprocess.DEVNULL,
                    env=client_environment(),
                    timeout=_PATIENCE_SECONDS,
                    check=False,
                )
            output.seek(0)
            return output.read(_MOST_BYTES).decode("utf-8", "replace")

    def _retry(self, attempt: Callable[[], str | None]) -> str | None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (result := attempt()):
            if time.monotonic() > deadline or self._cancelled.wait(0.5):
                break
        return result


def _loads_in(logs: str) -> list[ReducerLoad]:
    return [load for outcome in find_outcomes(logs) for load in outcome.tally.loads]


def _get(url: str) -> bytes:
    with _OPENER.open(url, timeout=10) as response:
        data: bytes = response.read(_MOST_BYTES)
    return data


def _json(url: str) -> Any:
    return json.loads(_get(url))


def _why(error: Exception) -> str:
    if isinstance(error, urllib.error.HTTPError):
        error.close()
        return "it asks for a login, as with SPNEGO" if error.code == 401 else str(error)
    reason = getattr(error, "reason", error)
    if isinstance(reason, ssl.SSLCertVerificationError):
        return "its certificate is not trusted. Name the site's CA in SSL_CERT_FILE."
    return str(reason)
