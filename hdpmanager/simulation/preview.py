"""`HadoopJob.preview`: the start of each real input, through a whole chain."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from hdpmanager.engines.base import Engine
from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.store import File, Store
from hdpmanager.plan import JobPlan
from hdpmanager.planning.import_paths import ImportPath
from hdpmanager.records.codecs import decompressed
from hdpmanager.records.formats import make_format, read_records
from hdpmanager.records.splits import Split
from hdpmanager.running.inputs import find_inputs, with_meant_patterns
from hdpmanager.simulation.given import FirstRecords, with_side_records
from hdpmanager.simulation.run import Outcome, as_in_a_task, run_here
from hdpmanager.worker.kinds.base import PythonKind
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.protocol.settings import Settings, Source
from hdpmanager.worker.usercode import loading
from hdpmanager.worker.usercode.code import Code
from hdpmanager.worker.usercode.root_aliases import RootAliases


def preview(plans: Sequence[JobPlan], engine: Engine, count: int) -> Outcome:
    """`plans` has the inputs first, and the job that was asked for last."""
    for plan in plans:
        if not isinstance(kind_named(plan.settings.kind), PythonKind):
            raise InvalidJobError(
                f"preview runs Python in this process, but {plan.name} is a Command. "
                "Try it in a shell pipe: head INPUT | mapper | LC_ALL=C sort | reducer"
            )
        if words := plan.options.streaming_args:
            raise InvalidJobError(f"preview cannot honour streaming_args ({words[0]})")
    outcomes: dict[str, Outcome] = {}
    for plan in plans:
        with _importable(plan):
            outcomes[plan.output_path] = _JobPreview(plan, engine, outcomes, count).run()
    return outcomes[plans[-1].output_path]


class _JobPreview:
    def __init__(
        self, plan: JobPlan, engine: Engine, earlier: Mapping[str, Outcome], count: int
    ) -> None:
        self._plan = plan
        self._store: Store = engine.store
        self._earlier = earlier
        self._count = count
        self._files = _real_files(plan, engine)

    def run(self) -> Outcome:
        plan, kind = self._plan, kind_named(self._plan.settings.kind)
        assert isinstance(kind, PythonKind)
        with (
            as_in_a_task(plan.settings, plan.files, plan.archives),
            _restoring(plan.copied_classes),
        ):
            settings = _with_own_code(plan)
            sides = {
                name: list(self._side_records(settings, source, len(settings.inputs) + number))
                for number, (name, source) in enumerate(settings.side_inputs.items())
            }
            return run_here(kind, with_side_records(settings, sides), self._inputs)

    def _side_records(self, settings: Settings, source: Source, index: int) -> Iterator[Any]:
        form, reading = make_format(source.serializer), source.reading(settings.max_line_bytes)
        for split in self._splits(source, index):
            yield from read_records(form, split, reading)

    def _inputs(self, settings: Settings) -> tuple[Settings, Iterator[Split]]:
        readers = [
            FirstRecords(
                make_format(each.serializer), sys.maxsize if each.job_output else self._count
            )
            for each in settings.inputs
        ]

        def splits() -> Iterator[Split]:
            for index, (source, reader) in enumerate(zip(settings.inputs, readers)):
                for split in self._splits(source, index):
                    split.input_index = index
                    yield split
                    if not reader.left:
                        break

        inputs = tuple(
            source._replace(serializer=reader) for source, reader in zip(settings.inputs, readers)
        )
        return settings._replace(inputs=inputs), splits()

    def _splits(self, source: Source, index: int) -> Iterator[Split]:
        if source.job_output:
            folder, name = source.job_output
            for number, part in enumerate(self._earlier[folder].parts.get(name, ())):
                path = "/".join(filter(None, [folder, name, f"part-{number:05d}"]))
                yield Split(io.BytesIO(part), path)
            return
        files = self._files.get(index, [])
        with closing(self._store.read(files)) as streams:
            for stream, file in zip(streams, files):
                yield Split(decompressed(file.path, stream), file.path)


def _real_files(plan: JobPlan, engine: Engine) -> dict[int, list[File]]:
    """By the place of their source in the settings. Other jobs' outputs are not looked at."""
    real = {index: each for index, each in enumerate(plan.settings.sources) if not each.job_output}
    if not real:
        return {}
    # Side inputs are looked up as inputs are, but must not count as overlapping them.
    main = [index for index in real if index < len(plan.settings.inputs)]
    settings = plan.settings._replace(
        inputs=tuple(real[index] for index in main),
        side_inputs={str(index): each for index, each in real.items() if index not in main},
    )
    looked_up = with_meant_patterns(replace(plan, settings=settings), engine.store)
    exists = bool(engine.store.stat(plan.output_path))
    found = find_inputs(
        looked_up, engine, exists, may_be_none=len(main) < len(plan.settings.inputs)
    )
    return {list(real)[each.index]: each.files for each in found}


def _with_own_code(plan: JobPlan) -> Settings:
    """Load what tasks would. Modules come from the user's own files, which a debugger knows."""

    @cache
    def load_code(code: Code) -> Any:
        if code not in plan.originals:
            return loading.load(code, settings.imports)
        original = plan.originals[code]
        return original.load() if isinstance(original, ImportPath) else original

    def load(reference: Any) -> Any:
        return load_code(reference) if isinstance(reference, Code) else reference

    def loaded(source: Source) -> Source:
        return source._replace(mapper=load(source.mapper), serializer=load(source.serializer))

    settings = plan.settings
    names = "combiner", "reducer", "conf", "value_key", "inter", "output"
    return settings._replace(
        inputs=tuple(map(loaded, settings.inputs)),
        side_inputs={name: loaded(each) for name, each in settings.side_inputs.items()},
        **{name: load(getattr(settings, name)) for name in names},
    )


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
    """Under `root_package`, its modules have their short names too."""
    with ExitStack() as cleanup:
        if plan.root_folder and (package := plan.settings.imports.root_package):
            if (above := str(Path(plan.root_folder).parents[package.count(".")])) not in sys.path:
                sys.path.append(above)
            sys.meta_path.insert(0, aliases := RootAliases(package, plan.root_folder))
            cleanup.callback(sys.meta_path.remove, aliases)
        yield
