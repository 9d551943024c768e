"""Replaces some of a folder's files, by a list of moves that is saved before any is made.

A list names staged files to move in, and old files to remove. No new data file has an old one's
name, so every step can safely be repeated. Any run may therefore finish a list, whether the run
that wrote it was killed or is still at work.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hdpmanager.errors import (
    HadoopFileNotFoundError,
    HadoopRunException,
    HdpError,
    OutputExistsError,
)
from hdpmanager.fs.markers import behind_links, find_beside_or_above
from hdpmanager.fs.matching import quickest_globs
from hdpmanager.fs.owners import owned_name, owner_is_dead, short_hash
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape, is_within
from hdpmanager.records.parts import MOVES_FOLDER, is_tagged_part
from hdpmanager.warning import warn

_FORMAT_VERSION = 1
#: A run first saves its moves as a claim, which binds nobody. It commits them by renaming the claim
#: to a list, and from then on they must be finished.
_CLAIM, _LIST = ".claim", ".json"
_STAGING_PREFIX = ".hdpmanager-moves-"
#: In an object store a rename is a copy, which may complete even after its source is removed. So a
#: run that removes a rival's claim waits this long before it looks for the rival's list.
_SECONDS_FOR_A_COPY = 2


class Moves(NamedTuple):
    """Lists the changes to a folder. Paths are below the folder, or below the staging folder.

    The list is stored as a JSON object of these fields.
    """

    #: The staging folder has this name, and lies beside the folder.
    staging: str
    #: This maps each staged file to the subfolder that it goes into.
    added: dict[str, str]
    removed: list[str]
    #: No reader may read these subfolders, and no other run change them, until all is done. The
    #: empty name stands for the whole folder.
    locked: list[str]
    #: A run that finds the table empty gives the types of its columns here. Two such runs conflict
    #: if their types differ, even if they write different partitions.
    founds: Any = None
    #: This holds the text of small files with fixed names, which are written last, in this order.
    written: Mapping[str, str] = {}

    def conflicts_with(self, other: Moves) -> bool:
        disagrees = self.founds and other.founds and self.founds != other.founds
        takes_all = "" in (*self.locked, *other.locked)
        return bool(disagrees or takes_all or set(self.locked).intersection(other.locked))


class Mover:
    """Changes a folder. Fill `staging`, then call `commit` and `finish`, or else `abandon`."""

    def __init__(self, store: Store, path: str, lasting_name: str = "") -> None:
        """With `lasting_name`, runs share the staging folder, and it outlasts a failed run."""
        self._store, self._path = store, path
        self._lists = child(path, MOVES_FOLDER)
        # A `Publisher` removes the staging folders of dead runs, but a committed list still needs
        # its files. So these folders have a prefix that a `Publisher` does not look for.
        self._prefix = f"{_staging_stem(path)}-"
        self._owner = owner = owned_name()
        self._is_lasting = bool(lasting_name)
        self.staging = (
            f"{_staging_stem(path)}.{lasting_name}" if lasting_name else self._prefix + owner
        )
        self._claim, self._list = (child(self._lists, owner + each) for each in (_CLAIM, _LIST))
        self._old_claims: set[str] = set()

    def mend(self) -> bool:
        """Clear up after killed runs, finish any list, and return whether one was found."""
        leftovers = self._store.glob([escape(self._prefix) + "*"])
        # Find the dead runs before reading the lists. Otherwise a run could commit and die between
        # the two steps, and we would remove the files that its list needs.
        dead = [each.path for each in leftovers if owner_is_dead(each.path[len(self._prefix) :])]
        entries = _entries(self._store, self._lists)
        for path, moves in _read(self._store, entries, _LIST):
            self._finish(path, moves)
            which = f": {moves.locked}" if any(moves.locked) else ""
            warn(f"finished what another run had begun to replace in {self._path}{which}")
        self._old_claims = {each.path for each in entries if each.path.endswith(_CLAIM)}
        others = (each.path for each in entries if not each.path.endswith(_LIST))
        dead += [path for path in others if owner_is_dead(base_name(path))]
        with suppress(HdpError):  # The leftovers may be another user's, and harm nobody.
            self._store.remove(dead)
        return bool(entries)

    def commit(self, moves: Moves, check: Callable[[], None]) -> None:
        """Commit the moves, unless another run conflicts with them, or `check` raises.

        Each run writes its claim and only then looks for others, so of two runs, at least one sees
        the other. The run whose claim's name sorts first wins. It removes the other claim, which
        can then never be renamed to a list.
        """
        self._write_claim(moves)
        for path, _ in self._rivals(moves, _CLAIM):
            is_stale = path in self._old_claims or owner_is_dead(base_name(path))
            if path < self._claim and not is_stale:
                raise self._lost()
            self._store.remove([path])
            if not (is_stale or self._store.has_rename(path)):
                time.sleep(_SECONDS_FOR_A_COPY)
        if any(self._rivals(moves, _LIST)):
            raise self._lost()
        check()
        try:
            self._store.rename(self._claim, self._list)
        except HadoopFileNotFoundError:
            raise self._lost() from None

    def _write_claim(self, moves: Moves) -> None:
        if not self._store.stat(self._lists):
            self._store.make_parents(self._claim)
            with suppress(HdpError):  # Whoever may write to the folder must be able to add a list.
                if folder := self._store.stat(self._path):
                    self._store.copy_access(folder, self._lists)
        # The claim is renamed from the staging folder, as the data files will be. If such a rename
        # cannot work, the run then fails before it has committed anything.
        text = json.dumps({"version": _FORMAT_VERSION, **moves._asdict()}, indent=1)
        self._store.put_bytes(text.encode(), staged := child(self.staging, f"_claim-{self._owner}"))
        self._store.rename(staged, self._claim)

    def _rivals(self, moves: Moves, suffix: str) -> list[tuple[str, Moves]]:
        others = [each for each in _entries(self._store, self._lists) if each.path != self._claim]
        return [
            each for each in _read(self._store, others, suffix) if each[1].conflicts_with(moves)
        ]

    def _lost(self) -> OutputExistsError:
        return OutputExistsError(
            f"another run is writing the same {'files' if self._is_lasting else 'partitions'} of "
            f"{self._path}, so this run has replaced nothing"
        )

    def finish(self, moves: Moves) -> None:
        self._finish(self._list, moves)

    def _finish(self, list_path: str, moves: Moves) -> None:
        staging = child(parent(self._path), moves.staging)
        missing, before = self._missing(moves), None
        while missing and missing != before:
            for folder, names in missing.items():
                self._move_in([child(staging, name) for name in names], folder, list_path)
            missing, before = self._missing(moves), missing
        if not self._store.stat(list_path):  # Another run has finished it, and may have gone on.
            return
        if not missing:
            self._store.remove(list(map(self._below, moves.removed)), trash=True)
            for name, text in moves.written.items():
                self._store.put_bytes(
                    text.encode(), new := child(self._lists, self._owner + name + ".new")
                )
                self._store.replace(new, self._below(name))
            self._store.remove([list_path])
            with suppress(HdpError):
                self._store.remove([staging])
        else:
            raise HadoopRunException(
                f"{list_path} cannot be finished, as its new files are gone from {staging}. Put "
                f"them back. Or remove that list, and write {moves.locked} again before anyone "
                "reads them, since they may hold both old and new rows."
            )

    def _move_in(self, paths: list[str], folder: str, list_path: str) -> None:
        target = self._below(folder)
        try:
            self._store.make_parents(child(target, base_name(paths[0])))
            # Another run may be moving the same files.
            with suppress(HadoopFileNotFoundError, OutputExistsError):
                self._store.move_into(paths, target)
        except HdpError as error:
            raise HadoopRunException(
                f"{error}. No old file has been removed yet. Once that is mended, the next run "
                "finishes the replacement. To give it up instead, remove those new files in "
                f"{list_path} that have arrived, and then that list."
            ) from None

    def _missing(self, moves: Moves) -> dict[str, list[str]]:
        """Return the staged files that have not arrived, by their subfolder."""
        targets = {
            name: child(self._below(folder), base_name(name))
            for name, folder in moves.added.items()
        }
        there = {file.path for file in self._store.glob(quickest_globs(list(targets.values())))}
        missing: dict[str, list[str]] = {}
        for name, folder in moves.added.items():
            if targets[name] not in there:
                missing.setdefault(folder, []).append(name)
        return missing

    def _below(self, name: str) -> str:
        return child(self._path, name) if name else self._path

    def abandon(self) -> None:
        """Remove this run's files, unless it has committed and a later run must move them in."""
        try:
            self._store.remove([self._claim])
            if not (self._is_lasting or self._store.stat(self._list)):
                self._store.remove([self.staging])
        except HdpError as error:
            warn(f"{self.staging} is left behind: {error}")


