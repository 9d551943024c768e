"""Damaged compressed files, which Hadoop does not name, or does not even notice."""

from __future__ import annotations

import time
from contextlib import closing

from hdpmanager.engines.base import TaskFailed
from hdpmanager.errors import RecordError
from hdpmanager.fs.store import File, Store
from hdpmanager.records.codecs import codec_of, decompressed
from hdpmanager.records.streams import chunks_of
from hdpmanager.worker.outcome import Failure

# A whole file ends with these 48 bits, a 32-bit checksum, and up to 7 bits of padding.
_END_MARK = 0x177245385090
_SECONDS_TO_SEARCH = 60


def refuse_truncated(files: list[File], store: Store) -> None:
    """Raise `TaskFailed` for a bzip2 file that lacks its end mark.

    Hadoop reads bzip2 by blocks, and takes a file that is cut between two of them for whole.
    """
    for file, ending in zip(files, store.endings(files, 11)):
        bits = int.from_bytes(ending, "big") >> 32
        if not any((bits >> padding) % 2**48 == _END_MARK for padding in range(8)):
            error = "the compressed file is truncated or damaged: its end mark is missing"
            raise TaskFailed(Failure(error, input_path=file.path))


def find_damaged(files: list[File], store: Store, task_log: str) -> Failure | None:
    """Search the compressed files for damage, first any that the failed task's log names."""
    deadline = time.monotonic() + _SECONDS_TO_SEARCH
    compressed = [file for file in files if codec_of(file.path)]
    compressed.sort(key=lambda file: (f"{file.path}\n" not in task_log, file.size))
    with closing(store.read(compressed)) as streams:
        for stream, file in zip(streams, compressed):
            try:
                for _ in chunks_of(decompressed(file.path, stream).read):
                    if time.monotonic() > deadline:
                        return None
            except RecordError as error:
                return Failure(str(error), input_path=file.path)
    return None
