"""Which files a job reads."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache

from hdpmanager import globs
from hdpmanager.engines.base import Engine, FoundInput, FoundInputs
from hdpmanager.errors import (
    HadoopFileNotFoundError,
    InvalidJobError,
)
from hdpmanager.fs.choosing import Choice, walk_chosen
from hdpmanager.fs.listing import (
    check_empty_output,
    warn_of_mixing,
    without_named,
)
from hdpmanager.fs.markers import refuse_half_published
from hdpmanager.fs.matching import globs_for, unambiguous, walk
from hdpmanager.fs.moves import refuse_unfinished
from hdpmanager.fs.paths import parent
from hdpmanager.fs.store import File, Store
from hdpmanager.fs.table_logs import refuse_logged_tables
from hdpmanager.plan import JobPlan
from hdpmanager.running.input_checks import (
    check_overlap,
    no_files_error,
    refuse_unreadable,
    warn_of_hidden,
    warn_of_named_alone,
)
from hdpmanager.running.input_tables import with_tables
from hdpmanager.warning import warn
from hdpmanager.worker.spec import Source


def find_inputs(
    plan: JobPlan, engine: Engine, output_exists: bool, of_jobs_too: bool = True
) -> FoundInputs:
    """List the files of each input and each side input, and refuse what cannot be read.

    Without `of_jobs_too`, the outputs of input jobs count as empty, since the jobs have not run.
    """
    return _Search(plan, engine, of_jobs_too).inputs(output_exists)


class _Search:
    def __init__(self, plan: JobPlan, engine: Engine, of_jobs_too: bool) -> None:
        self._plan, self._store, self._paths = plan, engine.store, engine.paths
        self._sources = dict(enumerate(plan.spec.sources))
        self._unmade = {
            n for n, each in self._sources.items() if each.job_output and not of_jobs_too
        }
        self._patterns = [
            each.pattern if index in self._unmade else _as_meant(self._store, each)
            for index, each in self._sources.items()
        ]
        self._choices = {
            index: Choice(where, dict(self._sources[index].partitions or ()))
            for index, where in plan.filters.items()
        }
        self._logged = {n for n, each in self._sources.items() if each.bare_format.has_log}
        #: These sources are read whole, so that one walk serves them all.
        self._whole = sorted(
            self._sources.keys() - self._unmade - self._logged - self._choices.keys()
        )
        self._everything = walk(self._store, [self._patterns[n] for n in self._whole], True)
        for index in self._choices.keys() - self._logged:
            self._everything += walk_chosen(
                self._store, self._patterns[index], self._choices[index]
            )
        self._files = {file.path: file for file in self._everything if not file.is_dir}
        self._sorted_paths = sorted(self._files)
        #: These patterns match no file, which `allow_empty_input` allows.
        self._empty: list[str] = []

    def inputs(self, output_exists: bool) -> FoundInputs:
        plan, store, everything = self._plan, self._store, self._everything
        refuse_half_published(
            store, [f for f in everything if not globs.is_within(f.path, plan.output_path)]
        )
        in_output: set[str] = set()
        if output_exists and not plan.options.replaces_partitions:
            output = store.resolve_links(plan.output_path)
            in_output = _lying_in(output, self._files, store)
        found = [each for index in self._sources if (each := self._find(index, in_output))]
        count = len(plan.spec.inputs)
        if not any(each.index < count for each in found):
            named = ", ".join(self._patterns[:count])
            raise HadoopFileNotFoundError(f"none of the inputs matches a file: {named}")

        unlogged = [each for each in found if each.index not in self._logged]
        for file in (file for each in found for file in each.files):
            refuse_unreadable(file)
        refuse_unfinished(store, everything, [file for each in unlogged for file in each.files])
        users = [each for each in unlogged if not self._sources[each.index].job_output]
        users_files = [file for each in users for file in each.files]
        refuse_logged_tables(store, everything, users_files, self._patterns)

        found = with_tables(plan.spec, found, store)
        main = [each for each in found if each.index < count]
        check_overlap(plan, main, store)
        if self._empty and any(each.files for each in main):
            warn(f"the job runs without {', '.join(self._empty)}, where there is no file")
        chosen = [f.path for each in found if each.index not in self._whole for f in each.files]
        walked = [*(self._patterns[index] for index in self._whole), *globs_for(chosen)]
        inputs = FoundInputs(self._patterns, main, found[len(main) :], walked)
        warn_of_hidden(inputs, everything)
        return inputs

    def _find(self, index: int, in_output: set[str]) -> FoundInput | None:
        source, pattern = self._sources[index], self._patterns[index]
        choice = self._choices.get(index)
        if index in self._unmade:
            return FoundInput(index, [], [])
        if index in self._logged:
            return self._live(index, choice)
        prefix, paths = globs.literal_prefix(pattern), self._sorted_paths
        start, end = bisect_left(paths, prefix), bisect_left(paths, prefix + "\U0010ffff")
        candidates = [self._files[path] for path in paths[start:end]]
        wanted = [file for file in candidates if _is_read(pattern, file.path)]
        chosen = [file for file in wanted if file.path not in in_output]
        if wanted and not chosen:
            raise InvalidJobError(
                f"the input {pattern} lies in the output {self._plan.output_path}"
            )
        if choice:
            chosen = [file for file in chosen if choice.keeps(parent(file.path))]
        if source.job_output and not source.job_output[1]:
            warn_of_named_alone(source.job_output[0], chosen, self._store)
        if chosen:
            warn_of_mixing(candidates, chosen)
            needs_list = choice or _hadoop_reads_more(pattern, set(candidates).difference(chosen))
            for_hadoop = [globs.escape(file.path) for file in chosen] if needs_list else [pattern]
            return FoundInput(index, chosen, for_hadoop)
        if source.job_output:
            check_empty_output(self._store, *source.job_output)
            return FoundInput(index, [], [])
        return self._with_no_files(index, choice.error_if_none(pattern) if choice else None)

    def _live(self, index: int, choice: Choice | None) -> FoundInput | None:
        from hdpmanager.fs.delta_log import live_files

        pattern, form = self._patterns[index], self._sources[index].bare_format
        if not self._store.glob([pattern]):
            return self._with_no_files(index, None)
        files, table, version = live_files(self._store, pattern, form, choice)
        if not files and choice and (error := choice.error_if_none(pattern)):
            return self._with_no_files(index, error)
        return FoundInput(index, files, [], table, version)

    def _with_no_files(
        self, index: int, error: HadoopFileNotFoundError | None
    ) -> FoundInput | None:
        """Return an empty input, or None if the input is left out. Raise if the job needs it."""
        pattern, is_main = self._patterns[index], index < len(self._plan.spec.inputs)
        if is_main and self._plan.options.allow_empty_input:
            self._empty.append(pattern)
            return FoundInput(index, [], [])
        if not (is_main and self._sources[index].pattern in self._plan.optional_inputs):
            raise error or no_files_error(pattern, self._store, self._paths)
        warn(f"left out the input {pattern}, which matches no file")
        return None


def _lying_in(folder: str, paths: Iterable[str], store: Store) -> set[str]:
    """Return the files that lie in the folder, also by way of a link."""
    # Following links takes a call for each name in a path, so files share their folder's answer.
    is_inside = cache(lambda path: globs.is_within(store.resolve_links(path), folder))
    return {path for path in paths if is_inside(path if store.is_link(path) else parent(path))}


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
