"""The private folder beside the output, through which the driver and the executors talk.

The driver puts the job there, since all that is in Spark's plan can be seen, and the job may hold
secrets. Each attempt of a task writes its files into a folder of its own, and then leaves a note.
The driver moves in the files of one attempt of each task, so no other attempt leaves a trace.
"""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from hdpmanager.fs.paths import child
from hdpmanager.fs.side_by_side import side_by_side
from hdpmanager.fs.store import Store
from hdpmanager.fs.without_hadoop import Stores
from hdpmanager.globs import escape
from hdpmanager.records.splits import Piece
from hdpmanager.worker.hosts.local.host import LocalRun
from hdpmanager.worker.outcome import Failure, Tally

RUN_FILE, SHIPPED_FILE, NOTES_FOLDER = "run", "shipped.tar", "notes"


class Ticket(NamedTuple):
    """Leads an executor to the folder. It travels in Spark's plan, and so holds no credential."""

    stores: Stores
    folder: str


class SparkRun(NamedTuple):
    """Holds what all tasks of one run are given. It is the pickle in `RUN_FILE`."""

    #: Its `links` has the names of the shipped files. Each executor fills in their paths.
    local: LocalRun
    python: str | None
    #: The first task checks that it can reach these files, one of each input.
    probes: Sequence[Piece]
    slots: Sequence[int]
    row_bytes: int


class Note(NamedTuple):
    """Tells the driver how one attempt has ended."""

    phase: str
    #: An attempt may have run several reducers.
    numbers: list[int]
    #: The attempt's folder has this name, and holds these files.
    name: str
    files: list[str]
    tally: Tally
    failure: Failure | None
    printed: list[str]
    warnings: list[str]

    def as_line(self) -> bytes:
        failure = self.failure and self.failure._asdict()
        fields = {**self._asdict(), "tally": self.tally.as_json(), "failure": failure}
        return json.dumps(fields).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> Note:
        fields = json.loads(line)
        fields["tally"] = Tally.from_json(fields["tally"])
        fields["failure"] = fields["failure"] and Failure.from_json(fields["failure"])
        return cls(**fields)


class Notes:
    """Reads the notes as they come, and keeps the first of each task."""

    def __init__(self, store: Store, folder: str) -> None:
        self._store, self._folder = store, folder
        self._seen: set[str] = set()
        self.chosen: list[Note] = []
        self.done: dict[str, set[int]] = {"map": set(), "reduce": set()}

    def read_new(self) -> list[Note]:
        found = self._store.glob([child(escape(self._folder), f"{NOTES_FOLDER}/*")])
        files = [file for file in found if file.path not in self._seen]
        new = []
        for file, line in zip(files, side_by_side(self._store.read_bytes, files)):
            if line.endswith(b"\n"):  # Any other is still being written, or its writer is dead.
                self._seen.add(file.path)
                note = Note.from_line(line)
                if note.failure or self.done[note.phase].isdisjoint(note.numbers):
                    self.done[note.phase].update(() if note.failure else note.numbers)
                    new.append(note)
        self.chosen += new
        return new

    def total(self) -> Tally:
        tally = Tally()
        for note in sorted(self.chosen, key=lambda note: (note.phase, note.numbers)):
            tally.add(note.tally)
        return tally

    def move_files(self, staging: str) -> None:
        paths = [
            (posixpath.dirname(name), child(self._folder, f"{note.name}/{name}"))
            for note in self.chosen
            for name in note.files
        ]
        for below, alike in groupby(sorted(paths), lambda pair: pair[0]):
            self._move((path for _, path in alike), child(staging, below).removesuffix("/"))

    def _move(self, paths: Iterable[str], target: str) -> None:
        self._store.make_parents(child(target, "part"))
        self._store.move_into(list(paths), target)
