"""Which files a job reads."""

from __future__ import annotations

import logging
import re
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace

from hdpmanager import globs
from hdpmanager.engines.base import Engine, FoundInput
from hdpmanager.errors import (
    HadoopFileNotFoundError,
    HdpError,
    InvalidJobError,
)
from hdpmanager.fs.listing import note_no_parts, warn_of_mixing, without_named
from hdpmanager.fs.markers import refuse_half_published
from hdpmanager.fs.matching import unambiguous, walk
from hdpmanager.fs.paths import Paths
from hdpmanager.fs.store import File, Store
from hdpmanager.fs.table_logs import refuse_logged_tables
from hdpmanager.plan import JobPlan
from hdpmanager.records.codecs import decompressed
from hdpmanager.records.splits import Piece
from hdpmanager.running.input_checks import (
    check_overlap,
    log_passed_over,
    no_files_error,
    refuse_unreadable,
)
from hdpmanager.worker.protocol.manifest import Entry

logger = logging.getLogger("hdpmanager")


def with_meant_patterns(plan: JobPlan, store: Store) -> JobPlan:
    """What a pattern means can depend on the files: ``r[1].txt`` is no glob if it is a name."""
    settings = plan.settings
    meant = {
        each.pattern: without_named(store, each.pattern, each.job_output[0])
        if each.job_output
        else unambiguous(store, each.pattern)
        for each in settings.sources
    }
    settings = settings._replace(
        inputs=tuple(each._replace(pattern=meant[each.pattern]) for each in settings.inputs),
        side_inputs={
            name: each._replace(pattern=meant[each.pattern])
            for name, each in settings.side_inputs.items()
        },
    )
    optional = frozenset(map(meant.__getitem__, plan.optional_inputs))
    return replace(plan, settings=settings, optional_inputs=optional)


def find_inputs(
    plan: JobPlan, engine: Engine, output_exists: bool, may_be_none: bool = False
) -> list[FoundInput]:
    """Of the inputs, and after them of the side inputs."""
    store, sources = engine.store, plan.settings.sources
    everything = walk(store, [source.pattern for source in sources], visible_only=True)
    refuse_half_published(
        store, [f for f in everything if not globs.is_within(f.path, plan.output_path)]
    )
    files = {f.path: f for f in sorted(everything, key=lambda f: f.path) if not f.is_dir}
    paths = list(files)
    in_output = set()
    if output_exists:
        output = store.resolve_links(plan.output_path)
        in_output = {path for path in files if globs.is_within(store.resolve_links(path), output)}
    found = []
    for index, source in enumerate(sources):
        pattern, is_main = source.pattern, index < len(plan.settings.inputs)
        prefix = globs.literal_prefix(pattern)
        start, end = bisect_left(paths, prefix), bisect_left(paths, prefix + "\U0010ffff")
        candidates = [files[path] for path in paths[start:end]]
        wanted = [file for file in candidates if _is_read(pattern, file.path)]
        chosen = [file for file in wanted if file.path not in in_output]
        if chosen:
            needs_list = _hadoop_reads_more(pattern, set(candidates).difference(chosen))
            for_hadoop = [globs.escape(file.path) for file in chosen] if needs_list else [pattern]
            found.append(FoundInput(index, chosen, for_hadoop))
            warn_of_mixing(candidates, chosen)
        elif wanted:
            raise InvalidJobError(f"the input {pattern} lies in the output {plan.output_path}")
        elif source.job_output:
            note_no_parts(store, *source.job_output)
            found.append(FoundInput(index, [], []))
        elif is_main and pattern in plan.optional_inputs:
            logger.warning("%s: left out the input %s, which matches no file", plan.name, pattern)
        else:
            raise no_files_error(pattern, store, engine.paths)
    main = main_inputs(plan, found)
    if not (main or may_be_none):
        patterns = ", ".join(source.pattern for source in plan.settings.inputs)
        raise HadoopFileNotFoundError(f"none of the inputs matches a file: {patterns}")
    for file in all_files(found):
        refuse_unreadable(file)
    users = [each for each in found if not sources[each.index].job_output]
    refuse_logged_tables(store, everything, all_files(users), [each.pattern for each in sources])
    check_overlap(plan, main, store)
    log_passed_over(plan, found, everything)
    return found


def main_inputs(plan: JobPlan, found: list[FoundInput]) -> list[FoundInput]:
    return [each for each in found if each.index < len(plan.settings.inputs)]


def all_files(found: Iterable[FoundInput]) -> list[File]:
    return [file for each in found for file in each.files]


def with_side_files(plan: JobPlan, found: list[FoundInput], paths: Paths) -> JobPlan:
    settings = plan.settings
    side_files = {
        name: [
            Entry(Piece.whole(0, file.path, file.size), paths.qualified(file.path))
            for file in each.files
        ]
        for name, each in zip(settings.side_inputs, found[len(main_inputs(plan, found)) :])
    }
    return replace(plan, settings=settings._replace(side_files=side_files))


def _is_read(pattern: str, path: str) -> bool:
    return globs.depth_below(pattern, path, visible_only=True) is not None


def _hadoop_reads_more(pattern: str, passed_over: Iterable[File]) -> bool:
    """Hadoop enters hidden folders that a wildcard finds, and may repeat a path in braces."""
    return (
        globs.is_deep(pattern)
        or bool(re.search(r"\{[^}]*/", pattern))
        or any(
            not any(map(globs.is_hidden, file.path.split("/")[-1 - depth :]))
            for file in passed_over
            if (depth := globs.depth_below(pattern, file.path)) is not None
        )
    )


def head_of(file: File, store: Store, size: int) -> bytes:
    """Its first bytes, decompressed. None if it cannot be read: a task will say why."""
    with suppress(HdpError, OSError), closing(store.read([file])) as streams:
        return decompressed(file.path, next(streams)).read(size)
    return b""
