"""How each input file reaches a mapper: cut into lines by Hadoop, or opened by the task itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from hdpmanager import globs
from hdpmanager.engines.base import FoundInput
from hdpmanager.engines.splits import cutter_for, share_out
from hdpmanager.fs.store import File
from hdpmanager.options.properties import SMALLEST_SPLIT, largest_split, smallest_split
from hdpmanager.records.formats.base import Cutter
from hdpmanager.records.lines import MB
from hdpmanager.records.splits import Piece
from hdpmanager.worker.hosts.streaming.pipes import is_piped
from hdpmanager.worker.spec import Spec

_USUAL_TASK_BYTES = 128 * MB
#: Tasks grow so that there are about this many at most. Hadoop refuses a job of some 100,000.
_MOST_TASKS = 20_000
#: Each file counts this much extra, as opening it takes a few requests.
_FILE_COST = MB // 2


class Routes(NamedTuple):
    #: Hadoop reads the `piped` files by these globs.
    patterns: list[str]
    piped: list[File]
    #: This holds the pieces of each map task that opens its files itself.
    listed: list[list[Piece]]
    #: These give Hadoop's own splits the size that the other tasks have.
    properties: dict[str, str]


def find_routes(spec: Spec, inputs: list[FoundInput], has_ranges: Callable[[str], bool]) -> Routes:
    """Divide the input. A task gets part of a file only if it `has_ranges` for the file's path."""
    routes, own = Routes([], [], [], {}), []
    for found in inputs:
        routes.patterns.extend(found.patterns)
        for file in found.files:
            if is_piped(spec, spec.inputs[found.index], file.path):
                routes.piped.append(file)
            else:
                own.append(Piece.whole(found.index, file.path, file.size))
    if own:  # The inputs' globs would match those files too, and might match the manifests.
        routes.patterns[:] = [globs.escape(file.path) for file in routes.piped]

    def cutter_of(file: Piece) -> Cutter | None:
        return cutter_for(spec, file, None) if has_ranges(file.path) else None

    piped_bytes = sum(file.size for file in routes.piped)
    total = piped_bytes + sum(piece.end + _FILE_COST for piece in own)
    given = largest_split(spec.options.properties)
    share = given or max(_USUAL_TASK_BYTES, total // _MOST_TASKS)
    routes.listed.extend(share_out(spec, own, cutter_of, share, _FILE_COST))
    if routes.piped and not smallest_split(spec.options.properties):
        # Streaming ignores the maximum. It goes by a wanted number of splits, and by the minimum.
        if share > _USUAL_TASK_BYTES:
            routes.properties[SMALLEST_SPLIT] = str(share)
        elif given:
            routes.properties["mapreduce.job.maps"] = str(min(-(-piped_bytes // share), 2**31 - 1))
    # Hadoop needs an input, and the job needs at least one task.
    if not routes.patterns and not routes.listed:
        routes.listed.append([])
    return routes
