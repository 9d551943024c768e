"""Running a job's tasks in this process, for unit tests."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from itertools import accumulate
from typing import Any, Literal

from hdpmanager.errors import InvalidJobError
from hdpmanager.launch.shipped_files import find_shipped
from hdpmanager.options.job import JobOptions
from hdpmanager.planning.spec import plan_in_process
from hdpmanager.records.formats import FormatLike
from hdpmanager.records.formats.base import Batch, Reading, RecordFormat
from hdpmanager.records.position import Position
from hdpmanager.records.serializers import make_serializer
from hdpmanager.records.splits import Split
from hdpmanager.simulation.run import Simulation, as_in_a_task, run_here
from hdpmanager.warning import warn
from hdpmanager.worker.hosts.memory import MemoryRun
from hdpmanager.worker.spec import Spec

__all__ = ["Simulation", "simulate"]


def simulate(
    records: Iterable[Any],
    mapper: Any = None,
    combiner: Any = None,
    reducer: Any = None,
    conf: Any = None,
    serialization: Mapping[str, FormatLike] | None = None,
    sort_values: bool | str | Callable[[Any], Any] = False,
    *,
    sort_keys: bool | Literal["ascending", "descending"] = False,
    side_inputs: Mapping[str, Iterable[Any]] | None = None,
    max_errors: float = 0,
    input_path: str | None = None,
    **options: Any,
) -> Simulation:
    """Run classes or functions in this process, so that a debugger and coverage work.

    Your exception comes through as it is.

    :param records: What ``map`` should get, or the lines for a function with a writer. With a dict
        of mappers, a dict that has the records for each of its keys.
    :param conf: For functions with a writer, the dict of properties.
    :param side_inputs: The records of each side input, by its name.
    :param input_path: What the mapper sees as its file. In a dict of mappers, each sees its key.
    :param options: Other arguments of `create_job`, such as `num_reducers`, `env` and `files`.
    """
    if refused := options.keys() & {"input_paths", "input_jobs", "streaming_args"}:
        raise InvalidJobError(f"simulate cannot take {min(refused)}. Try job.preview(100).")
    if isinstance(records, str):
        warn(
            "simulate takes each character of a str for a record. Give it a list of records, or "
            "for a file use job.preview()."
        )
    is_by_key = callable(sort_values) or isinstance(sort_values, str)
    chosen = JobOptions(
        mapper=mapper,
        combiner=combiner,
        reducer=reducer,
        serialization=serialization or None,
        sort_values=sort_values if is_by_key else bool(sort_values),
        sort_keys=sort_keys,
        max_errors=max_errors,
        **options,
    )
    kind, spec = plan_in_process(chosen, conf)
    given = {path: list(each) for path, each in _by_input(records, mapper, input_path).items()}
    sides = {name: _side_records(name, each) for name, each in (side_inputs or {}).items()}

    def inputs(spec: Spec) -> Iterator[tuple[Split, RecordFormat]]:
        for index, (path, own) in enumerate(given.items()):
            split = Split(io.BytesIO(), path and os.fspath(path))
            split.input_index = index
            # A mapper may change its records, and the sampling pass comes before the real one.
            yield split, _GivenRecords(deepcopy(own) if spec.shuffle.sampled_ranges else own)

    with as_in_a_task(spec, *find_shipped(chosen.files, chosen.archives)):
        return run_here(kind, MemoryRun(spec, sides), inputs).simulation


def _side_records(name: str, records: Any) -> list[Any]:
    if isinstance(records, (str, bytes, Mapping)) or not isinstance(records, Iterable):
        raise InvalidJobError(f"simulate takes the side input {name!r} as a list of its records")
    return list(records)


def _by_input(records: Any, mapper: Any, input_path: str | None) -> dict[Any, Iterable[Any]]:
    if not isinstance(mapper, Mapping):
        return {input_path: records}
    if not isinstance(records, Mapping) or records.keys() != mapper.keys():
        raise InvalidJobError("with a dict of mappers, records must be a dict with the same keys")
    return {path: records[path] for path in mapper}


class _GivenRecords(RecordFormat):
    def __init__(self, records: list[Any]) -> None:
        self._records = records

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
        records = position.enter(self._records)
        if reading.with_offsets:
            offsets = accumulate((len(line.encode()) + 1 for line in self._records), initial=0)
            records = zip(offsets, records)
        elif wanted := reading.wanted:  # The filter takes lines, so other records become JSON.
            as_line = make_serializer("json").dumps
            records = filter(lambda r: wanted(r if isinstance(r, str) else as_line(r)), records)
        yield records
        position.leave()