def _staging_stem(path: str) -> str:
    return child(parent(path), _STAGING_PREFIX + short_hash(base_name(path)))


def lasting_folders(store: Store, path: str) -> list[str]:
    """Return the staging folders that a `Mover` with a `lasting_name` has left beside the path."""
    return [each.path for each in store.glob([escape(_staging_stem(path)) + ".*"])]


def refuse_unfinished(store: Store, found: Sequence[File], read: Sequence[File]) -> None:
    """Raise if a file in `read` lies in a folder that an unfinished list has locked.

    `found` is the listing with its hidden names, in which the folder of lists may appear.
    """
    tagged = {parent(file.path) for file in read if is_tagged_part(file.path)}
    one_of_each = list({parent(file.path): file for file in read}.values())
    real = [
        behind
        for file, behind in zip(one_of_each, behind_links(store, one_of_each))
        if "=" in base_name(parent(behind.path)) or parent(file.path) in tagged
    ]
    if not real:
        return
    folders = {parent(file.path) for file in real}
    for lists in behind_links(store, find_beside_or_above(store, [*found, *real], [MOVES_FOLDER])):
        table = parent(lists.path)
        for _, moves in _read(store, _entries(store, lists.path), _LIST):
            if "" in moves.locked and any(is_within(each, table) for each in folders):
                raise half_updated(table)
            if locked := [name for name in moves.locked if child(table, name) in folders]:
                raise HadoopRunException(
                    f"{child(table, locked[0])} is not whole: a job is replacing it, or was "
                    'stopped while it did. Wait, or run any job with overwrite="partitions" on '
                    "that table, which first finishes the replacement."
                )


