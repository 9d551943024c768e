"""The output folder. It appears whole, by rename, or not at all."""

from __future__ import annotations

import hashlib
import logging
import os
import re
import secrets
import socket
from contextlib import suppress

from hdpmanager.errors import HadoopFileNotFoundError, HdpError, OutputExistsError
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.worker.globs import escape

RECORD_NAME = "_hdpmanager.json"
#: The names in job output, in the syntax that Python and ``grep -E`` share.
JOB_FILE = rf"part-([mr]-)?[0-9]+(\.(gz|bz2|deflate|snappy|lz4|zst))?|_SUCCESS|{RECORD_NAME}"
_CHECKSUM = re.compile(r"\.(.+)\.crc")
_EARLIER = ".earlier"

logger = logging.getLogger("hdpmanager")


class OutputFolder:
    """Looks at the output, after mending what a killed run has left beside it."""

    def __init__(self, store: Store, path: str) -> None:
        self._store = store
        self.path = store.resolve_links(path)
        self._prefix = child(parent(self.path), f".hdpmanager-{_short_hash(base_name(self.path))}-")
        #: A hidden folder of this run's own. Its name tells later runs whether its owner lives.
        self.staging = f"{self._prefix}{_this_machine()}-{os.getpid()}-{secrets.token_hex(4)}"
        self._is_swapping = False
        if self._mend(self.look()):
            self.look()

    def look(self) -> set[str]:
        """Note what is at the output's path, and return what other runs have put beside it."""
        patterns = [escape(self.path), child(escape(self.path), "*"), escape(self._prefix) + "*"]
        found = self._store.glob(patterns)
        self.existing = next((file for file in found if file.path == self.path), None)
        self.files = sorted(
            (file for file in found if parent(file.path) == self.path != file.path),
            key=lambda file: file.path,
        )
        return {file.path for file in found if file.path.startswith(self._prefix)}

    def _mend(self, leftovers: set[str]) -> bool:
        """Return whether an earlier output has been put back."""
        dead = {path for path in leftovers if _owner_is_dead(path.removeprefix(self._prefix))}
        restored = False
        for earlier in sorted(path for path in leftovers if path.endswith(_EARLIER)):
            # With its staging folder still there, that run stopped between its two renames.
            if earlier.removesuffix(_EARLIER) in leftovers and not (self.existing or restored):
                with suppress(HadoopFileNotFoundError, OutputExistsError):  # it was only slow
                    self._store.publish(earlier, self.path)
                    logger.warning("restored %s, which a killed run was replacing", self.path)
                restored = True
        with suppress(HdpError):  # they may be another user's, and harm nobody
            # Staging folders go first, or a half-removed earlier output would look restorable.
            self._store.remove(sorted(dead))
        return restored

    def check(self, overwrite: bool) -> None:
        if not self.existing:
            return
        if not self.existing.is_dir:
            raise OutputExistsError(f"the output {self.path} exists, and is a file")
        foreign = next((file for file in self.files if not _is_job_output(file)), None)
        if foreign:
            raise OutputExistsError(
                f"the output {self.path} holds {base_name(foreign.path)}, which is not job output, "
                "so it is never replaced or removed. Choose another output path."
            )
        if not overwrite:
            raise OutputExistsError(
                f"the output {self.path} already exists. Remove it, or set overwrite=True."
            )

    def publish(self) -> None:
        try:
            if self.existing:
                self._replace()
            else:
                self._store.publish(self.staging, self.path)
        except OutputExistsError:
            raise OutputExistsError(
                f"something else wrote to the output {self.path} while this job ran"
            ) from None

    def _replace(self) -> None:
        before = self.files
        self.look()
        if not self.existing:
            self._store.publish(self.staging, self.path)
            return
        if self.files != before:
            raise OutputExistsError
        earlier = self.staging + _EARLIER
        try:
            self._store.rename(self.path, earlier)
        except HadoopFileNotFoundError:
            raise OutputExistsError from None
        self._is_swapping = True
        self._store.publish(self.staging, self.path)
        self._is_swapping = False
        self._remove(earlier)

    def abandon(self) -> None:
        if self._is_swapping:
            earlier = self.staging + _EARLIER
            try:
                self._store.publish(earlier, self.path)
            except OutputExistsError:  # a rival's output has replaced it
                self._remove(earlier)
            except HadoopFileNotFoundError:  # a rival has restored it
                pass
            except HdpError:  # with both folders left, the next run restores it
                return
        self._remove(self.staging)

    def _remove(self, path: str) -> None:
        try:
            self._store.remove([path])
        except HdpError as error:
            logger.warning("%s is left behind: %s", path, error)


def _is_job_output(file: File) -> bool:
    name = base_name(file.path)
    checked = _CHECKSUM.fullmatch(name)
    return not file.is_dir and bool(re.fullmatch(JOB_FILE, checked[1] if checked else name))


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def _this_machine() -> str:
    """Process ids can be compared only where this is the same."""
    namespace = ""
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return _short_hash(socket.gethostname() + namespace)


def _owner_is_dead(owner: str) -> bool:
    match = re.match(rf"{_this_machine()}-(\d+)-", owner)
    try:
        if match:
            os.kill(int(match[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
