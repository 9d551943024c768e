"""Errors and warnings about a job's input files."""

from __future__ import annotations

import codecs
import os
import re
from contextlib import closing, suppress
from functools import cache, partial
from itertools import compress

from hdpmanager import globs
from hdpmanager.engines.base import FoundInput, FoundInputs
from hdpmanager.errors import (
    HadoopFileNotFoundError,
    HadoopRunException,
    HdpError,
    InvalidJobError,
    TaskError,
)
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.listing import read_listing
from hdpmanager.fs.matching import matches
from hdpmanager.fs.paths import LOCAL, Paths, base_name, child, parent
from hdpmanager.fs.side_by_side import side_by_side
from hdpmanager.fs.store import File, Store
from hdpmanager.plan import JobPlan
from hdpmanager.records.codecs import codec_of, decompressed
from hdpmanager.records.lines import BOM
from hdpmanager.records.parts import SKIPPED_FOLDER
from hdpmanager.records.values import brief
from hdpmanager.warning import warn

#: A compressed part with no records has no more bytes than this.
_MOST_EMPTY_BYTES = 32
#: Nobody takes these hidden names for data, so they get no warning.
_HOUSEKEEPING = re.compile(
    r"_SUCCESS|_logs|_temporary|_(common_)?metadata|_(started|committed)_\d+|_skipped|_outputs.json|[._]hdpmanager.*"
    r"|\..*\.crc|\.DS_Store|\._.*|\.git.*|\.ipynb_checkpoints|__pycache__|__MACOSX"
    r"|.*_\$folder\$|_delta_log|_PUBLISHING|_table.json|_moves"
)


def check_overlap(plan: JobPlan, found: list[FoundInput], store: Store) -> None:
    readers: dict[str, int] = {}
    real_folder, seen, repeated = cache(store.resolve_links), set(), []
    for each in found:
        for file in each.files:
            first = readers.setdefault(file.path, each.index)
            if not plan.spec.inputs[first].reads_like(plan.spec.inputs[each.index]):
                raise InvalidJobError(
                    f"{file.path} is in two inputs that have different mappers or formats. "
                    "Make the inputs distinct, or let one mapper yield both kinds of record."
                )
            real = child(real_folder(parent(file.path)), base_name(file.path))
            if real in seen:
                repeated.append(real)
            seen.add(real)
    if repeated and plan.options.resumes_files:
        raise InvalidJobError(
            f'inputs overlap at {repeated[0]}, but resume="files" maps each file once. Make the '
            "inputs distinct."
        )
    if repeated:
        warn(f"inputs overlap, so {repeated[0]} is read more than once")


def warn_of_hidden(inputs: FoundInputs, everything: list[File]) -> None:
    read = {file.path for file in inputs.files}
    hidden = sorted(
        file.path
        for file in everything
        if globs.is_hidden(base_name(file.path))
        and file.path not in read
        and not _HOUSEKEEPING.fullmatch(base_name(file.path))
        and any(globs.depth_below(pattern, file.path) is not None for pattern in inputs.patterns)
    )
    if hidden:
        more = f" and {len(hidden) - 3} more" if len(hidden) > 3 else ""
        warn(
            f"passed over {', '.join(hidden[:3])}{more}, as names that start with _ or . are "
            "hidden. Rename what should be read."
        )


def warn_of_named_alone(output_path: str, parts: list[File], store: Store) -> None:
    """Warn if an input job's main output is empty, and its records went to named outputs."""
    largest = max(parts, key=lambda file: file.size, default=None)
    if largest and largest.size > _MOST_EMPTY_BYTES:
        return
    others = [each for each in read_listing(store, output_path) if each != SKIPPED_FOLDER]
    if others and not (largest and head_of(largest, store, 1)):
        warn(
            f"the input {output_path} has no records, as its job wrote only the named outputs "
            f"{brief(others, 1000)}. Read one with job.output(name). For a table with a folder for "
            "each value, give that job partition_by."
        )


def refuse_unreadable(file: File) -> None:
    if file.size == 0 and codec_of(file.path):
        raise TaskError(
            f"{file.path} is truncated or damaged: it has no bytes", input_path=file.path
        )
    if file.permissions.startswith("l"):
        raise HadoopFileNotFoundError(f"the input {file.path} is a link to nothing")
    if not file.permissions.startswith("-"):
        raise HadoopRunException(f"the input {file.path} is a pipe or device. Save it as a file.")


def no_files_error(pattern: str, store: Store, paths: Paths) -> HadoopFileNotFoundError:
    found = matches(store, pattern)
    if hidden := next((file for file in found if globs.is_hidden(base_name(file.path))), None):
        return HadoopFileNotFoundError(
            f"the input {hidden.path} exists, but no job reads a name that starts with _ or . "
            "as Hadoop passes over those. Rename it, or copy it to another name."
        )
    if found:
        why = "it is empty, or all its names start with _ or . and are passed over"
    elif here := _local_namesake(pattern, paths):
        return HadoopFileNotFoundError(
            f"the input {pattern} matches no file on {paths.origin}, but {here} is on this "
            "machine. To copy it there for the job, give manager.upload(path) as the input."
        ).cured_by("upload")
    else:
        why = "nothing has that name"
    return HadoopFileNotFoundError(f"the input {pattern} matches no file: {why}")


def _local_namesake(pattern: str, paths: Paths) -> str | None:
    if paths.origin == LOCAL or globs.split_origin(pattern)[0]:
        return None
    starts = (
        (paths.working_folder(), os.getcwd()),
        (paths.home(), os.path.expanduser("~")),
        ("", ""),
    )
    for there, here in starts:
        if pattern.startswith(prefix := globs.escape(there) + "/"):
            with suppress(HdpError):
                for file in matches(DiskStore(), child(globs.escape(here), pattern[len(prefix) :])):
                    return file.path
    return None


def check_byte_order_marks(plan: JobPlan, inputs: FoundInputs, store: Store) -> None:
    """Notice UTF-8's BOM in a file read in another encoding. No task on Hadoop sees the BOM."""
    for found in *inputs.main, *inputs.sides:
        source = plan.spec.sources[found.index]
        if not source.bare_format.is_text or codecs.lookup(source.encoding).name.startswith(
            "utf-8"
        ):
            continue
        marked = side_by_side(partial(_has_mark, store), found.files)
        if file := next(compress(found.files, marked), None):
            problem = (
                f"{file.path} starts with the BOM of UTF-8, but is read as {source.encoding}, "
                'which garbles its accents. Give it an Input of its own, with encoding="utf-8".'
            )
            if not source.bare_format.is_lines:
                raise TaskError(problem, input_path=file.path)
            warn(problem)  # The user may have chosen latin-1 to pass bytes through.


def _has_mark(store: Store, file: File) -> bool:
    return store.can_seek(file.path) and head_of(file, store, len(BOM)) == BOM


def head_of(file: File, store: Store, size: int) -> bytes:
    """Return a file's first bytes, decompressed, or no bytes on an error. A task will report it."""
    with suppress(HdpError, OSError), closing(store.read([file])) as streams:
        return decompressed(file.path, next(streams)).read(size)
    return b""
