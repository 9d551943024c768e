"""The arguments of `HadoopManager`, in the order of its signature."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hdpmanager.options import checks
from hdpmanager.options.base import Options, option

ENGINES = {"local": "LocalEngine", "hadoop": "HadoopEngine", "spark": "SparkEngine"}

_FILES_TOO = ("run", "fs")


class ManagerOptions(Options):
    hadoop_home: str | None = option(
        None, checks.local_path, "The folder of a Hadoop installation.", commands=_FILES_TOO
    )
    hadoop_fs_default_name: str | None = option(
        None,
        checks.text,
        "The file system for paths without a scheme, such as `hdfs://nn:8020`. If it has a path,"
        " relative paths start there.",
        commands=_FILES_TOO,
    )
    hadoop_job_tracker: str | None = option(
        None, checks.text, "The YARN ResourceManager as `host:port`, or `local`."
    )
    engine: str | None = option(
        None,
        checks.OneOf(*ENGINES),
        "Where jobs run. Default: on Hadoop if any of the three above is given. Without a home, "
        "Hadoop is found by `HADOOP_HOME`, then `PATH`. Spark takes the active session, or a new "
        "one.",
        flag_help="Where the job runs. spark starts a session.",
        commands=_FILES_TOO,
    )
    streaming_jar: str | None = option(
        None, checks.local_path, "Overrides the search below Hadoop's home."
    )
    python: str | None = option(
        None,
        checks.local_path,
        "The interpreter for tasks. Default: this one locally, `python3` on Hadoop, and the "
        "executors' own on Spark.",
    )
    properties: Mapping[str, str] = option(
        {}, checks.variables, "Hadoop properties for every job.", commands=()
    )
    workers: int | None = option(
        None,
        checks.positive_count,
        "How many processes the local engine runs at once, or among how many cores Spark's input "
        "is shared. Default: the usable cores.",
    )
    memory_mb: float = option(
        256, checks.megabytes, "The memory that each task's buffers are sized for."
    )
    split_mb: float | None = option(
        None,
        checks.megabytes,
        "The input for one map task, locally or on Spark. Default: an equal share for each worker.",
    )
    tmp_dir: str | None = option(
        None, checks.local_path, "Where scratch files and temporary outputs go."
    )
    keep_temp: bool = option(
        False, checks.truth, "Leave scratch files and temporary outputs when the manager is closed."
    )
    progress: bool | None = option(
        None,
        checks.flag,
        "Show progress on standard error. Default: only on a terminal or in a notebook.",
    )
    import_seconds: int = option(
        60, checks.positive_count, "How long `create_job` waits for the job's code to be imported."
    )
    storage_options: Mapping[str, Any] = option(
        {},
        checks.secrets,
        "On the local engine: fsspec's settings for object stores, such as `key`, `secret` and "
        '`endpoint_url`. Those for one kind of store may stand apart, as in `{"s3": {...}}`.',
        commands=(),
    )
    spark: Any = option(
        None, checks.anything, "A `SparkSession` to run the jobs on. It stays yours.", commands=()
    )
