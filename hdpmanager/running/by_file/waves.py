"""Work that is finished but not yet published. It waits beside the output, in waves.

A wave is one pass of the engine over some input files. ``TAG.json`` says which versions of them it
reads, and the folder ``TAG`` gets the tasks' parts and their notes.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from hdpmanager.fs.paths import child
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape
from hdpmanager.records.parts import NOTES_PREFIX
from hdpmanager.running.basis import Basis
from hdpmanager.running.by_file.ledger import Mapped, Part, counts_of
from hdpmanager.worker.outcome import Tally
from hdpmanager.worker.split_notes import SplitNote, read_notes

_FORMAT_VERSION = 1
_PLANS = "[0-9a-f]*.json"
#: A wave costs a cluster half a minute, so it gets at least so many files, or so many bytes.
_FEWEST_FILES, _FEWEST_BYTES = 10, 2**30
#: A wave's paths must fit on Hadoop's command line.
_MOST_PATH_BYTES = 200_000


def in_tenths(files: Sequence[File]) -> list[list[File]]:
    """Divide files into waves, each with at most a tenth of the files and of the bytes."""
    most_files, most_bytes = len(files) / 10, sum(file.size for file in files) / 10
    waves: list[list[File]] = [[]]
    size = path_bytes = 0
    for file in files:
        count = len(waves[-1])
        is_full = count + 1 > most_files or size + file.size > most_bytes
        is_worth_it = count >= _FEWEST_FILES or size >= _FEWEST_BYTES
        if (is_full and is_worth_it) or path_bytes > _MOST_PATH_BYTES:
            waves.append([])
            size = path_bytes = 0
        waves[-1].append(file)
        size, path_bytes = size + file.size, path_bytes + len(file.path)
    return waves


class Waiting(NamedTuple):
    """Holds what has come from a finished input file, with the warnings that it gave."""

    mapped: Mapped
    tally: Tally


class Waves:
    def __init__(self, store: Store, staging: str, basis: Basis) -> None:
        self._store, self._staging, self._basis = store, staging, basis
        #: These are the staged files, by their path below the staging folder, as of `finished`.
        self.files: dict[str, File] = {}

    def begin(self, name: str, files: Sequence[File]) -> str:
        """Write down what a wave reads, and return the path for its folder."""
        inputs = {file.path: self._basis.inputs[file.path] for file in files}
        plan = {"version": _FORMAT_VERSION, "facts": self._basis.facts, "inputs": inputs}
        self._store.mkdir(self._staging)
        self._store.put_bytes(json.dumps(plan).encode(), child(self._staging, f"{name}.json"))
        return child(self._staging, name)

    def withdraw(self, paths: Collection[str]) -> None:
        """Strike input files from every wave's plan, so that the next run maps them again."""
        for file in self._store.glob([child(escape(self._staging), _PLANS)]):
            with suppress(ValueError, LookupError):
                plan = json.loads(self._store.read_bytes(file))
                plan["inputs"] = {
                    p: version for p, version in plan["inputs"].items() if p not in paths
                }
                self._store.remove([file.path + ".new"])
                self._store.put_bytes(json.dumps(plan).encode(), file.path + ".new")
                self._store.replace(file.path + ".new", file.path)

    def finished(self, sizes: Mapping[str, int]) -> dict[str, Waiting]:
        """Return the input files that any wave has finished, as they and the job are now.

        `sizes` holds the size of each input file.
        """
        found = self._store.walk([escape(self._staging)])
        self.files = {f.path.removeprefix(f"{self._staging}/"): f for f in found if not f.is_dir}
        splits: dict[tuple[str, str], dict[int, SplitNote]] = {}
        for wave, note in self._valid_notes():
            splits.setdefault((wave, note.path), {})[note.start] = note
        finished = {}
        for (wave, path), by_start in splits.items():
            notes = [by_start[start] for start in sorted(by_start)]
            has_no_gap = [0, *(note.end for note in notes[:-1])] == sorted(by_start)
            if has_no_gap and notes[-1].end >= sizes[path]:
                finished[path] = self._joined(wave, notes)
        return finished

    def _valid_notes(self) -> Iterator[tuple[str, SplitNote]]:
        plans = [name for name in self.files if fnmatchcase(name, _PLANS) and "/" not in name]
        current = {name.removesuffix(".json"): self._current(d) for name, d in self._read(plans)}
        logs = [name for name in self.files if name.partition("/")[2].startswith(NOTES_PREFIX)]
        for name, data in self._read(logs):
            wave = name.partition("/")[0]
            for note in read_notes(data):
                if note.path in current.get(wave, ()) and self._has_parts(wave, note):
                    yield wave, note

    def _current(self, data: bytes) -> set[str]:
        """Return the files in a wave's plan whose result would still be right."""
        with suppress(ValueError, LookupError, TypeError):  # A kill may have cut the plan.
            plan, now = json.loads(data), self._basis
            if (plan["version"], plan["facts"]) == (_FORMAT_VERSION, now.facts):
                return {path for path, _ in plan["inputs"].items() & now.inputs.items()}
        return set()

    def _has_parts(self, wave: str, note: SplitNote) -> bool:
        files = ((self.files.get(f"{wave}/{name}"), size) for name, size in note.parts.items())
        return all(file and file.size == size for file, size in files)

    def _read(self, names: list[str]) -> Iterator[tuple[str, bytes]]:
        with closing(self._store.read([self.files[name] for name in names])) as streams:
            yield from ((name, stream.read()) for stream, name in zip(streams, names))

    def _joined(self, wave: str, notes: list[SplitNote]) -> Waiting:
        tally = Tally()
        for note in notes:
            tally.add(note.tally)
        parts = {
            n: Part(n, size, staged_in=wave) for note in notes for n, size in note.parts.items()
        }
        for output, variants in tally.columns.items():
            for columns, names in variants.items():
                for name in names:
                    parts[name] = parts[name]._replace(
                        output=output, inferred=columns, stored=columns
                    )
        version = self._basis.inputs[notes[0].path]
        return Waiting(Mapped(version, list(parts.values()), counts_of(tally)), tally)
