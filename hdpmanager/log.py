"""A log that any number of readers can follow from its start."""

from __future__ import annotations

import tempfile
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import suppress


class Log:
    """Keeps lines in a file with no name, so tasks may print without end even if nobody reads."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115 (closed with the log)
        weakref.finalize(self, self._file.close)
        self._size = 0
        self._last: deque[str] = deque(maxlen=50)
        self._ended = False
        self._changed = threading.Condition()

    def add(self, line: str) -> None:
        with self._changed:
            self._last.append(line[:2000])
            with suppress(OSError):  # On a full disk, the job's own error matters more.
                self._file.seek(self._size)
                self._size += self._file.write(line.encode("utf-8", "backslashreplace") + b"\n")
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def tail(self) -> str:
        with self._changed:
            return "\n".join(self._last)

    def follow(self) -> Iterator[str]:
        position = 0
        while True:
            with self._changed:
                while position >= self._size and not self._ended:
                    self._changed.wait()
                if position >= self._size:
                    return
                self._file.seek(position)
                lines = self._file.readlines(2**16)
                position = self._file.tell()
            for line in lines:
                yield line.decode("utf-8", "replace").removesuffix("\n")
