"""The output folder: what is there, and whether the job may replace it."""

from __future__ import annotations

import re

from hdpmanager.errors import OutputExistsError
from hdpmanager.fs.listing import read_listing
from hdpmanager.fs.marked_publishing import publisher_for
from hdpmanager.fs.markers import MARKER, is_claimed
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import FOLDER_SUFFIX, escape
from hdpmanager.records.parts import JOB_FILE, LISTING_NAME, TABLE_PART

_CHECKSUM = re.compile(r"\.(.+)\.crc")


class OutputFolder:
    """Inspects and publishes the output. It first mends what a killed run has left beside it."""

    def __init__(self, store: Store, path: str) -> None:
        self._store = store
        self.path = store.resolve_links(path)
        self._publisher = publisher_for(store, self.path)
        self.staging = self._publisher.staging
        if self._publisher.mend(self.look()):
            self.look()

    def look(self) -> list[File]:
        """Note what is at the output's path, and return the listing with any leftovers nearby."""
        patterns = [escape(self.path), child(escape(self.path), "*"), self._publisher.leftovers]
        found = self._store.glob(patterns)
        self.existing = next((file for file in found if file.path == self.path), None)
        files = [file for file in found if parent(file.path) == self.path != file.path]
        #: A job has written these folders below the output.
        self._folders: list[str] = []
        if any(base_name(file.path) == LISTING_NAME for file in files):
            self._folders = read_listing(self._store, self.path)
        if self._folders:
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
        if self.is_half_published:  # An earlier run has found these files replaceable.
            self._publisher.refuse_rivals()
        elif foreign := self._first_foreign():
            raise OutputExistsError(
                f"the output {self.path} holds {foreign}, which is not job output, "
                "so it is never replaced or removed. Choose another output path."
            )
        if not overwrite:
            state = "was left half published" if self.is_half_published else "already exists"
            raise OutputExistsError(
                f"the output {self.path} {state}. Remove it, or set overwrite=True."
            ).cured_by("overwrite")

    def _first_foreign(self) -> str | None:
        written = {"", *self._folders}
        above = {name[:index] for name in written for index, each in enumerate(name) if each == "/"}
        is_finished = any(file.path == child(self.path, "_SUCCESS") for file in self.files)
        ours = f"{JOB_FILE}|{TABLE_PART}" if is_finished else JOB_FILE
        for file in self.files:
            name = file.path.removeprefix(f"{self.path}/")
            folder, _, base = name.rpartition("/")
            base = checked[1] if (checked := _CHECKSUM.fullmatch(base)) else base
            if file.is_dir:
                is_ours = name in written or name in above
            elif base == LISTING_NAME:
                is_ours = not folder and bool(self._folders)
            elif base.endswith(FOLDER_SUFFIX):
                is_ours = name.removesuffix(FOLDER_SUFFIX) in written | above
            else:
                is_ours = folder in written and bool(re.fullmatch(ours, base))
            if not is_ours:
                return name
        return None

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
