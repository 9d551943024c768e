"""Running a job's tasks in this process, for unit tests."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.planning.arguments import Arguments
from hdpmanager.worker.checks import kind_of_tasks
from hdpmanager.worker.context import Context
from hdpmanager.worker.formats import make_format
from hdpmanager.worker.formats.base import RawFormat, Serializer, as_record
from hdpmanager.worker.lines import decode_lines
from hdpmanager.worker.phases import make_step, map_sink, run_reduce
from hdpmanager.worker.settings import COMMANDS, FUNCTIONS, Settings
from hdpmanager.worker.sorting import LineOrder, line_blocks

__all__ = ["Simulation", "simulate"]


@dataclass(frozen=True)
class Simulation:
    """What `simulate` returns."""

    #: The records that `HadoopJob.cat_output` would yield, with one reducer.
    output: list[Any]
    #: As ``{group: {name: count}}``.
    counters: dict[str, dict[str, int]]


def simulate(
    records: Iterable[Any],
    mapper: Any = None,
    combiner: Any = None,
    reducer: Any = None,
    conf: Any = None,
    serialization: Mapping[str, str | type[Serializer]] | None = None,
    sort_values: bool = False,
) -> Simulation:
    """Run classes or functions in this process, so that a debugger and coverage work.

    `records` are what ``map`` should get, or the lines for a map function. For functions, `conf`
    is the dict of properties. The user's exception comes through as it is.
    """
    given = Arguments(dict(locals()))
    roles = ("mapper", "combiner", "reducer")
    tasks = {role: _imported(given[role]) for role in roles}
    settings = _settings(given, tasks)
    context = Context(settings, "map")
    blocks: list[bytes] = []
    _map(context, tasks["mapper"], list(records), blocks)
    if settings.num_reducers:
        order = LineOrder(whole_lines=False)
        lines = sorted(line for block in blocks for line in order.sortable(block))
        blocks = []
        reducing = Context(settings._replace(conf=deepcopy(conf)), "reduce")
        if lines:
            run_reduce(reducing, map(order.restored, line_blocks(lines)), blocks.append)
        context.tally.add(reducing.tally)
    return Simulation(_read(b"".join(blocks), settings), context.tally.counters)


def _imported(task: Any) -> Any:
    return pkgutil.resolve_name(task) if isinstance(task, str) else task


def _settings(given: Arguments, tasks: dict[str, Any]) -> Settings:
    kind = kind_of_tasks(tasks.items())
    serializers = given.serializers()
    if kind == COMMANDS:
        raise InvalidJobError("a Command cannot run in this process. Use a HadoopManager.")
    if tasks["combiner"] and not tasks["reducer"]:
        raise InvalidJobError("a combiner needs a reducer")
    settings = Settings(
        combiner=tasks["combiner"],
        reducer=tasks["reducer"],
        num_reducers=1 if tasks["reducer"] else 0,
        inter=serializers.get("inter", "json"),
        output=serializers.get("output", "json"),
        conf=deepcopy(given["conf"]),  # each phase has its own, as in a job
        sort_values=bool(given["sort_values"]),
    )
    if kind != FUNCTIONS:
        return settings
    if serializers:
        raise InvalidJobError("serialization does not apply to tasks that are functions")
    return settings.for_kind(kind)._replace(properties=given.variables("conf"))


def _map(context: Context, mapper: Any, records: list[Any], blocks: list[bytes]) -> None:
    sink = map_sink(context, blocks.append)
    step = make_step(context, mapper, "map")
    if context.settings.kind == FUNCTIONS:
        offsets = accumulate((len(line.encode()) + 1 for line in records), initial=0)
        step.run(zip(offsets, records), sink)
    else:
        if wanted := step.line_filter():  # it sees lines, so other records are written as JSON
            as_line = make_format("json").dumps
            records = [r for r in records if wanted(r if isinstance(r, str) else as_line(r))]
        step.run(zip(records), sink)
    step.finish(sink)
    sink.close()
    context.raise_if_broken()


def _read(data: bytes, settings: Settings) -> list[Any]:
    form = make_format(settings.output)
    lines = decode_lines(data, "utf-8", "surrogateescape")
    if isinstance(form, RawFormat):
        return [as_record(line.split("\t")) for line in lines]
    return list(map(form.read_record, lines))
