"""The local engine: map, then reduce, in processes that run from the egg."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
import threading
from pathlib import Path

from hdpmanager.engines.base import Engine, EngineOptions, Site, Work
from hdpmanager.engines.local.assignments import MapAssignment, ReduceAssignment, open_part
from hdpmanager.engines.local.scheduler import Scheduler
from hdpmanager.engines.local.splits import FileRange, plan_tasks
from hdpmanager.errors import HadoopRunException, InvalidJobError, os_errors
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.paths import Paths
from hdpmanager.plan import JobPlan
from hdpmanager.processes import ProcessGroups
from hdpmanager.shipping import unpack_shipped
from hdpmanager.worker.compression import COMPRESSED_SUFFIXES
from hdpmanager.worker.report import Tally

# These change how Hadoop reads, partitions or writes. To ignore them would change the result.
_HADOOP_ONLY = (
    "stream.",
    "textinputformat.",
    "mapreduce.input.",
    "mapreduce.output.",
    "mapreduce.partition.",
)


class LocalEngine(Engine):
    def __init__(self, options: EngineOptions) -> None:
        self.store = DiskStore()
        self.paths = Paths()
        self._python = options.python
        self._workers = options.workers or _usable_cores()
        self._slots = threading.Semaphore(self._workers)
        self._split_bytes = options.split_bytes

    @property
    def site(self) -> Site:
        return Site(python=self._python or Site.python)

    def local_python(self) -> str | None:
        found = shutil.which(self._python or sys.executable)
        return found and os.path.abspath(found)

    def check(self, plan: JobPlan) -> None:
        refused = [name for name in plan.settings.properties if name.startswith(_HADOOP_ONLY)]
        if plan.streaming_args:
            refused.append(f"streaming_args ({' '.join(plan.streaming_args)})")
        if refused:
            raise InvalidJobError(
                f"the local engine cannot honour {', '.join(refused)}. "
                "Leave that out, or run the job on Hadoop."
            )

    def run(self, work: Work) -> Tally:
        python = self.local_python()
        if not python:
            raise HadoopRunException(
                f"cannot run the interpreter {self._python}. Set python= to a Python 3.9 or newer."
            )
        job_id = f"job_local{secrets.randbelow(10**10)}_0001"
        work.monitor.started(job_id)
        tally = Tally()
        with os_errors(f"write in the folder {os.path.dirname(work.staging)}"):
            os.makedirs(work.staging)
        with os_errors("write the job's files"), ProcessGroups() as processes:
            links = unpack_shipped(work.plan.files, work.plan.archives, work.folder)
            settings = work.plan.settings._replace(links=links)
            scheduler = Scheduler(work, settings, python, job_id, processes, self._slots, tally)
            self._map_and_reduce(work, scheduler)
            Path(work.staging, "_SUCCESS").touch()
        return tally

    def _map_and_reduce(self, work: Work, scheduler: Scheduler) -> None:
        def part_path(number: int) -> str:
            suffix = COMPRESSED_SUFFIXES.get(work.plan.compression or "", "")
            return f"{work.staging}/part-{number:05d}{suffix}"

        files = [
            FileRange(found.index, file.path, 0, file.size, file.size)
            for found in work.inputs
            for file in found.files
        ]
        shares = enumerate(plan_tasks(files, self._workers, self._split_bytes))
        spills = scheduler.run("map", {n: MapAssignment(each, part_path(n)) for n, each in shares})
        reduces = {}
        for number in range(work.plan.settings.num_reducers):
            if segments := [segment for spill in spills for segment in spill[number]]:
                reduces[number] = ReduceAssignment(segments, part_path(number))
            else:
                with open_part(part_path(number)):
                    pass
        scheduler.run("reduce", reduces)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
