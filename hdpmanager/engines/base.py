"""What an engine is given, and what it gives back."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.paths import Paths
from hdpmanager.fs.store import File, Store
from hdpmanager.launch.task_processes import TaskServers
from hdpmanager.options.manager import ENGINES, ManagerOptions
from hdpmanager.plan import JobPlan
from hdpmanager.records.codecs import codec_of
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.input_table import InputTable
from hdpmanager.records.libraries import Library
from hdpmanager.records.parts import part_name
from hdpmanager.records.splits import Piece
from hdpmanager.worker.host import SharedInputs
from hdpmanager.worker.outcome import Failure, Tally


@dataclass(frozen=True)
class FoundInput:
    """Holds the files that one of a job's sources stands for in this run."""

    #: This is the source's position in the spec's `sources`.
    index: int
    files: list[File]
    #: Hadoop reads these files, and no others, by these globs.
    patterns: list[str]
    table: InputTable | None = None
    #: This is the version of a table that has a log.
    version: int | None = None

    @property
    def pieces(self) -> list[Piece]:
        return [Piece.whole(self.index, file.path, file.size) for file in self.files]


@dataclass(frozen=True)
class FoundInputs:
    #: This holds each source's glob, escaped where a name such as ``r[1].txt`` exists as written.
    patterns: list[str]
    main: list[FoundInput]
    sides: list[FoundInput]
    #: A walk of these globs finds all the files again, and passes over what `where` has rejected.
    walked: list[str]

    @property
    def files(self) -> list[File]:
        return [file for each in (*self.main, *self.sides) for file in each.files]

    @property
    def is_empty(self) -> bool:
        return not any(each.files for each in self.main)

    @property
    def tables(self) -> dict[int, InputTable]:
        return {each.index: each.table for each in (*self.main, *self.sides) if each.table}


class TaskMonitor(Protocol):
    """Is told what tasks do, and says when they must stop."""

    cancelled: threading.Event

    def log(self, line: str) -> None: ...

    def printed(self, line: str) -> None:
        """Take a line that the user's code has printed."""

    def began(self, phase: str) -> None: ...

    def advance(self, phase: str, done: int, total: int, unit: str) -> None: ...


class Monitor(TaskMonitor, Protocol):
    def announce(self, text: str) -> None:
        """Log a step of the run, at a level that users commonly show."""

    def started(self, job_id: str, tracking_url: str | None = None) -> None: ...


@dataclass(frozen=True)
class Work:
    plan: JobPlan
    inputs: FoundInputs
    #: The driver has found this out for the tasks. `shared_inputs` adds what `inputs` says.
    shared: SharedInputs
    #: The engine makes this folder for the parts, and the driver publishes it.
    staging: str
    #: This local folder starts empty, and lasts for the run.
    folder: Path
    monitor: Monitor
    #: This returns a folder that holds the installed ones among some libraries, if there are any.
    gather: Callable[[Iterable[Library]], Path | None]

    def libraries(self, files: Iterable[Piece]) -> set[Library]:
        """Return the libraries for the job's formats, and for the given files' codecs."""
        spec = self.plan.spec
        libraries = {library for form in spec.bare_formats for library in form.libraries}
        part = part_name(0, spec.bare_output_format, spec.options.compression)
        paths = {part, *(file.path for file in files)}
        libraries.update(codec.library for codec in map(codec_of, paths) if codec)
        return libraries | {ARROW} if self.plan.needs_arrow else libraries

    @property
    def pieces(self) -> list[Piece]:
        """One whole piece for each file of the main inputs."""
        return [piece for found in self.inputs.main for piece in found.pieces]

    @property
    def side_pieces(self) -> list[Piece]:
        return [piece for found in self.inputs.sides for piece in found.pieces]

    @property
    def shared_inputs(self) -> SharedInputs:
        sides = zip(self.plan.spec.side_inputs, self.inputs.sides)
        side_files = {name: found.pieces for name, found in sides}
        return self.shared._replace(side_files=side_files, tables=self.inputs.tables)


@dataclass(frozen=True)
class Site:
    """Says how to call Hadoop Streaming. The defaults stand in when no cluster is at hand."""

    hadoop: str = "hadoop"
    jar: str = "hadoop-streaming.jar"
    python: str = "python3"
    properties: Mapping[str, str] = field(default_factory=dict)


class TaskFailed(Exception):
    """Carries a task's `Failure` out of an engine. The driver turns it into a `TaskError`."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.error)
        self.failure = failure


class Engine(ABC):
    store: Store
    paths: Paths
    #: This is the Spark session, if the engine has one.
    spark: Any = None

    def __init__(self) -> None:
        #: These run an egg on this machine: for local tasks, and for any engine's trial import.
        self.servers = TaskServers()

    @property
    @abstractmethod
    def site(self) -> Site: ...

    def local_python(self) -> str | None:
        """Return the path of the tasks' interpreter, if it is on this machine."""
        return None

    def writes_directly(self, folder: str) -> bool:
        """Tell whether tasks write straight into a folder, where their files outlast a failure."""
        return False

    def close(self) -> None:
        """End whatever the engine has started."""
        self.servers.rest()

    @abstractmethod
    def check(self, plan: JobPlan) -> None:
        """Raise `InvalidJobError` for a plan that this engine cannot run as it is meant."""

    @abstractmethod
    def run(self, work: Work) -> Tally:
        """Fill the staging folder, or raise. In either case nothing is left running."""


def make_engine(options: ManagerOptions) -> Engine:
    names_hadoop = (
        options.hadoop_home or options.hadoop_fs_default_name or options.hadoop_job_tracker
    )
    name = options.engine or ("hadoop" if names_hadoop else "local")
    if options.spark is not None:
        if options.engine not in (None, "spark"):
            raise InvalidJobError(f"spark is a session to run on, but engine is {options.engine!r}")
        name = "spark"
    engine: Engine = getattr(import_module(f"hdpmanager.engines.{name}.engine"), ENGINES[name])(
        options
    )
    return engine
