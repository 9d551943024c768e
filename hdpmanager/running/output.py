"""The output folder: what is there, and whether the job may replace it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from hdpmanager.engines.base import FoundInputs
from hdpmanager.errors import OutputExistsError
from hdpmanager.fs.listing import read_listing
from hdpmanager.fs.marked_publishing import publisher_for
from hdpmanager.fs.markers import MARKER, is_claimed
from hdpmanager.fs.moves import Mover
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import FOLDER_SUFFIX, escape
from hdpmanager.records.parts import (
    JOB_FILE,
    LEDGER,
    LISTING_NAME,
    MOVES_FOLDER,
    PARTITION_RECORD,
    RECORD_NAME,
    SKIPPED_FOLDER,
    TABLE_NAME,
    TABLE_PART,
    TAG,
)
from hdpmanager.worker.host import SharedInputs

_FOR_A_TABLE = ' To replace some partitions of any table, set overwrite="partitions".'
_OF_A_TABLE = re.compile(f"[^/=]+=[^/]*(/[^/=]+=[^/]*)*|{SKIPPED_FOLDER}")
_OF_JOINED_RUNS = re.compile(rf"{MOVES_FOLDER}\Z|part-\d+{TAG}(\Z|[._])")
_CHECKSUM = re.compile(r"\.(.+)\.crc")


class Output(Protocol):
    """Says what a run needs of the place where its output goes."""

    path: str
    staging: str
    existing: File | None
    #: These are the partitions whose earlier data `publish` has removed.
    replaced: Sequence[str]

    @property
    def has_joined_runs(self) -> bool:
        """Whether runs with ``overwrite="partitions"`` have written here."""
        return True

    @property
    def is_resumable(self) -> bool:
        """Whether a run with `resume` has made this output, so that another may replace it."""
        return False

    def look(self) -> object:
        """Look again at what is there."""

    def check(self, overwrite: bool) -> None:
        """Raise `OutputExistsError` if the run may not write there."""

    def prepare(self, inputs: FoundInputs) -> SharedInputs:
        """Take note of what the run reads, and return what its tasks must know about the output."""

    def find_record(self, made_from: str) -> tuple[File, Any] | None:
        """Return the record for `resume`, if there is one, and the sizes that the files have now.

        The record is valid only if it states the same sizes.
        """

    def place_record(self, made_from: str) -> tuple[str, Any] | None:
        """Return the path for this run's record, and the sizes of the staged files."""

    def publish(self) -> None: ...

    def abandon(self) -> None: ...


