"""Reading compressed streams to their very end. The libraries' file classes stop at damage."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.lines import BLOCK_BYTES


def members(
    stream: Any, new_decompressor: Callable[[], Any], padding: bytes = b""
) -> Iterator[bytes]:
    """Yield the content of every member. Decompressors must act like `bz2.BZ2Decompressor`."""
    member = new_decompressor()
    while True:
        data = b""
        if member.eof:
            data = member.unused_data.lstrip(padding)
            while not data:
                if not (data := stream.read(BLOCK_BYTES)):
                    return
                data = data.lstrip(padding)
            member = new_decompressor()
        elif member.needs_input and not (data := stream.read(BLOCK_BYTES)):
            raise EOFError("its end mark is missing")
        yield member.decompress(data, BLOCK_BYTES)


class Inflater:
    """Gives zlib's decompressor the interface of `bz2.BZ2Decompressor`."""

    def __init__(self) -> None:
        self._inner = zlib.decompressobj()
        self.eof, self.needs_input, self.unused_data = False, True, b""

    def decompress(self, data: bytes, size: int) -> bytes:
        inner = self._inner
        content = inner.decompress(inner.unconsumed_tail + data, size)
        self.eof, self.unused_data = inner.eof, inner.unused_data
        self.needs_input = len(content) < size
        return content


def hadoop_blocks(stream: Any, unpack: Callable[[bytes, int], Any]) -> Iterator[bytes]:
    """Yield the content of Hadoop's blocks: a content size, then chunks, each after its size."""

    def take(size: int) -> bytes:
        data: bytes = stream.read(size)
        if len(data) < size:
            raise EOFError("it ends inside a block")
        return data

    while header := stream.read(4):
        if header in (b"\x04\x22\x4d\x18", b"\xff\x06\x00\x00"):
            raise RecordError(
                "the file has the frames of the lz4 or snappy tool, not Hadoop's blocks. "
                "Unpack it with that tool."
            )
        left = int.from_bytes(header + take(4 - len(header)), "big")
        while left > 0:
            content = bytes(unpack(take(int.from_bytes(take(4), "big")), left))
            left -= len(content)
            yield content
        if left:
            raise ValueError("a block is longer than it says")
