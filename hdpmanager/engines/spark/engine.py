"""The Spark engine: one Spark job for each job, with the local engine's tasks inside."""

from __future__ import annotations

import pickle
import re
import secrets
import tarfile
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Thread

from hdpmanager.engines.base import Engine, Site, TaskFailed, Work
from hdpmanager.engines.honoured import compression_of, refuse_the_rest
from hdpmanager.engines.spark import shim
from hdpmanager.engines.spark.exchange import (
    NOTES_FOLDER,
    RUN_FILE,
    SHIPPED_FILE,
    Notes,
    SparkRun,
    Ticket,
)
from hdpmanager.engines.spark.query import archives_for, query_for
from hdpmanager.engines.spark.routing import slots_for
from hdpmanager.engines.spark.session import Session, summary
from hdpmanager.engines.splits import cut_input
from hdpmanager.errors import (
    HadoopRunException,
    HdpError,
    InvalidJobError,
    JobCancelled,
    os_errors,
)
from hdpmanager.fs.paths import LOCAL, Paths, child
from hdpmanager.fs.routing import RoutingStore
from hdpmanager.fs.without_hadoop import Stores, check_origin
from hdpmanager.globs import split_origin
from hdpmanager.interpreter import PICKLE_PROTOCOL
from hdpmanager.launch.shipped_files import unpack_shipped
from hdpmanager.options.base import in_bytes
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.plan import JobPlan
from hdpmanager.records.splits import Piece
from hdpmanager.warning import warn
from hdpmanager.worker.hosts.local.host import LocalRun
from hdpmanager.worker.outcome import Tally

_NAME = "the Spark engine"
_SECONDS_TO_CANCEL = 30
#: Spark 3.5 hands a reducer 10,000 rows at once, whatever their size, so its rows must be small.
_ROW_BYTES, _ROW_BYTES_BEFORE_4 = 2**17, 2**12


class SparkEngine(Engine):
    def __init__(self, options: ManagerOptions) -> None:
        super().__init__()
        _refuse_others_options(options)
        self._options = options
        self.session = Session(options.spark)
        self.spark = self.session.spark
        try:
            self.paths = self._paths(options.hadoop_fs_default_name)
        except HdpError:
            self.session.close()
            raise
        self._stores = Stores({}, self.session.site, self.paths.origin)
        self.store = RoutingStore(self._stores.of, self.paths.origin)

    def _paths(self, given: str | None) -> Paths:
        """Follow Spark, to which a path with no scheme is on its default file system."""
        origin, start = split_origin(given or self.session.default_file_system or "file:/")
        if not origin:
            raise InvalidJobError(f"the default file system must be a URL, not {start!r}")
        if origin == LOCAL:
            return Paths(check_origin=_check_origin)
        _check_origin(origin)
        home = f"/user/{self.session.user}"
        return Paths(origin, lambda: home if start == "/" else start, lambda: home, _check_origin)

    @property
    def site(self) -> Site:
        return Site(python=self._options.python or Site.python)

    def close(self) -> None:
        super().close()
        self.session.close()

    def check(self, plan: JobPlan) -> None:
        refuse_the_rest(plan.spec, _NAME)

    def run(self, work: Work) -> Tally:
        job_id = f"job_spark{secrets.randbelow(10**10)}_0001"
        work.monitor.started(job_id, self.session.page)
        shares = self._shares(work)
        # The name extends the staging folder's, so that a later run clears both away.
        folder = f"{work.staging}.spark"
        notes = Notes(self.store, folder)
        try:
            with os_errors("prepare the job's files"):
                archives = archives_for(work, self.session, self.paths, self._options.python)
                self._put_job(work, job_id, folder)
            ticket = pickle.dumps(Ticket(self._stores, folder), PICKLE_PROTOCOL)
            reducers = work.plan.spec.shuffle.reducers

            def collect() -> None:
                self.session.label_this_thread(job_id, work.plan.name)
                query_for(self.spark, job_id, archives, ticket, shares, reducers).collect()

            self._watch(work, job_id, collect, notes, {"map": len(shares), "reduce": reducers})
            work.monitor.began("publish")
            self.store.mkdir(work.staging)
            notes.move_files(work.staging)
            self.store.put_bytes(b"", child(work.staging, "_SUCCESS"))
        finally:
            with suppress(HdpError):  # The next run removes what is left.
                self.store.remove([child(folder, RUN_FILE)])  # A late attempt looks for this.
                self.store.remove([folder])
        return notes.total()

    def _shares(self, work: Work) -> list[list[Piece]]:
        options = self._options
        shares = cut_input(
            work.plan.spec,
            work.pieces,
            self._stores.open_piece,
            options.workers or self.session.cores,
            in_bytes(options.split_mb) if options.split_mb else None,
            is_far=lambda piece: not self.paths.qualified(piece.path).startswith(LOCAL),
        )
        return shares or [[]]

    def _put_job(self, work: Work, job_id: str, folder: str) -> None:
        plan, origin = work.plan, self.paths.origin
        self.store.mkdir(folder, private=True)
        self.store.mkdir(child(folder, NOTES_FOLDER))
        if links := unpack_shipped(plan.files, plan.archives, work.folder):
            with tarfile.open(work.folder / SHIPPED_FILE, "w") as tar:
                tar.add(work.folder / "shipped", "shipped")
            self.store.put(work.folder / SHIPPED_FILE, child(folder, SHIPPED_FILE))
        local = LocalRun(plan.spec, links, work.shared_inputs, job_id, plan.name)
        local = local._replace(
            compression=compression_of(plan.spec), origin="file:" if origin == LOCAL else origin
        )
        inputs = (*work.inputs.main, *work.inputs.sides)
        run = SparkRun(
            local,
            self._options.python,
            [piece for found in inputs for piece in found.pieces[:1]],
            slots_for(plan.spec.shuffle.reducers),
            _ROW_BYTES if self.session.version >= (4, 0) else _ROW_BYTES_BEFORE_4,
        )
        self.store.put_bytes(pickle.dumps(run, PICKLE_PROTOCOL), child(folder, RUN_FILE))

    def _watch(
        self,
        work: Work,
        job_id: str,
        collect: Callable[[], None],
        notes: Notes,
        tasks: dict[str, int],
    ) -> None:
        """Run Spark's job in a thread, and follow the notes until it ends or must be ended."""
        work.monitor.began("map")
        ending, pause = _in_a_thread(collect), 0.0
        try:
            while True:
                has_ended = bool(wait([ending], max(pause, 0.1)).done)
                if work.monitor.cancelled.is_set():
                    raise JobCancelled
                start = time.monotonic()
                _report_news(work, notes, tasks)
                pause = min(5 * (time.monotonic() - start), 5)  # Many notes are slow to list.
                if has_ended:
                    break
        finally:
            # A cancel that comes before Spark has the job does nothing, so it is repeated.
            deadline = time.monotonic() + _SECONDS_TO_CANCEL
            while not ending.done() and time.monotonic() < deadline:
                self.session.cancel(job_id)
                wait([ending], 0.5)
        if error := ending.exception():
            work.monitor.log(str(error))
            raise _in_our_words(error)
        for phase, count in tasks.items():
            if missing := count - len(notes.done[phase]):
                raise HadoopRunException(
                    f"Spark has ended, but {missing} {phase} tasks left no note"
                )


