"""One job in this process, from its splits to its parts."""

from __future__ import annotations

import logging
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
from hdpmanager.records.lines import split_lines
from hdpmanager.records.parts import SKIPPED_FOLDER
from hdpmanager.records.splits import Piece, Split
from hdpmanager.running.failures import place
from hdpmanager.simulation.combiner_check import CombinerCheck
from hdpmanager.simulation.phases import (
    Task,
    main_parts,
    named_parts,
    new_context,
    noting_place,
    read_back,
    reduced,
)
from hdpmanager.simulation.second_pass import SecondPassWatch
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.protocol.outcome import Tally
from hdpmanager.worker.protocol.settings import Settings
from hdpmanager.worker.shuffle.sampling import KeySample
from hdpmanager.worker.start.process import input_variables

#: Gives the settings to read with and the splits, anew for each pass over the input.
Inputs = Callable[[Settings], tuple[Settings, Iterable[Split]]]

logger = logging.getLogger("hdpmanager")


@dataclass(frozen=True)
class Simulation:
    """What `simulate` and `HadoopJob.preview` return."""

    #: The records that `HadoopJob.cat_output` would yield.
    output: list[Any]
    #: As ``{group: {name: count}}``.
    counters: dict[str, dict[str, int]]
    #: The records of each name that `write_to` got.
    outputs: dict[str, list[Any]] = field(default_factory=dict)
    #: As `HadoopJob.cat_skipped` yields them. `simulate` knows no offsets.
    skipped: list[dict[str, Any]] = field(default_factory=list)


class Outcome(NamedTuple):
    simulation: Simulation
    #: The bytes of the parts of each output. The main one has the empty name.
    parts: dict[str, list[bytes]]


@integers_of_any_size()
def run_here(kind: PythonKind, settings: Settings, inputs: Inputs) -> Outcome:
    rules = settings.shuffle
    if rules.needs_sample:
        sample = KeySample(rules.reducers)
        sampler, _ = _mapped(kind, inputs, settings.for_sampling())
        for line in split_lines(b"".join(sampler.blocks)):
            sample.add(line)
        settings = settings._replace(shuffle=rules._replace(cuts=sample.cuts()))
    mapper, check = _mapped(kind, inputs, settings)
    reducers = []
    if rules.reducers:
        reducers = reduced(kind, settings, mapper.blocks, SecondPassWatch().watching)
    tally = Tally()
    for task in mapper, *reducers:
        tally.add(task.context.tally)
    last = reducers if rules.reducers else [mapper]
    parts = {"": main_parts(last), **named_parts([*reducers, mapper])}
    outputs = {name: read_back(settings, each, name) for name, each in parts.items()}
    output, skipped = outputs.pop(""), outputs.pop(SKIPPED_FOLDER, [])
    for text in tally.warning_texts(lambda warning: place(warning, DiskStore())) + (
        check.warnings(output) if check else []
    ):
        logger.warning("%s", text)
    return Outcome(Simulation(output, tally.counters, outputs, skipped), parts)


def _mapped(
    kind: PythonKind, inputs: Inputs, settings: Settings
) -> tuple[Task, CombinerCheck | None]:
    settings, splits = inputs(settings)
    task = Task(new_context(settings, "map"), [])
    sink = kind.map_sink(task.context, task.blocks.append)
    check = CombinerCheck(kind, task.context, sink) if settings.combiner else None
    for split in splits:
        variables = input_variables(Piece.whole(0, split.path, 0)) if split.path else {}
        with _variables(variables), noting_place(task.context):
            kind.map_split(task.context, split, check or sink)
    sink.close()
    task.context.raise_if_broken()
    return task, check


@contextmanager
def as_in_a_task(
    settings: Settings, files: Mapping[str, Path], archives: Mapping[str, Path]
) -> Iterator[None]:
    """The job's variables are set. If it ships files, a folder with those is the current one."""
    with ExitStack() as cleanup:
        cleanup.enter_context(_variables(settings.variables))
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
