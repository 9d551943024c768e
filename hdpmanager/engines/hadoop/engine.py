"""The Hadoop engine: one ``hadoop jar`` call for each job."""

from __future__ import annotations

import os
import re
import selectors
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain

from hdpmanager import globs
from hdpmanager.egg.archive import archive
from hdpmanager.engines.base import Engine, Site, Work
from hdpmanager.engines.hadoop.client_log import ClientLog
from hdpmanager.engines.hadoop.damage import find_damaged, refuse_truncated
from hdpmanager.engines.hadoop.diagnosis import diagnose
from hdpmanager.engines.hadoop.file_systems import FileSystems
from hdpmanager.engines.hadoop.installation import (
    Installation,
    client_environment,
    logging_environment,
)
from hdpmanager.engines.hadoop.outcome_files import OutcomeFiles
from hdpmanager.engines.hadoop.routes import Routes, find_routes, put_manifests
from hdpmanager.engines.hadoop.task_logs import TaskLogs
from hdpmanager.engines.streaming import command as streaming
from hdpmanager.errors import InvalidJobError, JobCancelled, os_errors
from hdpmanager.launch.processes import LineReader, ProcessGroups
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.plan import JobPlan
from hdpmanager.records.libraries import LIBRARIES_LINK
from hdpmanager.warning import warn
from hdpmanager.worker.hosts.streaming import stderr_lines
from hdpmanager.worker.hosts.streaming.host import StreamingRun
from hdpmanager.worker.hosts.streaming.pipes import is_piped
from hdpmanager.worker.outcome import Tally

_MOST_EXAMPLE_FILES = 200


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
        file_systems = FileSystems(self._hadoop, options.hadoop_fs_default_name, options.properties)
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
        files, start = OutcomeFiles(self.store, work.staging), time.monotonic()
        try:
            self._run_job(work, log, files)
        finally:
            if log.on_yarn and (log.state != "SUCCEEDED" or log.has_lost_attempts):
                files.remove_failures()
        tally = log.tally
        if log.on_yarn:
            is_long = time.monotonic() - start > stderr_lines.LONG_TASK_SECONDS
            spec = work.plan.spec
            is_table = bool(spec.options.partition_by) or not spec.bare_output_format.is_lines
            if is_table or is_long or tally.skipped_records or tally.warning_count:
                # Every part's columns must be compared. For the rest, a few outcomes will do.
                for outcome in files.take_successes(None if is_table else _MOST_EXAMPLE_FILES):
                    tally.add(outcome.tally)
            tally.fetch_loads = self._task_logs(work, log).loads
        return tally

    def _run_job(self, work: Work, log: ClientLog, files: OutcomeFiles) -> None:
        routes = find_routes(work)
        bzip2_files = [file for file in routes.piped if file.path.endswith(".bz2")]
        refuse_truncated(bzip2_files, self.store)
        try:
            status = self._run_client(work, routes, log, bool(bzip2_files))
        finally:
            if log.on_yarn and not log.state:  # A job on YARN outlives its client.
                self._kill(work.plan, log.job_id)
        if work.monitor.cancelled.is_set():
            raise JobCancelled
        if status or log.state != "SUCCEEDED" or not log.has_stats:
            damaged = partial(find_damaged, routes.piped, self.store)
            raise diagnose(log, files, self._task_logs(work, log), status, damaged)

    def _task_logs(self, work: Work, log: ClientLog) -> TaskLogs:
        yarn = self._hadoop.program("yarn")
        return TaskLogs(log.job_id, log.tracking_url, yarn, work.monitor.cancelled)

    def _run_client(self, work: Work, routes: Routes, log: ClientLog, has_bzip2: bool) -> int:
        # The local runner's tasks run in the client's folder, which must not hold shipped names.
        shipped, cwd = work.folder / "shipped", work.folder / "cwd"
        with os_errors("prepare the job's files"):
            cwd.mkdir()
            egg = archive(work.plan.egg)
            plan, inputs = self._with_libraries(work, routes), routes.patterns
            run = self._streaming_run(work)
            streaming.write_shipped(plan, run, shipped, os.symlink)
            if routes.listed:
                inputs = [*inputs, put_manifests(work, routes.listed, self.store)]
        for_start_script = {"hdpmanager.reports": globs.escape(run.failures_folder or "")}
        arguments = streaming.arguments(
            plan,
            replace(self.site, properties={**self._properties, **for_start_script}),
            inputs,
            work.staging,
            egg.as_uri(),
            shipped.as_uri(),
            has_bzip2,
        )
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

    def _with_libraries(self, work: Work, routes: Routes) -> JobPlan:
        """Return the plan with one more archive, if its formats or codecs need libraries."""
        if not (libraries := work.libraries(chain(*routes.listed, work.side_pieces))):
            return work.plan
        return replace(
            work.plan, archives={**work.plan.archives, LIBRARIES_LINK: archive(libraries)}
        )

    def _streaming_run(self, work: Work) -> StreamingRun:
        spec, failures = work.plan.spec, OutcomeFiles(self.store, work.staging).failures_folder
        filters, patterns = work.plan.filters, work.inputs.patterns[: len(spec.inputs)]
        return StreamingRun(
            spec,
            ["" if index in filters else pattern for index, pattern in enumerate(patterns)],
            chosen={
                piece.path: piece.input_index
                for piece in work.pieces
                if piece.input_index in filters
                and is_piped(spec, spec.inputs[piece.input_index], piece.path)
            },
            shared=work.shared_inputs,
            origin=self.paths.origin,
            hadoop_fs=(self.site.hadoop, "fs", *streaming.as_options(self._properties)),
            failures_folder=self.paths.qualified(failures),
        )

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


def _tracker_properties(tracker: str | None) -> dict[str, str]:
    if tracker is None:
        return {}
    if tracker == "local":
        return {"mapreduce.framework.name": "local"}
    if not re.fullmatch(r"[^\s/]+:\d+", tracker):
        raise InvalidJobError(f'hadoop_job_tracker must be host:port or "local", not {tracker!r}')
    return {"mapreduce.framework.name": "yarn", "yarn.resourcemanager.address": tracker}
