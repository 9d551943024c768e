"""`HadoopJob.preview`, which runs the start of each real input through a whole chain."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from hdpmanager.engines.base import Engine
from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.store import Store
from hdpmanager.plan import JobPlan
from hdpmanager.planning.import_paths import ImportPath
from hdpmanager.records.codecs import decompressed
from hdpmanager.records.formats import make_format, read_records
from hdpmanager.records.formats.base import Batches, Reading, RecordFormat, TableBatch
from hdpmanager.records.input_table import InputTable
from hdpmanager.records.position import Position
from hdpmanager.records.splits import Split
from hdpmanager.running.inputs import find_inputs
from hdpmanager.simulation.phases import WrittenOutput
from hdpmanager.simulation.run import SimulatedJob, as_in_a_task, run_here
from hdpmanager.warning import log_warning, warnings_go_to
from hdpmanager.worker.host import SharedInputs
from hdpmanager.worker.hosts.memory import MemoryRun
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.spec import Source, Spec
from hdpmanager.worker.usercode import loading
from hdpmanager.worker.usercode.code import Code
from hdpmanager.worker.usercode.root_aliases import RootAliases


def preview(plans: Sequence[JobPlan], engine: Engine, count: int) -> SimulatedJob:
    """Run each plan on the start of its inputs, and return the last job. Input jobs come first."""
    for plan in plans:
        if not isinstance(kind_named(plan.spec.kind), PythonKind):
            raise InvalidJobError(
                f"preview runs Python in this process, but {plan.name} is a Command. "
                "Try it in a shell pipe: head INPUT | mapper | LC_ALL=C sort | reducer"
            )
        if words := plan.options.streaming_args:
            raise InvalidJobError(f"preview cannot honour streaming_args ({words[0]})")
    done: dict[str, SimulatedJob] = {}
    for plan in plans:
        with _importable(plan), warnings_go_to(partial(_warn_of, plan)):
            done[plan.output_path] = _JobPreview(plan, engine, done, count).run()
    return done[plans[-1].output_path]


def _warn_of(plan: JobPlan, text: str) -> None:
    log_warning(f"{plan.name}: {text}")


class _JobPreview:
    def __init__(
        self, plan: JobPlan, engine: Engine, earlier: Mapping[str, SimulatedJob], count: int
    ) -> None:
        self._plan = plan
        self._store: Store = engine.store
        self._earlier = earlier
        self._count = count
        self._load_code = cache(partial(_load_code, plan))
        exists = bool(engine.store.stat(plan.output_path))
        found = find_inputs(plan, engine, exists, of_jobs_too=False)
        self._files = {each.index: each.files for each in (*found.main, *found.sides)}
        self._tables = found.tables
        for index, source in enumerate(plan.spec.sources):
            if source.job_output:
                self._tables[index] = self._written(*source.job_output).table

    def _written(self, folder: str, name: str) -> WrittenOutput:
        return self._earlier[folder].written.get(name, WrittenOutput({}))

    def run(self) -> SimulatedJob:
        plan, spec, kind = self._plan, self._plan.spec, kind_named(self._plan.spec.kind)
        assert isinstance(kind, PythonKind)
        with as_in_a_task(spec, plan.files, plan.archives), _restoring(plan.copied_classes):
            sides = {
                name: list(self._side_records(source, index))
                for index, (name, source) in enumerate(spec.side_inputs.items(), len(spec.inputs))
            }
            run = MemoryRun(spec, sides, self._load_code, SharedInputs(tables=self._tables))
            return run_here(kind, run, self._inputs)

    def _format(self, source: Source) -> RecordFormat:
        chosen = source.serializer
        return make_format(self._load_code(chosen) if isinstance(chosen, Code) else chosen)

    def _side_records(self, source: Source, index: int) -> Iterator[Any]:
        form, reading = self._format(source), source.reading(self._plan.spec.max_line_bytes)
        table = self._tables.get(index, InputTable())
        for split in self._splits(source, index):
            yield from read_records(form, split, table.reading(reading, split.path))

    def _inputs(self, spec: Spec) -> Iterator[tuple[Split, RecordFormat]]:
        for index, source in enumerate(spec.inputs):
            count = sys.maxsize if source.job_output else self._count
            form = _FirstRecords(self._format(source), count)
            for split in self._splits(source, index):
                split.input_index = index
                yield split, form
                if not form.left:
                    break

    def _splits(self, source: Source, index: int) -> Iterator[Split]:
        if source.job_output:
            for name, part in self._written(*source.job_output).parts.items():
                yield Split(io.BytesIO(part), f"{source.job_output[0]}/{name}")
            return
        files = self._files.get(index, [])
        with closing(self._store.read(files)) as streams:
            for stream, file in zip(streams, files):
                yield Split(decompressed(file.path, stream), file.path)


class _FirstRecords(RecordFormat, Iterator[Any]):
    """Reads at most `count` records from all of an input's files. A bad record counts too."""

    def __init__(self, form: RecordFormat, count: int) -> None:
        self._form = form
        self.left = count

    def read(self, split: Split, reading: Reading, position: Position) -> Batches:
        for batch in self._form.read(split, reading, position):
            if isinstance(batch, TableBatch):
                table = batch.table.slice(0, min(self.left, batch.table.num_rows))
                self.left -= table.num_rows
                yield batch._replace(table=table)
            else:
                self._batch = batch
                yield self
            if not self.left:
                return

    def __next__(self) -> Any:
        if not self.left:
            raise StopIteration
        self.left -= 1
        try:
            return next(self._batch)
        except StopIteration:
            self.left += 1
            raise


def _load_code(plan: JobPlan, code: Code) -> Any:
    """Load code as a task would, but from the user's own files, which a debugger knows."""
    if code not in plan.originals:
        return loading.load(code, plan.spec.imports)
    original = plan.originals[code]
    return original.load() if isinstance(original, ImportPath) else original


@contextmanager
def _restoring(classes: Sequence[type]) -> Iterator[None]:
    """Restore the classes afterwards, since cloudpickle loads a copy into its original."""
    before = [(each, dict(vars(each))) for each in classes]
    try:
        yield
    finally:
        for each, members in before:
            for name in vars(each).keys() - members.keys():
                delattr(each, name)
            for name, value in members.items():
                if vars(each).get(name) is not value:
                    setattr(each, name, value)


@contextmanager
def _importable(plan: JobPlan) -> Iterator[None]:
    """Make the modules of `root_package` importable, by their short names too."""
    with ExitStack() as cleanup:
        if plan.root_folder and (package := plan.spec.imports.root_package):
            if (above := str(Path(plan.root_folder).parents[package.count(".")])) not in sys.path:
                sys.path.append(above)
            sys.meta_path.insert(0, aliases := RootAliases(package, plan.root_folder))
            cleanup.callback(sys.meta_path.remove, aliases)
        yield
