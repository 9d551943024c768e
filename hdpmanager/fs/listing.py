"""``_outputs.json``, which says that a job wrote the folders below its output."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

from hdpmanager import globs
from hdpmanager.errors import HadoopFileNotFoundError
from hdpmanager.fs.markers import refuse_marked
from hdpmanager.fs.moves import half_updated
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.records.parts import LISTING_NAME, MOVES_FOLDER, SKIPPED_FOLDER, TABLE_NAME
from hdpmanager.records.values import brief
from hdpmanager.warning import warn

_FORMAT_VERSION = 1


def listing_of(folders: Iterable[str]) -> bytes:
    listing = {"version": _FORMAT_VERSION, "folders": sorted(folders)}
    return json.dumps(listing, indent=1).encode() + b"\n"


def read_listing(store: Store, output_path: str) -> list[str]:
    """Return the folders that an output's listing names, or [] if it has no valid listing."""
    if file := store.stat(child(output_path, LISTING_NAME)):
        with suppress(ValueError, LookupError, TypeError):
            listing = json.loads(store.read_bytes(file))
            if listing["version"] == _FORMAT_VERSION:
                return list(map(str, listing["folders"]))
    return []


def has_named_outputs(store: Store, output_path: str) -> bool:
    return bool(set(read_listing(store, output_path)) - {SKIPPED_FOLDER})


def without_named(store: Store, pattern: str, output_path: str) -> str:
    """Narrow ``output/*`` to the output's parts, if the output also has named outputs."""
    if pattern.endswith("/*") and has_named_outputs(store, output_path):
        return child(globs.escape(output_path), "part-*")
    return pattern


def check_empty_output(store: Store, output_path: str, name: str) -> None:
    """Check an output that has no parts: raise unless it is whole, and warn if it is named."""
    if not store.stat(output_path):
        raise HadoopFileNotFoundError(f"there is no output {output_path}")
    refuse_marked(store, output_path)
    # The first run with resume="files" makes the folder for its moves, and adds _SUCCESS last.
    if store.stat(child(output_path, MOVES_FOLDER)) and not store.glob(
        [globs.escape(child(output_path, each)) for each in ("_SUCCESS", TABLE_NAME)]
    ):
        raise half_updated(output_path)
    if name not in ("", SKIPPED_FOLDER):
        others = [each for each in read_listing(store, output_path) if each != SKIPPED_FOLDER]
        warn(
            f"nothing was written to {name!r} in {output_path}. "
            f"Its named outputs are {brief(others, 1000)}."
        )


def check_empty_table(store: Store, output_path: str) -> None:
    """Check a partitioned output that has no parts: raise unless a run has finished it."""
    check_empty_output(store, output_path, "")
    if not store.stat(child(output_path, TABLE_NAME)):
        raise HadoopFileNotFoundError(f"there is no table in {output_path}")


def warn_of_mixing(seen: Iterable[File], read: Sequence[File]) -> None:
    """Warn if `read` mixes an output with its named outputs. `seen` includes hidden files."""
    for output in (parent(file.path) for file in seen if base_name(file.path) == LISTING_NAME):
        folders = {
            parent(file.path) for file in read if file.size and globs.is_within(file.path, output)
        }
        if output in folders and len(folders) > 1:
            warn(
                f"{output} is read with its named outputs, whose records mix with the main ones. "
                f"For those alone, name the job, or {globs.escape(output)}/part-*."
            )
