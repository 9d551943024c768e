"""One job in this process, from its splits to its parts."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hdpmanager.fs.disk import DiskStore
from hdpmanager.interpreter import integers_of_any_size
from hdpmanager.launch.shipped_files import unpack_shipped
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.lines import split_lines
from hdpmanager.records.parts import SKIPPED_FOLDER
from hdpmanager.records.splits import Piece, Split
from hdpmanager.running.failures import give_warnings
from hdpmanager.simulation.combiner_check import CombinerCheck
from hdpmanager.simulation.phases import (
    WrittenOutput,
    noting_place,
    outputs_of,
    read_back,
    reduce_all,
    task_in,
)
from hdpmanager.simulation.second_pass import SecondPassWatch
from hdpmanager.worker.host import input_variables
from hdpmanager.worker.hosts.memory import MemoryRun
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.shuffle.sampling import find_cuts
from hdpmanager.worker.spec import Spec

#: Such a function gives each split with its format, anew for each pass over the input.
Inputs = Callable[[Spec], Iterable[tuple[Split, RecordFormat]]]


@dataclass(frozen=True)
class Simulation:
    """Holds the result of `simulate` or `HadoopJob.preview`."""

    #: The records that `HadoopJob.cat_output` would yield.
    output: list[Any]
    #: The user's own counters, as ``{group: {name: count}}``.
    counters: dict[str, dict[str, int]]
    #: The records of each named output, by the name that `write_to` got.
    outputs: dict[str, list[Any]] = field(default_factory=dict)
    #: The skipped records, as `HadoopJob.cat_skipped` yields them. `simulate` knows no offsets.
    skipped: list[dict[str, Any]] = field(default_factory=list)


class SimulatedJob(NamedTuple):
    simulation: Simulation
    #: The main output has the empty name.
    written: dict[str, WrittenOutput]


@integers_of_any_size()
def run_here(kind: PythonKind, run: MemoryRun, inputs: Inputs) -> SimulatedJob:
    reducers = run.spec.shuffle.reducers
    if run.spec.sampling:
        _map_all(kind, sampling := run.again(run.spec.sampling), inputs)
        lines = split_lines(b"".join(sampling.files.values()))
        run.shared = run.shared._replace(key_cuts=find_cuts(reducers, lines))
    check = _map_all(kind, run, inputs)
    if reducers:
        reduce_all(kind, run, SecondPassWatch().watching)
    written = outputs_of(run)
    outputs = {name: read_back(run, each, name) for name, each in written.items()}
    output, skipped = outputs.pop(""), outputs.pop(SKIPPED_FOLDER, [])
    give_warnings(run.tally, DiskStore())
    if check:
        check.warn_of_change(output)
    return SimulatedJob(Simulation(output, run.tally.counters, outputs, skipped), written)


def _map_all(kind: PythonKind, run: MemoryRun, inputs: Inputs) -> CombinerCheck | None:
    with task_in(run, "map") as (context, write):
        sink = kind.map_sink(context, write)
        check = CombinerCheck(kind, run, context, sink) if run.spec.combiner else None
        for split, form in inputs(run.spec):
            piece = Piece.whole(0, split.path or "", 0)
            variables = input_variables(piece, context.host.uri_of(piece)) if split.path else {}
            with _variables(variables), noting_place(context):
                kind.map_split(context, split, check or sink, form)
        sink.close()
    return check


@contextmanager
def as_in_a_task(
    spec: Spec, files: Mapping[str, Path], archives: Mapping[str, Path]
) -> Iterator[None]:
    """Set the job's variables and, if the job ships files, change to a folder that holds them."""
    with ExitStack() as cleanup:
        cleanup.enter_context(_variables(spec.variables))
        if files or archives:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            unpack_shipped(files, archives, folder)
            cleanup.callback(os.chdir, os.getcwd())
            os.chdir(folder / "shipped")
        yield


@contextmanager
def _variables(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
