"""The stand-in for ``mrjob.job``."""

from __future__ import annotations

import fileinput
import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any, ClassVar

from hdpmanager.compat.mrjob import this_task
from hdpmanager.compat.mrjob.api.protocol import Pair
from hdpmanager.compat.mrjob.api.step import ROLES, MRStep
from hdpmanager.compat.mrjob.api.util import expand_path, log_to_stream, to_lines
from hdpmanager.compat.mrjob.arguments import Arguments
from hdpmanager.compat.mrjob.substeps import Substeps
from hdpmanager.worker.usercode.loading import is_importing

if TYPE_CHECKING:
    from hdpmanager.compat.mrjob.runner import Runner

__all__ = ["MRJob", "MRStep"]


class MRJob(Arguments, Substeps):
    ARCHIVES: ClassVar[Sequence[str]] = ()
    DIRS: ClassVar[Sequence[str]] = ()
    FILES: ClassVar[Sequence[str]] = ()
    LIBJARS: ClassVar[Sequence[str]] = ()
    JOBCONF: ClassVar[Mapping[str, Any]] = {}
    HADOOP_INPUT_FORMAT: str | None = None
    HADOOP_OUTPUT_FORMAT: str | None = None
    PARTITIONER: str | None = None
    SORT_VALUES: bool | None = None

    _task_kind = "mrjob"
    _task_prelude = "hdpmanager.compat.mrjob.stand_in"

    def __init__(self, args: Sequence[str] | None = None) -> None:
        self.stdin: Any = getattr(sys.stdin, "buffer", sys.stdin)
        self.stdout: Any = getattr(sys.stdout, "buffer", sys.stdout)
        self.stderr: Any = getattr(sys.stderr, "buffer", sys.stderr)
        super().__init__(args)

    def sandbox(
        self,
        stdin: Iterable[bytes] | None = None,
        stdout: IO[bytes] | None = None,
        stderr: IO[bytes] | None = None,
    ) -> MRJob:
        self.stdin, self.stdout, self.stderr = (
            stdin or io.BytesIO(),
            stdout or io.BytesIO(),
            stderr or io.BytesIO(),
        )
        return self

    @classmethod
    def run(cls) -> None:
        if not is_importing():  # a script need not have a __main__ block
            cls().execute()

    def execute(self) -> None:
        for role in ROLES:
            if getattr(self.options, f"run_{role}"):
                getattr(self, f"run_{role}")(self.options.step_num)
                return
        self.run_job()

    def run_job(self) -> None:
        with self.make_runner() as runner:
            runner.run()
            wanted = self.options.cat_output
            if not self.options.output_dir if wanted is None else wanted:
                self.stdout.writelines(runner.cat_output())
                self.stdout.flush()

    def is_task(self) -> bool:
        return bool(this_task.context) or any(
            getattr(self.options, f"run_{role}") for role in ROLES
        )

    @classmethod
    def set_up_logging(cls, quiet: bool = False, verbose: bool = False, stream: Any = None) -> None:
        if not quiet:
            log_to_stream("__main__", stream, debug=verbose)

    def make_runner(self) -> Runner:
        from hdpmanager.compat.mrjob.runner import Runner

        return Runner(self)

    def run_mapper(self, step_num: int = 0) -> None:
        self._run_alone(step_num, "mapper")

    def run_combiner(self, step_num: int = 0) -> None:
        self._run_alone(step_num, "combiner")

    def run_reducer(self, step_num: int = 0) -> None:
        self._run_alone(step_num, "reducer")

    def _run_alone(self, step_num: int, role: str) -> None:
        paths = self.options.args
        with fileinput.FileInput(paths, mode="rb", openhook=fileinput.hook_compressed) as files:
            lines = (line.rstrip(b"\r\n") for line in (files if paths else self.stdin))
            read, write = self.pick_protocols(step_num, role)
            pairs = self._output_pairs(step_num, role, map(read, lines))
            self.stdout.writelines(write(key, value) + b"\n" for key, value in pairs)

    def parse_output(self, chunks: Iterable[bytes]) -> Iterator[Pair]:
        return map(self.output_protocol().read, to_lines(chunks))

    def parse_output_line(self, line: bytes) -> Pair:
        return next(self.parse_output([line]))

    def increment_counter(self, group: Any, counter: Any, amount: int = 1) -> None:
        if not isinstance(amount, int):
            raise TypeError(f"a counter's amount must be an int, not {amount!r}")
        group, counter = (str(name).replace(",", ";") for name in (group, counter))
        if not (context := this_task.context):
            self.stderr.write(f"reporter:counter:{group},{counter},{amount:d}\n".encode())
        else:
            context.count_freely(group, counter, amount)

    def set_status(self, msg: Any) -> None:
        if this_task.context:
            this_task.context.status(str(msg))
        else:
            self.stderr.write(f"reporter:status:{msg}\n".encode())

    def jobconf(self) -> dict[str, Any]:
        return dict(self.JOBCONF)

    def sort_values(self) -> bool | None:
        return self.SORT_VALUES

    def hadoop_input_format(self) -> str | None:
        return self.HADOOP_INPUT_FORMAT

    def hadoop_output_format(self) -> str | None:
        return self.HADOOP_OUTPUT_FORMAT

    def partitioner(self) -> str | None:
        return self.PARTITIONER

    def files(self) -> list[str]:
        return self._beside_script(self.FILES)

    def dirs(self) -> list[str]:
        return self._beside_script(self.DIRS)

    def archives(self) -> list[str]:
        return self._beside_script(self.ARCHIVES)

    def libjars(self) -> list[str]:
        return self._beside_script(self.LIBJARS)

    @classmethod
    def mr_job_script(cls) -> str | None:
        return getattr(sys.modules.get(cls.__module__), "__file__", None)

    def _beside_script(self, paths: Sequence[str]) -> list[str]:
        if isinstance(paths, str):
            raise TypeError(f"FILES and its kin must be lists, not {paths!r}")
        folder = os.path.dirname(self.mr_job_script() or "")
        return [os.path.join(folder, expand_path(path) or "") for path in paths]
