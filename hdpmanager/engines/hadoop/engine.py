"""The Hadoop engine: one ``hadoop jar`` call for each job."""

from __future__ import annotations

import os
import re
import selectors
import subprocess
import time
from contextlib import suppress
from functools import cached_property, partial

from hdpmanager.engines.base import Engine, Site, Work
from hdpmanager.engines.hadoop.client_log import ClientLog
from hdpmanager.engines.hadoop.damage import find_damaged
from hdpmanager.engines.hadoop.diagnosis import diagnose
from hdpmanager.engines.hadoop.file_systems import FileSystems
from hdpmanager.engines.hadoop.installation import (
    Installation,
    client_environment,
    logging_environment,
)
from hdpmanager.engines.hadoop.outcome_files import OutcomeFiles
from hdpmanager.engines.hadoop.submission import Submission
from hdpmanager.engines.hadoop.task_logs import TaskLogs
from hdpmanager.engines.streaming import command as streaming
from hdpmanager.errors import HdpError, InvalidJobError, JobCancelled, os_errors
from hdpmanager.launch.processes import LineReader, ProcessGroups
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.plan import JobPlan
from hdpmanager.warning import warn
from hdpmanager.worker.hosts.streaming import stderr_lines
from hdpmanager.worker.outcome import Tally
from hdpmanager.worker.spec import Spec

_EXAMPLES = 200


class HadoopEngine(Engine):
    def __init__(self, options: ManagerOptions) -> None:
        super().__init__()
        self._options = options
        self._hadoop = Installation.find(options.hadoop_home)
        if options.storage_options:
            raise InvalidJobError(
                "storage_options is for the local engine. Hadoop takes the credentials for object "
                "stores from its own configuration."
            )
        self._file_systems = file_systems = FileSystems(
            self._hadoop, options.hadoop_fs_default_name, options.properties
        )
        self.store = file_systems.store
        self.paths = file_systems.paths
        self._properties = {
            **file_systems.properties,
            **_tracker_properties(options.hadoop_job_tracker),
        }
        if options.streaming_jar and not os.path.isfile(options.streaming_jar):
            raise InvalidJobError(f"streaming_jar is not a file: {options.streaming_jar}")

    @cached_property
    def site(self) -> Site:
        """How to call Streaming. It is found on first use, as file operations need no jar."""
        jar = os.path.abspath(self._options.streaming_jar or self._hadoop.streaming_jar())
        python = self._options.python or Site.python
        return Site(str(self._hadoop.hadoop), jar, python, self._properties)

    def check(self, plan: JobPlan) -> None:
        streaming.check(plan)
        _ = self.site

    def run(self, work: Work) -> Tally:
        log = ClientLog(work.monitor, bool(work.plan.spec.shuffle.reducers))
        files = OutcomeFiles(self.store, work.staging)
        submission = Submission(work, self._file_systems, self.site, files.failures_folder)
        start, used = time.monotonic(), submission.folders
        try:
            self._run_job(work, submission, log, files)
            if log.on_yarn and _may_have_files(work.plan.spec, log.tally, time.monotonic() - start):
                used.append(files.successes_folder)
                # Every part's columns must be compared. For the rest, a few outcomes will do.
                for outcome in files.successes(None if _is_table(work.plan.spec) else _EXAMPLES):
                    log.tally.add(outcome.tally)
            if log.on_yarn and log.has_lost_attempts:
                used.append(files.failures_folder)
        except BaseException:
            with suppress(HdpError):  # The next run removes what is left.
                self.store.remove([*used, files.failures_folder] if log.on_yarn else used)
            raise
        self.store.remove(used)
        if log.on_yarn:
            log.tally.fetch_loads = self._task_logs(work, log).loads
        work.monitor.announce(f"tasks started hadoop fs {log.tally.shell_calls} times")
        return log.tally

    def _run_job(
        self, work: Work, submission: Submission, log: ClientLog, files: OutcomeFiles
    ) -> None:
        try:
            status = self._run_client(work, submission, log)
        finally:
            if log.on_yarn and not log.state:  # A job on YARN outlives its client.
                self._kill(work.plan, log.job_id)
        if work.monitor.cancelled.is_set():
            raise JobCancelled
        if status or log.state != "SUCCEEDED" or not log.has_stats:
            damaged = partial(find_damaged, submission.routes.piped, self.store)
            raise diagnose(log, files, self._task_logs(work, log), status, damaged)

    def _task_logs(self, work: Work, log: ClientLog) -> TaskLogs:
        yarn = self._hadoop.program("yarn")
        return TaskLogs(log.job_id, log.tracking_url, yarn, work.monitor.cancelled)

    def _run_client(self, work: Work, submission: Submission, log: ClientLog) -> int:
        # The local runner's tasks run in the client's folder, which must not hold shipped names.
        cwd = work.folder / "cwd"
        with os_errors("prepare the job's files"):
            cwd.mkdir()
            arguments = submission.prepare()
        with ProcessGroups() as processes, selectors.PollSelector() as selector:
            command = [self.site.hadoop, "jar", self.site.jar, *arguments]
            client = processes.start(command, cwd, logging_environment(work.folder))
            output = LineReader(client)
            selector.register(output, selectors.EVENT_READ)
            while not output.at_end:
                if work.monitor.cancelled.is_set():
                    processes.kill(client)  # Reading goes on, as the job's id may be in the pipe.
                has_ended = client.poll() is not None
                if not selector.select(0.1) and has_ended:
                    break
                for line in output.read():
                    log.read(line.decode("utf-8", "replace").rstrip("\r"))
                log.show_progress()
            return client.wait()

    def _kill(self, plan: JobPlan, job_id: str) -> None:
        program = self._hadoop.program("mapred") or self.site.hadoop
        # The job's own properties may name the cluster.
        cluster = {n: v for n, v in plan.options.properties.items() if n.startswith(_CLUSTER)}
        options = streaming.as_options({**self._properties, **cluster})
        with suppress(OSError, subprocess.SubprocessError):
            done = subprocess.run(
                [program, "job", *options, "-kill", job_id],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=client_environment(),
                start_new_session=True,
                timeout=60,
                check=False,
            )
            # A job that has already ended needs no killing.
            if not done.returncode or b"has already" in done.stdout:
                return
        warn(f"{job_id} may still be running. Stop it: mapred job -kill {job_id}")


_CLUSTER = ("yarn.resourcemanager.", "mapreduce.framework.name", "mapreduce.jobhistory.")


def _is_table(spec: Spec) -> bool:
    return bool(spec.options.partition_by) or not spec.bare_output_format.is_lines


def _may_have_files(spec: Spec, tally: Tally, seconds: float) -> bool:
    """Tell whether any task can have left its outcome in a file."""
    is_long = seconds > stderr_lines.LONG_TASK_SECONDS
    return bool(_is_table(spec) or is_long or tally.skipped_records or tally.warning_count)


def _tracker_properties(tracker: str | None) -> dict[str, str]:
    if tracker is None:
        return {}
    if tracker == "local":
        return {"mapreduce.framework.name": "local"}
    if not re.fullmatch(r"[^\s/]+:\d+", tracker):
        raise InvalidJobError(f'hadoop_job_tracker must be host:port or "local", not {tracker!r}')
    return {"mapreduce.framework.name": "yarn", "yarn.resourcemanager.address": tracker}
