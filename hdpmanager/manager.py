"""The manager. Tasks import this module with the user's code, so most of its imports are lazy."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, cast

from hdpmanager import errors
from hdpmanager.options.base import Options
from hdpmanager.options.checks import refuse_unknown
from hdpmanager.options.job import JobOptions
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.worker.usercode.loading import refuse_while_importing

if TYPE_CHECKING:
    from hdpmanager.fs.paths import PathLike
    from hdpmanager.job import HadoopJob, JobLike
    from hdpmanager.options.input import Input
    from hdpmanager.records.formats import FormatLike
    from hdpmanager.worker.command import Command

    CodeLike = Union[str, Callable[..., Any], Command, None]

F = TypeVar("F")


def _documented(options: type[Options]) -> Callable[[F], F]:
    def add_parameters(public: F) -> F:
        summary = (public.__doc__ or "").replace("    ", "")
        public.__doc__ = f"{summary}\n{options.as_parameters()}"
        return public

    return add_parameters


def _suggesting_names(create_job: F) -> F:
    """Make a misspelt argument raise `InvalidJobError` with advice, in place of a TypeError."""
    function: Any = create_job

    @wraps(function)
    def checked(self: Any, **arguments: Any) -> Any:
        refuse_unknown(arguments, JobOptions.declared, "argument")
        return function(self, **arguments)

    return cast(F, checked)


def _arguments(local_names: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in local_names.items() if name != "self"}


@_documented(ManagerOptions)
class HadoopManager:
    """Makes and runs jobs, on this machine, Hadoop or Spark, and owns their temporary files."""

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
        import_seconds: int = 60,
        storage_options: Mapping[str, Any] | None = None,
        spark: Any = None,
    ) -> None:
        options = ManagerOptions(**_arguments(locals()))
        refuse_while_importing()
        if not hasattr(os, "fork"):
            raise errors.InvalidJobError(
                "jobs need Linux or macOS. On Windows, run Python inside WSL (wsl --install). "
                "hdpmanager.testing.simulate works here as it is."
            )

        from hdpmanager import termination
        from hdpmanager.egg.build import EggBuilder
        from hdpmanager.engines.base import make_engine
        from hdpmanager.fs.files import HadoopFs
        from hdpmanager.fs.scratch import Scratch
        from hdpmanager.planning.planner import Planner
        from hdpmanager.running.chain import Chains
        from hdpmanager.running.passes import ManagerServices

        self._engine = make_engine(options)
        self._store, self._paths = self._engine.store, self._engine.paths
        self._scratch = Scratch(self._store, self._paths, options.tmp_dir, options.keep_temp)
        eggs = EggBuilder(self._scratch.new_folder)
        self._planner = Planner(self._engine, self._scratch, eggs, options)
        self._chains = Chains(ManagerServices(self._engine, self._scratch, eggs, options.progress))
        #: The file system that this manager's jobs read and write.
        self.fs = HadoopFs(self)
        self._process_id = os.getpid()
        self._closing = threading.RLock()
        atexit.register(self.close)
        termination.close_on_sigterm(self._cancel_and_close)

    @_documented(JobOptions)
    @_suggesting_names
    def create_job(
        self,
        *,
        input_paths: PathLike | Input | Iterable[PathLike | Input] | None = None,
        input_jobs: JobLike | Iterable[JobLike] | None = None,
        output_path: PathLike | None = None,
        mapper: CodeLike | Mapping[Any, CodeLike] = None,
        reducer: CodeLike = None,
        combiner: CodeLike = None,
        num_reducers: int | None = None,
        serialization: Mapping[str, FormatLike] | None = None,
        conf: Any = None,
        job_env: Mapping[str, Any] | None = None,
        root_package: str | None = None,
        skip_missing_input_paths: bool = False,
        name: str | None = None,
        overwrite: bool | Literal["partitions"] | None = None,
        files: PathLike | Iterable[PathLike] | None = None,
        archives: PathLike | Iterable[PathLike] | None = None,
        env: Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        encoding_errors: str = "strict",
        sort_values: bool | str | Callable[[Any], Any] = False,
        compression: Literal["gzip", "bzip2", "zstd", "xz", "deflate"] | None = None,
        properties: Mapping[str, Any] | None = None,
        streaming_args: Iterable[str] | None = None,
        output_separator: str | None = None,
        max_errors: float = 0,
        max_line_mb: float = 256,
        resume: bool | Literal["files"] = False,
        code_version: str | None = None,
        split: bool = True,
        sort_keys: bool | Literal["ascending", "descending"] = False,
        side_inputs: Mapping[str, JobLike | PathLike | Input] | None = None,
        partition_by: str | Iterable[str] | None = None,
        part_mb: float | None = None,
        retries: int | None = None,
        allow_empty_input: bool = False,
    ) -> HadoopJob:
        """Check and package a job. No input or output is looked at yet.

        A mistake in the arguments raises `InvalidJobError`.
        """
        arguments = _arguments(locals())
        from hdpmanager.job import HadoopJob

        return HadoopJob(self, **arguments)

    def upload(self, path: PathLike) -> str:
        """Make a local file, folder or glob readable by jobs, and return a path for `input_paths`.

        On Hadoop the files are copied to the manager's temporary space. The local engine needs no
        copy.
        """
        from hdpmanager.fs.uploading import upload

        self._chains.check_open()
        local, uploaded = upload(path, self._store, self._paths, self._scratch)
        self.fs._uploads[uploaded] = local
        return uploaded

    def input_from(
        self, data: Any, serializer: FormatLike | None = None, mapper: CodeLike = None
    ) -> Input:
        """Write data to the manager's temporary space, and return an `Input` that reads it.

        :param data: An iterable of records, a pandas DataFrame or an Arrow table. On Spark it may
            also be a DataFrame of Spark's. A table's rows come to the mapper as dicts.
        :param serializer: The format to keep it in. Default: pickle, or for a table Parquet. For
            tasks that take only lines, give a list of lines and ``"raw"``.
        :param mapper: This input's own mapper.
        """
        from hdpmanager.handover.given_data import stored_as_input

        self._chains.check_open()
        return stored_as_input(data, serializer, mapper, self._engine, self._scratch)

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

    def _cancel_and_close(self) -> None:
        self._close(cancel=True)

    def _close(self, cancel: bool) -> None:
        from hdpmanager import termination

        if os.getpid() != self._process_id:  # A fork must not remove what its parent uses.
            return
        atexit.unregister(self.close)
        try:
            self._chains.close(cancel)
        finally:
            with self._closing:  # After SIGTERM, two threads come here.
                self._engine.close()
                self._scratch.close()
            termination.forget(self._cancel_and_close)
