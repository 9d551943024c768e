"""Damaged compressed files, which Hadoop does not name."""

from __future__ import annotations

import time
from contextlib import closing

from hdpmanager.errors import RecordError
from hdpmanager.fs.store import File, Store
from hdpmanager.records.codecs import codec_of, decompressed
from hdpmanager.records.streams import chunks_of
from hdpmanager.worker.outcome import Failure

_SECONDS_TO_SEARCH = 60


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
