"""Adapters between binary streams, chunks of bytes, and read and write functions."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from hdpmanager.records.lines import BLOCK_BYTES, Read, Write, limited


def as_stream(chunks: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_Chunks(chunks), BLOCK_BYTES)


def chunks_of(read: Read) -> Iterator[bytes]:
    return iter(lambda: read(BLOCK_BYTES), b"")


def cut_by_sizes(
    read: Read, files: Sequence[tuple[str, int]], changed: Callable[[str], Exception]
) -> Iterator[BinaryIO]:
    """Yield a stream for each path and size, from a stream that has nothing between the files.

    If it has too few bytes or too many, this raises what `changed` returns for the path.
    """

    def chunks(path: str, left: int) -> Iterator[bytes]:
        for data in chunks_of(limited(read, left)):
            left -= len(data)
            yield data
        if left:
            raise changed(path)

    for path, size in files:
        yield as_stream(rest := chunks(path, size))
        deque(rest, maxlen=0)
    if read(1):
        raise changed(files[-1][0])


class Written(io.RawIOBase):
    """Wraps a `write` function as a file that a library can write to."""

    def __init__(self, write: Write) -> None:
        self._write = write

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._write(block := bytes(data))
        return len(block)


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(rest), len(buffer))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
