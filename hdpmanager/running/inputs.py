"""Which files a job reads."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from itertools import compress

from hdpmanager import globs
from hdpmanager.engines.base import Engine, FoundInput, FoundInputs
from hdpmanager.errors import (
    HadoopFileNotFoundError,
    InvalidJobError,
)
from hdpmanager.fs.listing import check_empty_output, warn_of_mixing, without_named
from hdpmanager.fs.markers import refuse_half_published
from hdpmanager.fs.matching import unambiguous, walk
from hdpmanager.fs.store import File, Store
from hdpmanager.fs.table_logs import refuse_logged_tables
from hdpmanager.plan import JobPlan
from hdpmanager.running.input_checks import (
    check_overlap,
    no_files_error,
    refuse_unreadable,
    warn_of_hidden,
)
from hdpmanager.warning import warn
from hdpmanager.worker.spec import Source


def find_inputs(
    plan: JobPlan, engine: Engine, output_exists: bool, of_jobs_too: bool = True
) -> FoundInputs:
    """List the files of each input and each side input, and refuse what cannot be read.

    Without `of_jobs_too`, the outputs of input jobs count as empty, since the jobs have not run.
    """
    store, sources = engine.store, plan.spec.sources
    is_looked_up = [of_jobs_too or not source.job_output for source in sources]
    patterns = [
        _as_meant(store, each) if is_real else each.pattern
        for each, is_real in zip(sources, is_looked_up)
    ]
    everything = walk(store, list(compress(patterns, is_looked_up)), visible_only=True)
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
    for index, (source, pattern) in enumerate(zip(sources, patterns)):
        is_main = index < len(plan.spec.inputs)
        prefix = globs.literal_prefix(pattern)
        start, end = bisect_left(paths, prefix), bisect_left(paths, prefix + "\U0010ffff")
        candidates = [files[path] for path in paths[start:end]]
        wanted = [file for file in candidates if _is_read(pattern, file.path)]
        chosen = [file for file in wanted if file.path not in in_output]
        if not is_looked_up[index]:
            found.append(FoundInput(index, [], []))
        elif chosen:
            needs_list = _hadoop_reads_more(pattern, set(candidates).difference(chosen))
            for_hadoop = [globs.escape(file.path) for file in chosen] if needs_list else [pattern]
            found.append(FoundInput(index, chosen, for_hadoop))
            warn_of_mixing(candidates, chosen)
        elif wanted:
            raise InvalidJobError(f"the input {pattern} lies in the output {plan.output_path}")
        elif source.job_output:
            check_empty_output(store, *source.job_output)
            found.append(FoundInput(index, [], []))
        elif is_main and source.pattern in plan.optional_inputs:
            warn(f"left out the input {pattern}, which matches no file")
        else:
            raise no_files_error(pattern, store, engine.paths)
    main = [each for each in found if each.index < len(plan.spec.inputs)]
    if not main:
        named = ", ".join(patterns[: len(plan.spec.inputs)])
        raise HadoopFileNotFoundError(f"none of the inputs matches a file: {named}")
    inputs = FoundInputs(patterns, main, found[len(main) :])
    for file in inputs.files:
        refuse_unreadable(file)
    users = [file for each in found if not sources[each.index].job_output for file in each.files]
    refuse_logged_tables(store, everything, users, patterns)
    check_overlap(plan, main, store)
    warn_of_hidden(inputs, everything)
    return inputs


def _as_meant(store: Store, source: Source) -> str:
    if source.job_output:
        return without_named(store, source.pattern, source.job_output[0])
    return unambiguous(store, source.pattern)


def _is_read(pattern: str, path: str) -> bool:
    return globs.depth_below(pattern, path, visible_only=True) is not None


def _hadoop_reads_more(pattern: str, passed_over: Iterable[File]) -> bool:
    """Return whether Hadoop, given the pattern itself, could read more than the chosen files.

    Hadoop enters hidden folders that a wildcard finds, and may repeat a path in braces.
    """
    return (
        globs.is_deep(pattern)
        or bool(re.search(r"\{[^}]*/", pattern))
        or any(
            not any(map(globs.is_hidden, file.path.split("/")[-1 - depth :]))
            for file in passed_over
            if (depth := globs.depth_below(pattern, file.path)) is not None
        )
    )
