"""Reading the log of ``hadoop jar``. Each site puts its own prefix before the messages."""

from __future__ import annotations

import re
from collections import deque

from hdpmanager.engines.base import Monitor
from hdpmanager.warning import warn
from hdpmanager.worker.hosts.streaming import stderr_lines
from hdpmanager.worker.outcome import STATS, Failure, Tally

_JOB_ID = re.compile(r"(?:Submitting tokens for job|Running job): (job_\w+)$")
_URL = re.compile(r"The url to track the job: (\S+)$")
_PROGRESS = re.compile(r" map (\d+)% reduce (\d+)%$")
_ENDED = re.compile(r"Job job_\w+ (?:completed successfully|failed with state (\w+) due to: (.*))")
_COUNTERS = re.compile(r"Counters: \d+$")
_RETRYING = re.compile(r"Retrying connect to server: (\S+)\. Already tried 4 ")


class ClientLog:
    def __init__(self, monitor: Monitor, has_reducers: bool) -> None:
        self._monitor = monitor
        self._phases = ("map", "reduce") if has_reducers else ("map",)
        self._percents: dict[str, int] = {}
        self.job_id = ""
        self.tracking_url: str | None = None
        #: This is SUCCEEDED, FAILED or KILLED, once the client has seen the job end.
        self.state: str | None = None
        self.reason = ""
        self.tally = Tally()
        self.has_stats = False
        self.has_lost_attempts = False
        #: This holds the first failure. Only Hadoop's local runner passes outcomes to the log.
        self.failure: Failure | None = None
        self._recent: deque[str] = deque(maxlen=2000)
        self._unreachable: set[str] = set()
        self._in_counters = False
        self._group = ""

    @property
    def on_yarn(self) -> bool:
        return bool(self.job_id) and not self.job_id.startswith("job_local")

    @property
    def text(self) -> str:
        return "\n".join(self._recent)

    def read(self, line: str) -> None:
        if line.startswith(stderr_lines.OUTCOME):
            for outcome in stderr_lines.find_outcomes(line):
                self.failure = self.failure or outcome.failure
                if not self.on_yarn:  # there, the client quotes only attempts that have failed
                    self.tally.add(outcome.tally)
        else:
            self._monitor.log(line)
            self._recent.append(line[:2000])
            if self._in_counters and line.startswith("\t"):
                self._read_counter(line)
            elif not line.startswith(stderr_lines.TASK_OUTPUT):
                self._read_event(line)
            elif not line.startswith(stderr_lines.TASK_LOG):
                self._monitor.printed(line.removeprefix(stderr_lines.TASK_OUTPUT))

    def show_progress(self) -> None:
        """Update the bars. Call this even while Hadoop is silent, or their clocks stand still."""
        for phase, percent in self._percents.items():
            self._monitor.advance(phase, percent, 100, "%")

    def _read_event(self, line: str) -> None:
        self._in_counters = bool(self.state and _COUNTERS.search(line))
        if match := _JOB_ID.search(line):
            self.job_id = match[1]
            self._monitor.started(self.job_id, self.tracking_url)
            self._monitor.began("map")
        elif (match := _URL.search(line)) and self.on_yarn:  # The local runner's URL is a dummy.
            self.tracking_url = match[1]
        elif line.endswith("Waiting for reduce tasks"):  # The local runner's progress comes late.
            self._monitor.began("reduce")
        elif match := _PROGRESS.search(line):
            self._percents = dict(zip(self._phases, map(int, match.groups())))
            if match[1] == "100":
                self._monitor.began(self._phases[-1])
        elif (match := _RETRYING.search(line)) and match[1] not in self._unreachable:
            self._unreachable.add(match[1])
            warn(f"Hadoop cannot reach {match[1]}, and may keep trying for many minutes")
        elif match := _ENDED.search(line):
            self._monitor.began("publish")
            self.state, self.reason = match[1] or "SUCCEEDED", match[2] or ""

    def _read_counter(self, line: str) -> None:
        if not line.startswith("\t\t"):
            self._group = line[1:]
            return
        name, _, amount = line[2:].rpartition("=")
        if self._group == stderr_lines.STATS_GROUP and name in STATS:
            self.has_stats = True
            setattr(self.tally, name, int(amount))
        elif group := stderr_lines.users_group(self._group):
            self.tally.count(group, stderr_lines.show(name), int(amount))
        elif re.fullmatch(r"(Failed|Killed) \w+ tasks", name):
            self.has_lost_attempts = True
