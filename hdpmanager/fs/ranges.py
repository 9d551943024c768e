"""A file that is fetched by byte ranges."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any, BinaryIO

from hdpmanager.records.lines import BLOCK_BYTES, MB

_LEAST_FETCH, _LARGEST_FETCH = 16 * 1024, 8 * MB


def open_by_ranges(fetch: Callable[[int, int], bytes], size: int) -> BinaryIO:
    """Opens a file of which ``fetch(start, end)`` gives any part."""
    # The default buffer has 128 KiB since Python 3.14, and even the smallest read would fill it.
    return io.BufferedReader(_RangeReader(fetch, size), _LEAST_FETCH // 2)


class _RangeReader(io.RawIOBase):
    """Reads a file by ranges, which start small after a seek and grow while reading goes on.

    A read of more than two blocks fetches only what it asks for. Arrow reads a column in that way,
    and the bytes that follow belong to another column, which may not be wanted.
    """

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch = fetch
        self._size = size
        self._position = 0
        self._start, self._data = 0, b""
        self._ahead = 0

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
            is_small = len(buffer) <= 2 * BLOCK_BYTES
            ahead = self._ahead if is_small and offset == len(self._data) else 0
            wanted = max(len(buffer), ahead, _LEAST_FETCH)
            self._ahead = min(2 * wanted, _LARGEST_FETCH) if is_small else 0
            end = min(self._position + wanted, self._size)
            self._start, self._data, offset = self._position, self._fetch(self._position, end), 0
        data = memoryview(self._data)[offset : offset + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
