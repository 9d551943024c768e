"""The arguments of `create_job`, in the order of its signature."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hdpmanager.options import checks
from hdpmanager.options.base import Options, option
from hdpmanager.options.input import Input
from hdpmanager.records.codecs import CODECS
from hdpmanager.records.format_table import FORMATS, SERIALIZER_NAMES, format_names, quoted

_RUN_AND_SCRIPT = ("run", "script")
_RUN_AND_TASK = ("run", "task")
_EVERY_JOB = ("run", "script", "stream")
_PYTHON = ("classes", "functions")


class JobOptions(Options):
    input_paths: tuple[Input, ...] | None = option(
        None,
        checks.inputs,
        "Files, folders, globs or `Input` objects. Each must match at least one file.",
        commands=(),
        is_resolved=True,
    )
    input_jobs: Any = option(
        None,
        checks.anything,
        "Jobs to run first, whose output is this job's input.",
        commands=(),
        is_resolved=True,
    )
    output_path: str | None = option(
        None,
        checks.path,
        "The output folder. Default: a temporary one.",
        commands=(),
        is_resolved=True,
    )
    mapper: Any = option(
        None,
        checks.job_code,
        "A class, a function, a `Command`, or a path such as `jobs.Words` or `jobs.py:Words`. A "
        "dict gives each input path or input job its own.",
        flag_help="A class or function, such as jobs.Words or jobs.py:Words.",
        is_resolved=True,
    )
    reducer: Any = option(
        None,
        checks.job_code,
        "As `mapper`, but not a dict. A function of the values alone, such as `sum`, `len` or "
        "`statistics.mean`, gives each key with its result.",
        flag_help="As --mapper, or a function of the values, such as sum, len or statistics.mean.",
        is_resolved=True,
    )
    combiner: Any = option(
        None, checks.job_code, "As `reducer`. A `Reducer` class may serve.", is_resolved=True
    )
    num_reducers: int | None = option(
        None,
        checks.count,
        "By default 1 with a reducer, else 0. With 0 the mapper writes the output.",
        commands=_RUN_AND_SCRIPT,
    )
    serialization: Mapping[str, Any] = option(
        {},
        checks.serializers,
        'The formats of `input`, `inter` and `output`. Each is `"json"` (the default), '
        '`"pickle"`, `"raw"` or a `Serializer` subclass. Input and output also take '
        f"`{quoted(format_names(is_written=True))}`, and input "
        f"`{quoted(format_names(is_written=False))}` or a `FileFormat`.",
        flag_help="The format of input, inter or output: "
        f"{', '.join([*SERIALIZER_NAMES, *FORMATS])}, "
        "one with settings such as \"input=csv(delimiter=';')\", or an import path.",
        commands=_RUN_AND_TASK,
        only_for=("classes", "mrjob"),
        is_resolved=True,
    )
    conf: Any = option(
        None,
        checks.anything,
        "What tasks see as `self.conf`. It may be any picklable object.",
        flag_help="What tasks see as self.conf.",
        commands=_RUN_AND_TASK,
        only_for=("classes", "mrjob"),
        is_resolved=True,
    )
    job_env: Mapping[str, Any] = option(
        {},
        checks.job_env,
        "What the egg holds: `packages`, `modules`, `package_data`, `requires`.",
        flag_help="What the egg holds: packages=A,B, modules=A,B, requires=A,B or "
        "package_data=[PACKAGE:]GLOB.",
        commands=_RUN_AND_SCRIPT,
        is_resolved=True,
    )
    root_package: str | None = option(
        None, checks.text, "The package where import paths start.", is_resolved=True
    )
    skip_missing_input_paths: bool = option(
        False, checks.flag, "Leave out inputs that match no file, and log which.", is_resolved=True
    )
    name: str | None = option(
        None, checks.text, "The job's name. Default: the mapper's.", is_resolved=True
    )
    overwrite: bool | str | None = option(
        None,
        checks.flag_or_partitions,
        'Replace an existing output, once the new one is complete. `"partitions"` replaces only '
        "the partitions that the run writes. Default: only a temporary output, or when run as an "
        "input job.",
        flag_help="Replace an existing output, once the new one is complete.",
        commands=_EVERY_JOB,
        changes_output=False,
    )
    files: tuple[str, ...] = option(
        (),
        checks.paths,
        "Local files or folders that every task finds in its working directory, by base name.",
        is_resolved=True,
    )
    archives: tuple[str, ...] = option(
        (),
        checks.paths,
        "Local zip or tar files that every task finds unpacked there. The folder is named like "
        "the archive without its suffix.",
        is_resolved=True,
    )
    env: Mapping[str, str] = option({}, checks.variables, "Environment variables for tasks.")
    encoding: str = option(
        "utf-8",
        checks.text,
        "How the bytes of the input paths become text, as in `bytes.decode`.",
        commands=_RUN_AND_SCRIPT,
        only_for=_PYTHON,
        is_resolved=True,
    )
    encoding_errors: str = option(
        "strict",
        checks.text,
        "What to do with bytes that do not decode, such as `replace`.",
        commands=_RUN_AND_SCRIPT,
        only_for=_PYTHON,
        is_resolved=True,
    )
    sort_values: Any = option(
        False,
        checks.flag_or_function,
        "The reducer gets each key's values in Python's order. A function sorts them by a key, "
        "as in `sorted`.",
        flag_help="The reducer gets each key's values in Python's order.",
        commands=_EVERY_JOB,
    )
    compression: str | None = option(
        None,
        checks.OneOf(*(name for name, codec in CODECS.items() if codec.writer)),
        "How the output is compressed.",
        commands=_RUN_AND_SCRIPT,
    )
    properties: Mapping[str, str] = option(
        {},
        checks.variables,
        "Hadoop properties, which functions also get as their `conf`.",
        commands=_RUN_AND_TASK,
    )
    streaming_args: tuple[str, ...] = option(
        (),
        checks.texts,
        "Further arguments for Streaming. Other engines refuse those that they cannot honour.",
        flag_help="One more argument for Streaming, as in --streaming-args=-verbose.",
    )
    output_separator: str | None = option(
        None,
        checks.separator,
        "Between key and value in a function's output. Default: a tab.",
        only_for=("functions",),
    )
    max_errors: float = option(
        0,
        checks.count_or_infinity,
        "How many input records the whole job may skip, because they do not decode or the mapper"
        " raises. `math.inf` skips any number.",
        commands=_RUN_AND_SCRIPT,
        only_for=_PYTHON,
        needs_driver=True,
    )
    max_line_mb: float = option(
        256,
        checks.megabytes,
        "A longer input line, row or whole file is refused.",
        commands=_RUN_AND_SCRIPT,
    )
    resume: bool | str = option(
        False,
        checks.flag_or_files,
        'Keep a finished output that was made from the same code, settings and inputs. `"files"` '
        "keeps what came from each unchanged input file, after a failure too.",
        flag_help="Keep a finished output that was made from the same code, settings and inputs.",
        commands=_RUN_AND_SCRIPT,
        changes_output=False,
        needs_driver=True,
    )
    code_version: str | None = option(
        None,
        checks.text,
        "Stands for the code in the comparison that `resume` makes.",
        commands=_RUN_AND_SCRIPT,
        changes_output=False,
    )
    split: bool = option(
        True,
        checks.flag,
        "With False, each file goes whole, in order, to one mapper.",
        commands=_EVERY_JOB,
    )
    sort_keys: bool | str = option(
        False,
        checks.direction,
        'With True or `"descending"`, the parts are one whole in Python\'s order of the keys.',
        flag_help="The parts are one whole in Python's order of the keys.",
        commands=_RUN_AND_SCRIPT,
        only_for=_PYTHON,
    )
    side_inputs: Mapping[str, Any] = option(
        {},
        checks.sources,
        "Jobs, named outputs, paths or `Input` objects, by the names that tasks give `side_input`.",
        flag_help="A name for side_input, and its file, folder or glob.",
        commands=_RUN_AND_SCRIPT,
        only_for=_PYTHON,
        is_resolved=True,
    )
    partition_by: tuple[str, ...] = option(
        (),
        checks.partition_columns,
        "Columns that leave each output record and name its folder, as in `day=2024-05-01`.",
        only_for=("classes",),
        needs_driver=True,
    )
    part_mb: float | None = option(
        None,
        checks.megabytes,
        "A task closes a part at about this size, and begins the next.",
        commands=_RUN_AND_SCRIPT,
        only_for=_PYTHON,
        needs_driver=True,
    )
    retries: int | None = option(
        None,
        checks.count,
        "How often a task runs again after an exception in your code, with a growing pause. "
        "Default: on Hadoop as the cluster is set, and elsewhere never.",
        commands=_EVERY_JOB,
        changes_output=False,
    )
    allow_empty_input: bool = option(
        False,
        checks.flag,
        "An input path may match no file. With no file at all, the output is empty.",
        commands=_EVERY_JOB,
        changes_output=False,
        needs_driver=True,
    )

    @property
    def replaces_partitions(self) -> bool:
        return self.overwrite == "partitions"

    @property
    def resumes_files(self) -> bool:
        return self.resume == "files"
