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
from contextlib import nullcontext, suppress
from functools import partial
from typing import BinaryIO

from hdpmanager.errors import RecordError
from hdpmanager.globs import FOLDER_SUFFIX
from hdpmanager.records.lines import Write, read_chunks, with_lf
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.protocol import stderr_lines
from hdpmanager.worker.protocol.channel import Channel, Status
from hdpmanager.worker.protocol.manifest import MANIFEST_SUFFIX, Entry, read_manifest
from hdpmanager.worker.protocol.outcome import STATS, Failure, Finished, Tally, early_exit
from hdpmanager.worker.protocol.settings import Settings
from hdpmanager.worker.start.part_file import part_file, write_named_parts
from hdpmanager.worker.start.piped_split import PipedSplit
from hdpmanager.worker.start.process import input_variables, run_task
from hdpmanager.worker.start.stopping import stopping_with_us

#: The driver reads only the end of a container's log.
_LOGGED_CHARS = 50_000


def main(phase: str, settings_path: str) -> None:
    with open(settings_path, "rb") as file:
        settings: Settings = pickle.load(file)
    _set_environment(settings)
    channel = Channel()
    log_reader, log_writer = os.pipe()
    child = os.fork()
    if child:
        os.close(log_writer)
        sys.exit(_supervise(child, settings, phase, channel, log_reader))
    os.close(log_reader)
    with open(os.dup(0), "rb") as source, open(os.dup(1), "wb") as target:
        channel.open(log_writer)
        listed = _read_manifest(source)
        run_task(settings, phase, channel, partial(_work, channel, source, listed, target))


def _read_manifest(source: BinaryIO) -> list[Entry] | None:
    """It comes before the user's code is imported, which may ask for the input's name."""
    if not os.environ.get("mapreduce_map_input_file", "").endswith(MANIFEST_SUFFIX):
        return None
    listed = read_manifest(source.read())
    if listed:
        os.environ.update(input_variables(*listed[0]))
    return listed


def _set_environment(settings: Settings) -> None:
    # Some variables, such as PYTHONPATH and LD_LIBRARY_PATH, only count when a process starts.
    restart = any(os.environ.get(name) != value for name, value in settings.options.env.items())
    os.environ.update(settings.variables)
    if not os.environ.pop("HDPMANAGER_RESTARTED", "") and restart:
        environment = {**os.environ, "HDPMANAGER_RESTARTED": "1"}
        os.execve(sys.executable, [sys.executable, *sys.argv], environment)


def _work(
    channel: Channel,
    source: BinaryIO,
    listed: list[Entry] | None,
    target: BinaryIO,
    context: Context,
) -> None:
    threading.Thread(target=_beat, args=(context, channel), daemon=True).start()
    settings, start = context.settings, time.monotonic()
    if not settings.has_hadoop_driver:
        context.lacks_named_outputs = "needs the driver. Run the job with hdpmanager."
    is_last = context.phase == "reduce" or not settings.shuffle.reducers
    number = int(os.environ.get("mapreduce_task_partition", "0"))
    # The tasks of Hadoop's local runner share a folder.
    folder = f"{settings.task_folder}/_hdpmanager_{os.urandom(6).hex()}/output"
    if is_last and settings.writes_own_parts:
        os.makedirs(folder)
        with part_file(context, folder, number) as write:
            _run_phase(context, source, listed, write)
    else:
        _run_phase(context, source, listed, target.write)
    target.flush()
    write_named_parts(context, folder, number)
    has_files = os.path.exists(folder)
    _leave_note(context, folder, number, time.monotonic() - start)
    if os.path.exists(folder):
        from hdpmanager.worker.files.cluster import ClusterFiles

        with nullcontext() if has_files else suppress(OSError, RecordError):  # a note is no output
            ClusterFiles(settings, context.note_progress).publish(folder)