def _report_news(work: Work, notes: Notes, tasks: dict[str, int]) -> None:
    for note in notes.read_new():
        for line in note.printed:
            work.monitor.log(line)
            work.monitor.printed(line)
        for text in note.warnings:
            warn(text)
        if note.failure:
            raise TaskFailed(note.failure)
    phase = "reduce" if tasks["reduce"] and len(notes.done["map"]) == tasks["map"] else "map"
    work.monitor.began(phase)
    for each in dict.fromkeys(["map", phase]):
        work.monitor.advance(each, 100 * len(notes.done[each]) // tasks[each], 100, "%")


def _in_a_thread(action: Callable[[], None]) -> Future[None]:
    ending: Future[None] = Future()

    def run() -> None:
        try:
            action()
            ending.set_result(None)
        except BaseException as error:
            ending.set_exception(error)

    Thread(target=run, daemon=True).start()
    return ending


def _in_our_words(error: BaseException) -> HadoopRunException:
    text = str(error)
    if ours := re.search(f"(?s)RuntimeError: {shim.QUOTE}(.*?){shim.QUOTE}", text):
        return HadoopRunException(ours[1])
    if re.search("(?i)indeterminate|checksum mismatch", text):
        return HadoopRunException(
            "Spark has lost an executor, and a mapper that ran again gave other records than "
            "before. Run the job again, and give any random numbers a seed that the record decides."
        )
    if re.search(r"No module named '(pyarrow|pandas)'|must be installed|_VERSION_MISMATCH", text):
        return HadoopRunException(
            "the Python of Spark's executors must have the driver's version, and pyarrow and "
            "pandas. Name such a one in the variable PYSPARK_PYTHON, before the session starts."
        )
    if re.search(r"SPARK_JOB_CANCELLED|OPERATION_CANCELED|Job \d+ cancelled", text):
        return JobCancelled(f"the job was cancelled from outside: {summary(error)}")
    return HadoopRunException(f"Spark has failed: {summary(error)}")


def _check_origin(origin: str) -> None:
    if origin == LOCAL:
        raise InvalidJobError(
            "this session's default file system is not the disk, so its executors are not taken to "
            "share one. Give manager.upload(path) as an input, and fetch an output with job.save."
        )
    check_origin(origin, _NAME)


def _refuse_others_options(options: ManagerOptions) -> None:
    if options.storage_options:
        raise InvalidJobError(
            "storage_options is for the local engine, since Spark would show it in the query's "
            "plan. The driver and the executors take credentials from their own environment."
        )
    for name in {"hadoop_home", "hadoop_job_tracker", "streaming_jar"}.intersection(
        options.changed()
    ):
        raise InvalidJobError(
            f"{name} is for Hadoop's engine. Spark's session says where jobs run."
        )
