"""A file that is fetched by byte ranges."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

from hdpmanager.records.lines import MB

_FIRST_FETCH, _LARGEST_FETCH = MB // 8, 8 * MB


class RangeReader(io.RawIOBase):
    """Reads a file by ranges, which start small after a seek and grow while reading goes on."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch = fetch
        self._size = size
        self._position = 0
        self._start, self._data = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        offset = self._position - self._start
        if not 0 <= offset < len(self._data):
            ahead = min(2 * offset, _LARGEST_FETCH) if offset == len(self._data) else 0
            end = min(self._position + max(len(buffer), ahead, _FIRST_FETCH), self._size)
            self._start, self._data, offset = self._position, self._fetch(self._position, end), 0
        data = memoryview(self._data)[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
