"""Noticing that an input was replaced while it was read, which would mix two versions of it."""

from __future__ import annotations

from contextlib import closing, suppress

from hdpmanager.engines.base import FoundInputs
from hdpmanager.errors import HdpError, TaskError
from hdpmanager.fs.matching import walk
from hdpmanager.fs.side_by_side import side_by_side
from hdpmanager.fs.store import File, Store
from hdpmanager.warning import warn

_SAMPLED_FILES = 200
_SAMPLE_BYTES = 4096
_SAMPLES_IN_A_FILE = 8


class InputWatch:
    """Detects input files that are replaced or rewritten while a job runs.

    A file may grow. For the largest files, samples show whether the old bytes are still there.
    """

    def __init__(self, inputs: FoundInputs, store: Store) -> None:
        self.inputs = inputs
        self._store = store
        self._files = {file.path: file for file in inputs.files}
        #: These are the files for which `check` has raised.
        self.replaced: list[str] = []
        self._identities = {path: store.identity(path) for path in self._files}
        largest = sorted(self._files.values(), key=lambda file: -file.size)[:_SAMPLED_FILES]
        self._samples = self._sample(
            # A file in an object store cannot grow, so its identity is enough.
            [file for file in largest if store.can_seek(file.path) and store.has_rename(file.path)]
        )

    def check(self) -> None:
        found = walk(self._store, self.inputs.walked, visible_only=True)
        now = {file.path: file for file in found if file.path in self._files}
        samples = self._sample([self._files[path] for path in self._samples if path in now])
        for path, file in now.items():
            before = self._files[path]
            has_grown = file.size > before.size and self._store.has_rename(path)
            is_rewritten = (file.size, file.modified) != (before.size, before.modified)
            is_another = self._store.identity(path) != self._identities[path]
            differs = samples.get(path) != self._samples.get(path)
            if is_another or differs or (is_rewritten and not has_grown):
                self.replaced.append(path)
            elif has_grown and path not in samples:
                warn(f"{path} grew while the job ran. If it was replaced, run the job again.")
        for path in self.replaced:
            raise TaskError(
                f"the input {path} was replaced, rewritten or has shrunk while the job ran, so "
                "the result could mix two versions of it. Run the job again.",
                input_path=path,
            )

    def _sample(self, files: list[File]) -> dict[str, bytes | None]:
        samples = side_by_side(self._spread_over, files)
        return {file.path: sample for file, sample in zip(files, samples)}

    def _spread_over(self, file: File) -> bytes | None:
        if not self._store.can_seek(file.path):  # A store may learn that only from its first read.
            return None
        # If the file cannot be read, a task will say why.
        with suppress(HdpError, OSError), closing(self._store.read([file])) as streams:
            stream, size = next(streams), min(file.size, _SAMPLE_BYTES)
            last, sample = _SAMPLES_IN_A_FILE - 1, b""
            for start in sorted({(file.size - size) * each // last for each in range(last + 1)}):
                stream.seek(start)
                sample += stream.read(size)
            return sample
        return None
