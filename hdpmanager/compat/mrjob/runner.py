"""The runner that ``make_runner()`` returns. It runs a chain with one job for each step."""

from __future__ import annotations

import logging
import marshal
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NoReturn

from hdpmanager import globs
from hdpmanager.compat.mrjob.api.compat import jobconf_from_dict
from hdpmanager.compat.mrjob.api.step import MRStep
from hdpmanager.compat.mrjob.conf import refuse_settings
from hdpmanager.compat.mrjob.script_place import files_at_import
from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.paths import LOCAL
from hdpmanager.job import HadoopJob
from hdpmanager.launch.shipped_files import linked
from hdpmanager.manager import HadoopManager
from hdpmanager.options.properties import REDUCES, RESHAPING
from hdpmanager.options.streaming import EXIT_IS_FAILURE, KEY_FIELD_PARTITIONER, PARTITIONER_OPTIONS
from hdpmanager.records.formats.whole_file import WholeFile
from hdpmanager.worker.outcome import Counters, described

#: mrjob sets these properties to make Hadoop sort values. A job's own key options build on them.
_SORT_VALUES = {"stream.num.map.output.key.fields": "2", PARTITIONER_OPTIONS: "-k1,1"}


class Runner:
    def __init__(self, job: Any) -> None:
        self._job, self._options = job, job.options
        name = self._options.runner or "inline"
        if name not in ("inline", "local", "hadoop", "spark"):
            raise InvalidJobError(
                f"hdpmanager has no runner {name}. Use -r inline, local, hadoop or spark."
            )
        if not job._steps:
            raise InvalidJobError(f"{type(job).__name__} has no mapper, reducer or steps")
        refuse_settings(self._options.conf_paths, name)
        if self._options.verbose or self._options.quiet:
            logging.getLogger("hdpmanager").setLevel(
                "DEBUG" if self._options.verbose else "WARNING"
            )
        self._engine = "local" if name == "inline" else name
        self._on_hadoop, self._is_inline = name == "hadoop", name == "inline"
        self._cleanup = ExitStack()
        self._folder = self._cleanup.enter_context(tempfile.TemporaryDirectory())
        self._manager = self._cleanup.enter_context(self._new_manager())
        self._last: HadoopJob | None = None
        self._counters: list[Counters] = []

    def _new_manager(self) -> HadoopManager:
        options = self._options
        if (
            options.python_bin
            and " " in options.python_bin
            and not os.path.exists(options.python_bin)
        ):
            raise InvalidJobError(f"--python-bin takes a program alone, not {options.python_bin!r}")
        program = self._on_hadoop and options.hadoop_bin
        return HadoopManager(
            Path(shutil.which(program) or program).absolute().parent.parent if program else None,
            engine=self._engine,
            streaming_jar=options.hadoop_streaming_jar,
            python=options.python_bin,
            workers=options.num_cores,
            tmp_dir=options.local_tmp_dir if self._engine == "local" else None,
            progress=False if options.quiet else None,
            properties={} if self._on_hadoop else {"mapreduce.job.counters.max": 10**9},
        )

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *error: Any) -> None:
        self._cleanup.__exit__(*error)

    @property
    def fs(self) -> NoReturn:
        raise InvalidJobError("hdpmanager has no runner.fs. For the output, use cat_output().")

    def cleanup(self) -> None:
        self._cleanup.close()

    def run(self) -> None:
        shared, jobs = self._shared_arguments(), list[HadoopJob]()
        for number, step in enumerate(self._job._steps):
            source = {"input_jobs": jobs[-1]} if jobs else {"input_paths": self._inputs()}
            jobs.append(
                self._manager.create_job(**shared, **source, **self._arguments(number, step))
            )
        self._last = jobs[-1]
        self._last.run()
        self._counters = [job._node.finished.result.counters for job in jobs if job._node.finished]
        for number, counters in enumerate(self._counters, 1):
            if counters and not self._options.quiet:
                print(
                    f"Counters of step {number}:", *described(counters), sep="\n", file=sys.stderr
                )

    def _inputs(self) -> list[str]:
        paths = []
        for path in self._options.args or ["-"]:
            if path == "-":
                path = os.path.join(tempfile.mkdtemp(dir=self._folder), "standard input")
                with open(path, "wb") as copy:
                    copy.writelines(self._job.stdin)
            is_local = globs.split_origin(path)[0] in ("", LOCAL)
            paths.append(self._manager.upload(path) if is_local else path)
        return paths

    def _shared_arguments(self) -> dict[str, Any]:
        job, options, folder = self._job, self._options, self._folder
        script = filter(None, [job.mr_job_script()])
        named = [*options.upload_files, *options.upload_dirs, *options.py_files]
        files = _each_once([*script, *job._file_arguments, *job.files(), *job.dirs(), *named])
        # mrjob's tasks run in the folder of their files, and can import from it.
        imported = [os.path.basename(path) for path in options.py_files]
        imported += ["."] * any(path.endswith(".py") or os.path.isdir(path) for path in files[1:])
        search = os.pathsep.join(filter(None, [*imported, options.cmdenv.get("PYTHONPATH")]))
        shipped, variables = linked(files, folder), {}
        if self._is_inline:
            read = files_at_import.mirror(tempfile.mkdtemp(dir=folder), options.args)
            names = set(map(os.path.basename, shipped))
            shipped += [path for path in read if os.path.basename(path) not in names]
            variables = files_at_import.variables(job.mr_job_script())
        return {
            "mapper": type(job),
            "files": shipped,
            "archives": linked(
                [*job.archives(), *options.upload_archives], folder, is_archive=True
            ),
            "env": {
                **options.cmdenv,
                **({"PYTHONPATH": search} if search else {}),
                **variables,
            },
        }

    def _arguments(self, number: int, step: MRStep) -> dict[str, Any]:
        job, is_last = self._job, number == len(self._job._steps) - 1
        if step["mapper_raw"] and number:
            raise InvalidJobError("only the first step can have mapper_raw")
        given = {**job.jobconf(), **self._options.jobconf, **(step["jobconf"] or {})}
        properties = {name: value for name, value in given.items() if value is not None}
        reducers = jobconf_from_dict(properties, REDUCES[0])
        properties = {name: value for name, value in properties.items() if name not in REDUCES}
        words = {
            "-inputformat": not number and job.hadoop_input_format(),
            "-outputformat": is_last and job.hadoop_output_format(),
            "-partitioner": job.partitioner(),
            "-libjars": ",".join(map(os.path.abspath, job.libjars())),
        }
        sorts_values = bool(job.sort_values())
        has_own_keys = words["-partitioner"] or any(
            name.startswith(RESHAPING) and name != EXIT_IS_FAILURE for name in properties
        )
        if sorts_values and has_own_keys:
            sorts_values, properties = False, {**_SORT_VALUES, **properties}
            words["-partitioner"] = words["-partitioner"] or KEY_FIELD_PARTITIONER
        if reducers is not None and step.has("reducer"):
            properties[REDUCES[0]] = reducers
        return {
            "name": f"{type(job).__name__}, step {number + 1} of {len(job._steps)}",
            "reducer": type(job) if step.has("reducer") else None,
            "num_reducers": None if step.has("reducer") else 0,
            "conf": (job._given, number, _plain_attributes(type(job))),
            "serialization": {
                "input": WholeFile(binary=True) if step["mapper_raw"] else "raw",
                "output": "raw",
            },
            "sort_values": sorts_values and step.has("reducer"),
            "properties": properties,
            "streaming_args": [word for pair in words.items() if pair[1] for word in pair],
            "output_path": self._options.output_dir if is_last else None,
            "overwrite": True if self._engine == "local" else None,
        }

    def counters(self) -> list[Counters]:
        return self._counters

    def get_output_dir(self) -> str:
        return self._ran().get_output_path()

    def cat_output(self) -> Iterator[bytes]:
        return self._ran().output()._stored_lines()

    stream_output = cat_output

    def _ran(self) -> HadoopJob:
        if not self._last:
            raise InvalidJobError("there is no output before runner.run()")
        return self._last


def _each_once(paths: Iterable[str]) -> list[str]:
    return list({os.path.abspath(path): path for path in paths}.values())


def _plain_attributes(job_class: type) -> dict[str, Any]:
    """Return the class's plain data, since inline tasks would see a driver's changes to it."""
    found = {}
    for name, value in vars(job_class).items():
        with suppress(ValueError):
            if not name.startswith("__") and marshal.dumps(value):
                found[name] = value
    return found