def _leave_note(context: Context, folder: str, number: int, seconds: float) -> None:
    """It takes a call of Hadoop's shell, unless it goes with skipped records."""
    examples = context.tally.skipped_examples if context.settings.keeps_skipped else []
    lines = [
        stderr_lines.failure_line(stderr_lines.SKIPPED, each._replace(traceback=""))
        for each in examples
    ]
    lines += (
        stderr_lines.failure_line(stderr_lines.WARNING, each) for each in context.tally.warnings
    )
    if seconds > stderr_lines.NOTE_AFTER_SECONDS:
        lines += map(stderr_lines.load_line, context.tally.loads)
    if lines and context.settings.has_hadoop_driver:
        os.makedirs(folder, exist_ok=True)
        name = f"{stderr_lines.NOTE_PREFIX}{context.phase}-{number:05d}"
        with open(os.path.join(folder, name), "w", encoding="utf-8") as note:
            note.write("\n".join(lines))


def _run_phase(
    context: Context, source: BinaryIO, listed: list[Entry] | None, write: Write
) -> None:
    kind = kind_named(context.settings.kind)
    if context.phase == "reduce":
        kind.run_reduce(context, map(with_lf, read_chunks(source.read)), write)
    elif listed is None:
        is_data = not os.environ.get("mapreduce_map_input_file", "").endswith(FOLDER_SUFFIX)
        kind.run_map(context, [PipedSplit(context, source)] if is_data else [], write)
    else:
        from hdpmanager.worker.start.listed_splits import listed_splits

        context.shares_process = len(listed) > 1
        kind.run_map(context, listed_splits(context, listed), write)


def _beat(context: Context, channel: Channel) -> None:
    """Lines move in blocks, so Hadoop cannot see a slow task get on, and would time it out."""
    timeout = int(os.environ.get("mapreduce_task_timeout", "0")) / 1000
    last = context.pulse()
    while True:
        time.sleep(min(timeout / 10, 10) or 10)
        if (pulse := context.pulse()) != last:
            last = pulse
            channel.send(None)


def _supervise(child: int, settings: Settings, phase: str, channel: Channel, log: int) -> int:
    if path := os.environ.get("mapreduce_map_input_file"):
        _quote(f"reading {path}")  # if Hadoop fails to, it does not say which file
    outcome: Finished | Failure | None = None
    printed_lines = 0
    with stopping_with_us(child), open(log, "rb") as lines:
        for message in map(channel.receive, lines):
            if isinstance(message, (Finished, Failure)):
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
    if isinstance(outcome, Finished):
        outcome.tally.printed_lines = printed_lines if "CONTAINER_ID" in os.environ else 0
        _report(outcome.tally, for_driver=settings.has_hadoop_driver)
        return 0
    failure = outcome or early_exit(phase, status)
    _quote(failure.traceback or failure.error)
    line = stderr_lines.failure_line(stderr_lines.FAILED, failure)
    if "CONTAINER_ID" in os.environ and len(line) > _LOGGED_CHARS:
        failure = failure._replace(whole_record=None, whole_key=None)
    _say(stderr_lines.failure_line(stderr_lines.FAILED, failure))
    _leave_report(settings, line)
    return 1


def _leave_report(settings: Settings, line: str) -> None:
    """On YARN, the driver may have no way to a container's log."""
    from hdpmanager.worker.files.cluster import ClusterFiles

    files = ClusterFiles(settings, lambda: None)
    if settings.reports and files.is_on_yarn:
        try:
            files.leave(os.environ["mapreduce_task_attempt_id"], line, settings.reports)
        except (OSError, RecordError) as error:
            _quote(f"cannot leave the report in {settings.reports}: {error}")


def _report(tally: Tally, for_driver: bool) -> None:
    for line in stderr_lines.counter_lines(tally.counters, for_driver):
        _say(line)
    for load in tally.loads:
        _say(stderr_lines.load_line(load))
    for name in STATS:
        if amount := getattr(tally, name):  # a job has few counters to spare
            _say(stderr_lines.counter_line(stderr_lines.STATS_GROUP, name, amount))


def _quote(text: str, prefix: str = stderr_lines.TASK_LOG) -> None:
    for line in text.splitlines():
        _say(prefix + line)


def _say(line: str) -> None:
    sys.stderr.buffer.write(line.encode("utf-8", "backslashreplace") + b"\n")
    sys.stderr.buffer.flush()
