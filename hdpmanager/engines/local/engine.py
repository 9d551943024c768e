"""The local engine: map, then reduce, in processes that run from the egg."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
import threading
from pathlib import Path

from hdpmanager.engines.base import Engine, Site, Work
from hdpmanager.engines.honoured import compression_of, refuse_the_rest
from hdpmanager.engines.scheduler import Scheduler, usable_cores
from hdpmanager.engines.splits import cut_input
from hdpmanager.errors import HadoopRunException, os_errors
from hdpmanager.fs.paths import LOCAL, Paths
from hdpmanager.fs.routing import RoutingStore
from hdpmanager.fs.without_hadoop import Stores, check_origin
from hdpmanager.globs import split_origin
from hdpmanager.launch.shipped_files import unpack_shipped
from hdpmanager.options.base import in_bytes
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.plan import JobPlan
from hdpmanager.records.libraries import LIBRARIES_LINK
from hdpmanager.records.splits import open_on_disk
from hdpmanager.worker.hosts.local.host import LocalRun
from hdpmanager.worker.outcome import Tally


class LocalEngine(Engine):
    def __init__(self, options: ManagerOptions) -> None:
        super().__init__()
        self._stores = Stores(options.storage_options)
        self.store = RoutingStore(self._stores.of, LOCAL)
        self.paths = Paths(check_origin=check_origin)
        self._python = options.python
        self._workers = options.workers or usable_cores()
        self._slots = threading.Semaphore(self._workers)
        self._split_bytes = in_bytes(options.split_mb) if options.split_mb else None

    @property
    def site(self) -> Site:
        return Site(python=self._python or Site.python)

    def local_python(self) -> str | None:
        found = shutil.which(self._python or sys.executable)
        return found and os.path.abspath(found)

    def writes_directly(self, folder: str) -> bool:
        return not split_origin(folder)[0]

    def check(self, plan: JobPlan) -> None:
        refuse_the_rest(plan.spec, "the local engine")

    def run(self, work: Work) -> Tally:
        python = self.local_python()
        if not python:
            raise HadoopRunException(
                f"cannot run the interpreter {self._python}. Set python= to a Python 3.9 or newer."
            )
        job_id = f"job_local{secrets.randbelow(10**10)}_0001"
        work.monitor.started(job_id)
        target = work.staging
        is_remote = not self.writes_directly(target)
        # Tasks write on this machine, and the driver copies their files to the store.
        if is_remote:
            self.store.mkdir(target)  # A wrong bucket must fail before the tasks run.
        staging = str(work.folder / "output") if is_remote else target
        with os_errors(f"write in the folder {os.path.dirname(staging)}"):
            os.makedirs(staging)
        with os_errors("write the job's files"), self.servers.resting_afterwards():
            run = self._prepare(work, python, job_id, staging)
            scheduler = Scheduler(
                work.monitor,
                work.plan.egg,
                work.folder,
                run,
                python,
                self.servers,
                self._slots,
                self._workers,
            )
            self._map_and_reduce(work, run, scheduler)
            Path(staging, "_SUCCESS").touch()
        if is_remote:
            work.monitor.began("publish")
            self.store.put(Path(staging), target)
        return scheduler.tally

    def _prepare(self, work: Work, python: str, job_id: str, staging: str) -> LocalRun:
        plan, pieces = work.plan, work.pieces + work.side_pieces
        links = unpack_shipped(plan.files, plan.archives, work.folder)
        if python != sys.executable and (libraries := work.gather(work.libraries(pieces))):
            links[LIBRARIES_LINK] = str(libraries)
        reads_remote = any(split_origin(piece.path)[0] for piece in pieces)
        return LocalRun(
            plan.spec,
            links,
            work.shared_inputs,
            job_id,
            plan.name,
            staging,
            compression_of(plan.spec),
            self._stores.open_piece if reads_remote else open_on_disk,
        )

    def _map_and_reduce(self, work: Work, run: LocalRun, scheduler: Scheduler) -> None:
        shares = cut_input(run.spec, work.pieces, run.open_piece, self._workers, self._split_bytes)
        spills = scheduler.map(dict(enumerate(shares)))
        reducers = range(run.spec.shuffle.reducers)
        scheduler.reduce({n: [segment for each in spills for segment in each[n]] for n in reducers})
