"""How each input file reaches a mapper: cut into lines by Hadoop, or opened by the task itself."""

from __future__ import annotations

from typing import NamedTuple

from hdpmanager import globs
from hdpmanager.engines.base import Work
from hdpmanager.fs.paths import child
from hdpmanager.fs.store import File, Store
from hdpmanager.records.codecs import codec_of
from hdpmanager.records.lines import MB
from hdpmanager.records.splits import Piece
from hdpmanager.worker.hosts.streaming.pipes import MANIFEST_SUFFIX, is_piped, write_manifest
from hdpmanager.worker.spec import Spec

_TASK_BYTES = 128 * MB
#: Each file counts this much extra, so that a task gets no more than a command line holds.
_FILE_COST = MB // 2
#: A file has few pieces, since a task copies all of it to read only some row groups.
_MOST_PIECES = 8


class Routes(NamedTuple):
    #: Hadoop reads the `piped` files by these globs.
    patterns: list[str]
    piped: list[File]
    #: This holds the pieces of each map task that opens its files itself.
    listed: list[list[Piece]]


def find_routes(work: Work) -> Routes:
    spec = work.plan.spec
    routes, own = Routes([], [], []), []
    for found in work.inputs.main:
        piped = []
        for file in found.files:
            if is_piped(spec, spec.inputs[found.index], file.path):
                piped.append(file)
            else:
                own += _pieces(spec, Piece.whole(found.index, file.path, file.size))
        is_all = len(piped) == len(found.files)
        routes.patterns.extend(
            found.patterns if is_all else (globs.escape(file.path) for file in piped)
        )
        routes.piped.extend(piped)
    room, capacity = 0, _task_bytes(spec)
    for piece in own:
        if (cost := piece.end - piece.start + _FILE_COST) > room:
            routes.listed.append([])
            room = capacity
        routes.listed[-1].append(piece)
        room -= cost
    # Hadoop needs an input, and the job needs at least one task.
    if not routes.patterns and not routes.listed:
        routes.listed.append([])
    return routes


def _pieces(spec: Spec, file: Piece) -> list[Piece]:
    count = 1
    if (
        spec.inputs[file.input_index].bare_format.has_row_groups
        and spec.options.split
        and not codec_of(file.path)
    ):
        count = min(max(-(-file.end // _task_bytes(spec)), 1), _MOST_PIECES)
    cuts = [file.end * number // count for number in range(count + 1)]
    return [file._replace(start=start, end=end) for start, end in zip(cuts, cuts[1:])]


def _task_bytes(spec: Spec) -> int:
    names = ("mapreduce.input.fileinputformat.split.maxsize", "mapred.max.split.size")
    sizes = (spec.options.properties.get(name, "") for name in names)
    return min([_TASK_BYTES, *(max(int(size), 1) for size in sizes if size.isdecimal())])


def put_manifests(work: Work, listed: list[list[Piece]], store: Store) -> str:
    """Put a manifest for each task in `listed` on the store, and return the glob for all."""
    local = work.folder / "manifests"
    local.mkdir()
    for number, pieces in enumerate(listed):
        (local / f"{number:06d}{MANIFEST_SUFFIX}").write_bytes(write_manifest(pieces))
    folder = child(work.shared_folder(), "manifests")
    store.put(local, folder)
    return globs.escape(folder)