class OutputFolder(Output):
    """Inspects and publishes a whole output. It first mends what a killed run has left."""

    replaced = ()

    def __init__(self, store: Store, path: str, is_partitioned: bool = False) -> None:
        self._store, self._is_partitioned = store, is_partitioned
        self.path = store.resolve_links(path)
        self._publisher = publisher_for(store, self.path)
        self.staging = self._publisher.staging
        if self._publisher.mend(self.look()):
            self.look()
        if self.has_joined_runs and Mover(store, self.path).mend():
            self.look()

    @property
    def has_joined_runs(self) -> bool:
        return any(_OF_JOINED_RUNS.match(base_name(file.path)) for file in self.files)

    @property
    def is_resumable(self) -> bool:
        names = [file.path[len(self.path) + 1 :] for file in self.files]
        return any(map(is_ledger, names)) or (RECORD_NAME in names and not self.has_joined_runs)

    def look(self) -> list[File]:
        """Note what is at the output's path.

        Return the listing, which also has what killed runs may have left beside the output.
        """
        patterns = [escape(self.path), child(escape(self.path), "*"), self._publisher.leftovers]
        found = self._store.glob(patterns)
        self.existing = next((file for file in found if file.path == self.path), None)
        files = [file for file in found if parent(file.path) == self.path != file.path]
        #: A job has written these folders below the output.
        self._folders: list[str] = []
        if any(base_name(file.path) == LISTING_NAME for file in files):
            self._folders = read_listing(self._store, self.path)
        self._is_table = any(base_name(file.path) == TABLE_NAME for file in files)
        if self._folders or self._is_table:
            files = self._store.walk([escape(self.path)])
        marker = child(self.path, MARKER)
        has_marker = any(file.path == marker for file in files)
        self.is_half_published = has_marker and is_claimed(self._store, marker)
        is_left_over = has_marker and not self.is_half_published
        files = [file for file in files if not (is_left_over and file.path == marker)]
        self.files = sorted(files, key=lambda file: file.path)
        return found

    def check(self, overwrite: bool) -> None:
        if not self.existing:
            return
        if not self.existing.is_dir:
            raise OutputExistsError(f"the output {self.path} exists, and is a file")
        # The run that began to publish has already checked that these files may be replaced.
        if self.is_half_published:
            self._publisher.refuse_rivals()
        elif foreign := self._first_foreign():
            raise OutputExistsError(
                f"the output {self.path} holds {foreign}, which is not job output, "
                "so it is never replaced or removed. Choose another output path."
                + (_FOR_A_TABLE if self._is_partitioned else "")
            )
        if not overwrite:
            state = "was left half published" if self.is_half_published else "already exists"
            if self._is_partitioned or self._is_table:
                raise OutputExistsError(
                    f'the table {self.path} {state}. With partition_by, overwrite="partitions" '
                    "replaces only the partitions that the run writes. overwrite=True deletes all "
                    "the others too."
                )
            raise OutputExistsError(
                f"the output {self.path} {state}. Remove it, or set overwrite=True."
            ).cured_by("overwrite")

    def _first_foreign(self) -> str | None:
        written = {"", MOVES_FOLDER, *self._folders}
        if self._is_table:
            names = (file.path.removeprefix(f"{self.path}/") for file in self.files if file.is_dir)
            written.update(filter(_OF_A_TABLE.fullmatch, names))
        above = folders_above(written)
        is_finished = any(file.path == child(self.path, "_SUCCESS") for file in self.files)
        ours = f"{JOB_FILE}|{TABLE_PART}|{PARTITION_RECORD}" if is_finished else JOB_FILE
        for file in self.files:
            name = file.path.removeprefix(f"{self.path}/")
            folder, _, base = name.rpartition("/")
            base = checked[1] if (checked := _CHECKSUM.fullmatch(base)) else base
            if file.is_dir:
                is_ours = name in written or name in above
            elif base == LISTING_NAME:
                is_ours = not folder and bool(self._folders)
            elif name == TABLE_NAME or folder == MOVES_FOLDER or is_ledger(base):
                is_ours = True
            elif base.endswith(FOLDER_SUFFIX):
                is_ours = name.removesuffix(FOLDER_SUFFIX) in written | above
            else:
                is_ours = folder in written and bool(re.fullmatch(ours, base))
            if not is_ours:
                return name
        return None

    def prepare(self, inputs: FoundInputs) -> SharedInputs:
        return SharedInputs()

    def find_record(self, made_from: str) -> tuple[File, Any] | None:
        file = next((file for file in self.files if base_name(file.path) == RECORD_NAME), None)
        if not file:
            return None
        return file, None if self.is_half_published else _sizes(self.path, self.files)

    def place_record(self, made_from: str) -> tuple[str, Any]:
        staged = self._store.walk([escape(self.staging)])
        return child(self.staging, RECORD_NAME), _sizes(self.staging, staged)

    def publish(self) -> None:
        try:
            if self.existing:
                before = self.files
                staged = [file for file in self.look() if file.path == self.staging]
                if self.existing and self.files != before:
                    raise OutputExistsError
                if self.existing and staged and staged[0].permissions != self.existing.permissions:
                    self._store.copy_access(self.existing, self.staging)
            self._publisher.publish(replace=bool(self.existing))
        except OutputExistsError:
            raise OutputExistsError(
                f"something else wrote to the output {self.path} while this job ran"
            ) from None

    def abandon(self) -> None:
        self._publisher.abandon()


def folders_above(names: Iterable[str]) -> set[str]:
    """Return every folder on the way to each of the relative paths."""
    return {name[:index] for name in names for index, each in enumerate(name) if each == "/"}


def is_ledger(name: str) -> bool:
    return name.startswith("_") and bool(re.fullmatch(LEDGER, name))


def _sizes(folder: str, files: list[File]) -> dict[str, int]:
    return {
        file.path.removeprefix(f"{folder}/"): file.size
        for file in files
        if not file.is_dir
        and base_name(file.path) != RECORD_NAME
        and base_name(file.path)[0] != "."
    }
