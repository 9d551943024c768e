"""What is wrong with a job's input files, or worth a warning."""

from __future__ import annotations

import logging
import os
import re
from contextlib import suppress
from functools import cache

from hdpmanager import globs
from hdpmanager.engines.base import FoundInput
from hdpmanager.errors import (
    HadoopFileNotFoundError,
    HadoopRunException,
    HdpError,
    InvalidJobError,
    TaskError,
)
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.matching import matches
from hdpmanager.fs.paths import LOCAL, Paths, base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.plan import JobPlan
from hdpmanager.records.codecs import codec_of

#: Hidden names that nobody takes for data.
_HOUSEKEEPING = re.compile(
    r"_SUCCESS|_logs|_temporary|_(common_)?metadata|_(started|committed)_\d+|_skipped|_outputs.json|[._]hdpmanager.*"
    r"|\..*\.crc|\.DS_Store|\._.*|\.git.*|\.ipynb_checkpoints|__pycache__|__MACOSX"
    r"|.*_\$folder\$|_delta_log|_PUBLISHING"
)

logger = logging.getLogger("hdpmanager")


def check_overlap(plan: JobPlan, found: list[FoundInput], store: Store) -> None:
    readers: dict[str, int] = {}
    real_folder, seen, repeated = cache(store.resolve_links), set(), []
    for each in found:
        for file in each.files:
            first = readers.setdefault(file.path, each.index)
            if not plan.settings.inputs[first].reads_like(plan.settings.inputs[each.index]):
                raise InvalidJobError(
                    f"{file.path} is in two inputs that have different mappers or formats. "
                    "Make the inputs distinct, or let one mapper yield both kinds of record."
                )
            real = child(real_folder(parent(file.path)), base_name(file.path))
            if real in seen:
                repeated.append(real)
            seen.add(real)
    if repeated:
        logger.warning("%s: inputs overlap, so %s is read more than once", plan.name, repeated[0])


def log_passed_over(plan: JobPlan, found: list[FoundInput], everything: list[File]) -> None:
    read = {file.path for each in found for file in each.files}
    hidden = sorted(
        file.path
        for file in everything
        if globs.is_hidden(base_name(file.path))
        and file.path not in read
        and not _HOUSEKEEPING.fullmatch(base_name(file.path))
        and any(
            globs.depth_below(each.pattern, file.path) is not None for each in plan.settings.sources
        )
    )
    if hidden:
        logger.warning(
            "%s: passed over %s%s, as names that start with _ or . are hidden. Rename what should "
            "be read.",
            *(plan.name, ", ".join(hidden[:3]), f" and {len(hidden) - 3} more" * (len(hidden) > 3)),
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
