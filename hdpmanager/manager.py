"""`HadoopManager`. Job modules import it, so every task does: the rest loads when one is made."""

from __future__ import annotations

import atexit
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hdpmanager import errors
from hdpmanager.worker.loading import refuse_while_importing

if TYPE_CHECKING:
    from hdpmanager.fs.paths import PathLike
    from hdpmanager.job import HadoopJob


class HadoopManager:
    """Makes and runs jobs, on this machine or on Hadoop, and owns their temporary files.

    :param hadoop_home: The folder of a Hadoop installation.
    :param hadoop_fs_default_name: The file system for paths without a scheme, such as
        ``hdfs://nn:8020``. If it has a path, relative paths start there.
    :param hadoop_job_tracker: ``host:port`` of the YARN ResourceManager, or ``"local"``.
    :param engine: ``"local"`` or ``"hadoop"``. Default: Hadoop if any of the three above is given.
        Without a home, Hadoop is found by ``HADOOP_HOME``, then ``PATH``.
    :param streaming_jar: Overrides the search below the home.
    :param python: The interpreter for tasks. Default: this one locally, ``python3`` on Hadoop.
    :param properties: Hadoop properties for every job.
    :param workers: Local engine: how many processes run at once. Default: the usable cores.
    :param memory_mb: The memory that each task's buffers are sized for.
    :param split_mb: Local engine: the input for one map task. Default: an equal share per worker.
    :param tmp_dir: Where scratch files and temporary outputs go.
    :param keep_temp: Leave them when the manager is closed.
    :param progress: Progress on standard error. Default: only on a terminal or in a notebook.
    """

    HadoopRunException = errors.HadoopRunException

    def __init__(
        self,
        hadoop_home: PathLike | None = None,
        hadoop_fs_default_name: str | None = None,
        hadoop_job_tracker: str | None = None,
        *,
        engine: str | None = None,
        streaming_jar: PathLike | None = None,
        python: PathLike | None = None,
        properties: Mapping[str, Any] | None = None,
        workers: int | None = None,
        memory_mb: float = 256,
        split_mb: float | None = None,
        tmp_dir: PathLike | None = None,
        keep_temp: bool = False,
        progress: bool | None = None,
    ) -> None:
        values = dict(locals())
        refuse_while_importing()

        from hdpmanager.egg.build import EggBuilder
        from hdpmanager.engines.base import EngineOptions
        from hdpmanager.engines.registry import ENGINES, make_engine
        from hdpmanager.fs.files import HadoopFs
        from hdpmanager.planning.arguments import Arguments
        from hdpmanager.planning.planner import Planner
        from hdpmanager.running.chain import Chains
        from hdpmanager.running.runner import Workplace
        from hdpmanager.scratch import Scratch

        given = Arguments(values)
        options = EngineOptions(
            hadoop_home=given.path("hadoop_home"),
            fs_default_name=given.text("hadoop_fs_default_name"),
            job_tracker=given.text("hadoop_job_tracker"),
            streaming_jar=given.path("streaming_jar"),
            python=given.path("python"),
            properties=given.variables("properties"),
            workers=given.count("workers", least=1),
            split_bytes=given.megabytes("split_mb"),
        )
        self._engine = make_engine(given.choice("engine", ENGINES), options)
        self._scratch = Scratch(
            self._engine.store, self._engine.paths, given.path("tmp_dir"), bool(keep_temp)
        )
        self._planner = Planner(
            self._engine,
            self._scratch,
            EggBuilder(self._scratch.new_folder),
            options.properties,
            given.megabytes("memory_mb") or 256 * 2**20,
        )
        self._chains = Chains(Workplace(self._engine, self._scratch, given.flag("progress")))
        #: The file system that this manager's jobs read and write.
        self.fs = HadoopFs(self)
        self._process_id = os.getpid()
        atexit.register(self.close)

    def create_job(self, **kwargs: Any) -> HadoopJob:
        """Check and package a job. The arguments are those of `HadoopJob`."""
        from inspect import signature

        from hdpmanager.job import HadoopJob
        from hdpmanager.planning.arguments import refuse_unknown

        refuse_unknown(kwargs, list(signature(HadoopJob).parameters)[1:], "argument")
        return HadoopJob(self, **kwargs)

    def close(self) -> None:
        """Wait for running jobs, then remove the temporary files and outputs.

        Leaving the ``with`` block does the same, but cancels the jobs if an exception is on its
        way out. A manager that was never closed is closed when the program ends.
        """
        self._close(cancel=False)

    def __enter__(self) -> HadoopManager:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._close(cancel=error_type is not None)

    def _close(self, cancel: bool) -> None:
        if os.getpid() != self._process_id:  # a fork must not remove what its parent uses
            return
        atexit.unregister(self.close)
        try:
            self._chains.close(cancel)
        finally:
            self._scratch.close()
