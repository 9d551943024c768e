"""Saying in Python's terms why a Hadoop job failed."""

from __future__ import annotations

import re
from collections.abc import Callable

from hdpmanager.engines.base import TaskFailed
from hdpmanager.engines.hadoop.client_log import ClientLog
from hdpmanager.engines.hadoop.outcome_files import OutcomeFiles
from hdpmanager.engines.hadoop.task_logs import TaskLogs
from hdpmanager.errors import HadoopFileNotFoundError, HadoopRunException, HdpError, JobCancelled
from hdpmanager.fs.kerberos import KINIT, lacks_ticket
from hdpmanager.worker.hosts.streaming import stderr_lines
from hdpmanager.worker.outcome import Failure, too_many_counters

_DAMAGE = (
    r"[Uu]nexpected end of (?:input )?stream|incorrect (?:header|data) check|not a gzip file"
    r"|invalid (?:stored block|distance|code|block|literal|bit length)|crc error|stream CRC"
    r"|CRC.*mismatch|unknown compression method|bad block header|stream corrupted"
)
# Each entry holds Hadoop's words, our error and our advice. The first match wins.
_CAUSES = [
    (
        r'Cannot run program "([^"]+)"',
        "the interpreter {} cannot be run on the cluster's nodes",
        "Set python= to the path of a Python 3.9 or newer that every node has.",
    ),
    (
        r"subprocess failed with code 93\b|tasks need Python 3\.9",
        "tasks need Python 3.9 or newer",
        "Set python= to the path of one that every node has.",
    ),
    (
        r"(?:Timed out after |task timeout set: (?=\d+s, taskTimedOut: true))(\d+) ?s",
        "the task timed out: it made no progress for {} seconds",
        "Call self.status(...) during long work, or raise the property mapreduce.task.timeout.",
    ),
    (
        r"running (?:\w+ )?beyond (?:the )?\W?(?i:physical|virtual)\W? memory limit",
        "YARN killed the task's container for using too much memory",
        "Raise the property mapreduce.{phase}.memory.mb.",
    ),
    (
        r"Java heap space",
        "Hadoop's own part of the task ran out of memory",
        "Look for a huge line in the input, or raise the property mapreduce.{phase}.memory.mb.",
    ),
    (r"Too many counter", too_many_counters(), ""),
    (
        _DAMAGE,
        "a compressed input file is truncated or damaged",
        "Find it with gzip -t or bzip2 -t.",
    ),
    (
        r"subprocess failed with code (?:137|143)|Exit code is 137|exit code:? 137",
        "the task's container was killed",
        "The usual cause is a lack of memory: raise the property mapreduce.{phase}.memory.mb.",
    ),
]


def diagnose(
    log: ClientLog,
    files: OutcomeFiles,
    task_logs: TaskLogs,
    status: int,
    find_damaged: Callable[[str], Failure | None],
) -> Exception:
    if log.failure:
        return TaskFailed(log.failure)
    if log.state == "KILLED":
        return JobCancelled(f"{log.job_id} was killed from outside: {log.reason}")
    hadoop_said = "\n".join(
        line for line in log.text.split("\n") if not line.startswith(stderr_lines.TASK_OUTPUT)
    )
    failed_task = re.search(r"Task failed (task_\w+)", hadoop_said)
    in_reduce = (
        "_r_" in failed_task[1] if failed_task else "reduce task executor complete" in hadoop_said
    )
    phase = "reduce" if in_reduce else "map"
    no_report = "the task left none there"
    # With no history server, the client may never learn which task failed.
    if log.on_yarn and (failed_task or not log.state):
        try:
            text = _last_failure_text(files, failed_task[1] if failed_task else None, hadoop_said)
            report = _failure_in(text) or _known_cause(text, phase)
            # If Hadoop cannot read on, the task sees only that its input is cut short.
            if report and not re.search(_DAMAGE, hadoop_said):
                return TaskFailed(report)
        except HdpError as error:
            no_report = str(error)
    last_attempt = None
    if failed_task and log.on_yarn:
        last_attempt = next(task_logs.attempts("FAILED", failed_task[1]), None)
    stderr, diagnostics = (
        (last_attempt.stderr, last_attempt.diagnostics) if last_attempt else ("", "")
    )
    failure = _failure_in(stderr)
    if not failure and re.search(_DAMAGE, diagnostics + hadoop_said):
        failure = find_damaged(stderr or "")
    from_start_script = "".join(re.findall(r"(?m)^Cannot run program .*", stderr or ""))
    failure = failure or _known_cause(from_start_script + diagnostics, phase)
    failure = failure or _known_cause(hadoop_said, phase)
    if not failure and failed_task and log.on_yarn and not stderr:
        failure = _failure_in(task_logs.aggregated(_failure_in))
    if failure:
        return TaskFailed(failure)
    where = f" The tasks' logs are at {log.tracking_url}" if log.tracking_url else ""
    exited = re.search(r"subprocess failed with code (\d+)", diagnostics + hadoop_said)
    if exited or failed_task:
        ended = f"ended with status {exited[1]}" if exited else "failed"
        problems = {"the cluster's file system": no_report, **task_logs.problems}
        advice = "".join(f"  {route}: {why}\n" for route, why in problems.items()) + where.strip()
        said = (stderr or diagnostics)[-2000:].strip()
        error_text = f"a task {ended}, and no route gave its report"
        return TaskFailed(Failure(error_text, phase, traceback=said, advice=advice.rstrip()))
    return _job_error(log, hadoop_said, status, where)


def _last_failure_text(files: OutcomeFiles, task_id: str | None, hadoop_said: str) -> str:
    """Return what the task's last attempt left. An earlier one may have failed differently."""
    name = (task_id or "").removeprefix("task")
    failed = re.findall(rf"attempt{name}_(\d+), Status : FAILED", hadoop_said)
    return files.last_failure(task_id, max(map(int, failed), default=0))


def _failure_in(stderr: str | None) -> Failure | None:
    failures = [each.failure for each in stderr_lines.find_outcomes(stderr or "") if each.failure]
    return failures[-1] if failures else None


def _known_cause(text: str, phase: str) -> Failure | None:
    for pattern, error, advice in _CAUSES:
        if match := re.search(pattern, text):
            return Failure(error.format(*match.groups()), phase, advice=advice.format(phase=phase))
    return None


def _job_error(log: ClientLog, hadoop_said: str, status: int, where: str) -> HadoopRunException:
    if missing := re.search(r"Input (?:path does not exist:|Pattern) (.*)", hadoop_said):
        return HadoopFileNotFoundError(f"an input has vanished: {missing[1]}")
    if lacks_ticket(hadoop_said):
        return HadoopRunException(f"Hadoop failed with status {status}: {KINIT}{where}")
    if log.state == "SUCCEEDED":
        return HadoopRunException(
            f"{log.job_id} ended, but its counters are out of reach, so its output cannot be "
            f"trusted. Check that the job history server is running.{where}"
        )
    complaints = re.findall(r"(?:ERROR [^ ]*|Exception[^:\n]*:) (.+)", hadoop_said)
    reason = next(iter(complaints), "") if log.reason in ("", "NA") else log.reason
    reason = reason or hadoop_said[-1000:]
    return HadoopRunException(f"Hadoop failed with status {status}: {reason.strip()}{where}")
