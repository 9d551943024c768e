"""The host of a task that runs in the user's own process, as under `simulate` and `preview`."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from functools import cached_property
from typing import Any, BinaryIO

from hdpmanager.records.lines import Write
from hdpmanager.records.splits import Piece
from hdpmanager.worker.host import Host, SharedInputs
from hdpmanager.worker.once import KeptObjects
from hdpmanager.worker.outcome import Outcome, Tally
from hdpmanager.worker.spec import Spec
from hdpmanager.worker.usercode.code import Code


class MemoryRun:
    """Holds what the tasks of one run in memory are given, and what they have committed."""

    def __init__(
        self,
        spec: Spec,
        side_records: Mapping[str, list[Any]] = {},
        load_code: Callable[[Code], Any] = str,
        shared: SharedInputs | None = None,
    ) -> None:
        self.spec = spec
        self.side_records = side_records
        self.load_code = load_code
        self.shared = shared or SharedInputs()
        #: The content of each file, by its path below the output.
        self.files: dict[str, bytes] = {}
        self.shuffled: list[bytes] = []
        self.tally = Tally()
        self.kept = KeptObjects()

    def again(self, spec: Spec | None = None) -> MemoryRun:
        """Return a fresh run with the same side inputs, code and cuts, and `spec` if given."""
        run = MemoryRun(spec or self.spec, self.side_records, self.load_code, self.shared)
        run.kept = self.kept
        return run


class MemoryHost(Host):
    def __init__(self, run: MemoryRun, phase: str, number: int = 0) -> None:
        shared = run.shared._replace(side_files=dict.fromkeys(run.side_records, ()))
        super().__init__(run.spec, phase, number, shared)
        self.compression, self.omits_empty_part = None, True
        self._run, self.kept = run, run.kept
        self._files: dict[str, bytes] = {}
        self._shuffled: list[bytes] = []

    def open(self, piece: Piece) -> BinaryIO:
        return io.BytesIO(self._run.files[piece.path])

    def side_records(self, name: str, warn: Callable[[str], None]) -> Iterator[Any]:
        return iter(self._run.side_records[name])

    def shuffle(self) -> AbstractContextManager[Write]:
        return nullcontext(self._shuffled.append)

    @contextmanager
    def create(self, name: str) -> Iterator[BinaryIO]:
        yield (file := _KeptBytes())
        self._files[name] = file.getvalue()

    def commit(self, outcome: Outcome) -> None:
        if not outcome.failure:
            self._run.files.update(self._files)
            self._run.shuffled += self._shuffled
            self._run.tally.add(outcome.tally)

    def load(self, reference: Any) -> Any:
        return self._own_conf if reference is self.spec.conf else super().load(reference)

    @cached_property
    def _own_conf(self) -> Any:
        """A copy of `conf`, since in a real run no task sees what another does to it."""
        return deepcopy(super().load(self.spec.conf))

    def _load_code(self, code: Code) -> Any:
        return self._run.load_code(code)


class _KeptBytes(io.BytesIO):
    def close(self) -> None:
        """Stay open, since a writer closes its file before the host takes the bytes."""
