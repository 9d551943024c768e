"""A task under Hadoop Streaming.

The work runs in a child process. Its parent owns standard error, so nothing that user code prints
is taken for a ``reporter:`` line, and an early exit with status 0 is not taken for success.
"""

from __future__ import annotations

import os
import pickle
import sys
import threading
import time

from hdpmanager.errors import RecordError
from hdpmanager.worker.context import Context
from hdpmanager.worker.hosts.channel import Channel, Status
from hdpmanager.worker.hosts.process import limit_exit
from hdpmanager.worker.hosts.streaming import stderr_lines
from hdpmanager.worker.hosts.streaming.host import StreamingHost, StreamingRun
from hdpmanager.worker.hosts.streaming.stopping import stopping_with_us
from hdpmanager.worker.hosts.surroundings import thread_variables
from hdpmanager.worker.outcome import STATS, Outcome, Tally, early_exit
from hdpmanager.worker.spec import Spec
from hdpmanager.worker.work import do_task

#: The driver reads only the end of a container's log, so a longer outcome is abridged there.
_LOGGED_CHARS = 50_000


def main(phase: str, run_path: str) -> None:
    with open(run_path, "rb") as file:
        run: StreamingRun = pickle.load(file)
    _set_environment(run.spec, phase)
    channel = Channel()
    log_reader, log_writer = os.pipe()
    child = os.fork()
    if child:
        os.close(log_writer)
        outcome = _supervise(child, phase, channel, log_reader)
        _report(outcome, run)
        sys.exit(1 if outcome.failure else 0)
    os.close(log_reader)
    with open(os.dup(0), "rb") as source, open(os.dup(1), "wb") as target:
        channel.open(log_writer)
        host = StreamingHost(run, phase, channel, source, target)

        def work(context: Context) -> None:
            threading.Thread(target=_beat, args=(context, host), daemon=True).start()
            do_task(context)

        host.run(work)
    limit_exit()


def _set_environment(spec: Spec, phase: str) -> None:
    # Some variables, such as PYTHONPATH and LD_LIBRARY_PATH, only count when a process starts.
    restart = any(os.environ.get(name) != value for name, value in spec.options.env.items())
    # Without Kerberos, a container runs as YARN's own user, which an HDFS client would act as.
    if "CONTAINER_ID" in os.environ and (user := os.environ.get("mapreduce_job_user_name")):
        os.environ["HADOOP_USER_NAME"] = user
    os.environ.update(spec.variables)
    cores = os.environ.get(f"mapreduce_{phase}_cpu_vcores", "1")
    os.environ.update(thread_variables(int(cores)))
    if not os.environ.pop("HDPMANAGER_RESTARTED", "") and restart:
        environment = {**os.environ, "HDPMANAGER_RESTARTED": "1"}
        os.execve(sys.executable, [sys.executable, *sys.argv], environment)


def _beat(context: Context, host: StreamingHost) -> None:
    """Send heartbeats while the task makes progress, so that Hadoop does not time it out.

    Hadoop itself sees progress only when the task reads or writes a whole block of data.
    """
    timeout = int(os.environ.get("mapreduce_task_timeout", "0")) / 1000
    last = context.pulse(), host.files.pulse()
    while True:
        time.sleep(min(timeout / 10, 10) or 10)
        if (pulse := (context.pulse(), host.files.pulse())) != last:
            last = pulse
            host.channel.send(None)


def _supervise(child: int, phase: str, channel: Channel, log: int) -> Outcome:
    if path := os.environ.get("mapreduce_map_input_file"):
        _quote(f"reading {path}")  # Hadoop does not name a file that it fails to read.
    outcome, printed_lines = None, 0
    with stopping_with_us(child), open(log, "rb") as lines:
        for message in map(channel.receive, lines):
            if isinstance(message, Outcome):
                outcome = message
                break
            if message is None:
                _say(stderr_lines.counter_line(stderr_lines.STATS_GROUP, "heartbeats", 1))
            elif isinstance(message, Status):
                _say(stderr_lines.status_line(message.text))
            elif message:
                printed_lines += 1
                _quote(message, stderr_lines.TASK_OUTPUT)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if outcome and not outcome.failure and "CONTAINER_ID" in os.environ:
        outcome.tally.printed_lines = printed_lines
    return outcome or Outcome(Tally(), early_exit(phase, status))


def _report(outcome: Outcome, run: StreamingRun) -> None:
    tally, failure = outcome.tally, outcome.failure
    if failure:
        _quote(failure.traceback or failure.error)
    for text in stderr_lines.counter_lines(tally.counters, for_driver=run.has_driver):
        _say(text)
    for name in STATS:
        if amount := getattr(tally, name):  # A job has few counters to spare.
            _say(stderr_lines.counter_line(stderr_lines.STATS_GROUP, name, amount))
    if not run.has_driver:
        return
    line = stderr_lines.outcome_line(outcome)
    is_too_long = "CONTAINER_ID" in os.environ and len(line) > _LOGGED_CHARS
    _say(stderr_lines.outcome_line(_abridged(outcome)) if is_too_long else line)
    if failure and run.failures_folder:
        _leave_failure(line, run.failures_folder)


def _abridged(outcome: Outcome) -> Outcome:
    tally = Tally()
    tally.loads = outcome.tally.loads
    failure = outcome.failure and outcome.failure._replace(whole_record=None, whole_key=None)
    return Outcome(tally, failure)


def _leave_failure(line: str, folder: str) -> None:
    """Put the line on the cluster's file system, as the driver may not reach a container's log."""
    from hdpmanager.worker.hosts.streaming.shell import HadoopShell, is_in_a_container

    if is_in_a_container(os.getcwd()):
        try:
            shell = HadoopShell((), os.getcwd())
            shell.leave(os.environ["mapreduce_task_attempt_id"], line, folder)
        except (OSError, RecordError) as error:
            _quote(f"cannot leave the outcome in {folder}: {error}")


def _quote(text: str, prefix: str = stderr_lines.TASK_LOG) -> None:
    for line in text.splitlines():
        _say(prefix + line)


def _say(line: str) -> None:
    sys.stderr.buffer.write(line.encode("utf-8", "backslashreplace") + b"\n")
    sys.stderr.buffer.flush()