def half_updated(path: str) -> HadoopRunException:
    return HadoopRunException(
        f'{path} is not whole: a job with resume="files" is updating it, or was stopped while it '
        "did. Wait, or run that job again."
    )


def _entries(store: Store, lists: str) -> list[File]:
    return sorted(store.glob([child(escape(lists), "*")]), key=lambda file: file.path)


def _read(store: Store, entries: list[File], suffix: str) -> Iterator[tuple[str, Moves]]:
    """Yield the claims or the lists among the entries. One that has gone by now is left out."""
    for file in entries:
        if not file.path.endswith(suffix) or base_name(file.path).startswith("."):
            continue
        try:
            moves = _parsed(store.read_bytes(file))
        except (HdpError, ValueError, LookupError, TypeError) as error:
            if store.stat(file.path):
                raise HadoopRunException(f"cannot read the list {file.path}: {error}") from None
        else:
            yield file.path, moves


def _parsed(data: bytes) -> Moves:
    fields = json.loads(data)
    if fields.pop("version") != _FORMAT_VERSION:
        raise ValueError("it is from a later release of hdpmanager")
    moves = Moves(**fields)
    paths = [moves.staging, *moves.added, *moves.added.values(), *moves.removed, *moves.written]
    is_ours = moves.staging.startswith(_STAGING_PREFIX) and all(moves.removed)
    if not is_ours or any(".." in path.split("/") for path in paths):
        raise ValueError("it names a path outside the table")
    return moves
