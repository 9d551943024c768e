"""Bytes to lines, as Hadoop reads them: a line ends at LF, CRLF or CR."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from hdpmanager.errors import RecordError

MB = 2**20
BLOCK_BYTES = 64 * 1024
BOM = b"\xef\xbb\xbf"

Read = Callable[[int], bytes]
Write = Callable[[bytes], object]


class Block(NamedTuple):
    """Holds whole lines, each ended by LF, and their offsets in the file if those are wanted."""

    data: bytes
    offsets: Sequence[Any] = ()


def read_chunks(
    read: Read, max_line_bytes: int = sys.maxsize, block_bytes: int = BLOCK_BYTES
) -> Iterator[bytes]:
    """Yield a stream's bytes unchanged, cut only after line ends."""
    # No read is longer than the limit, so only a line that spans reads needs measuring.
    block_bytes = min(block_bytes, max_line_bytes)
    unfinished = io.BytesIO()  # BytesIO grows in place; a join would hold a long line twice
    ends_in_cr = False
    while data := read(block_bytes):
        if ends_in_cr and not data.startswith(b"\n"):
            yield _emptied(unfinished)
        length = unfinished.tell() - (ends_in_cr and data.startswith(b"\n"))
        if length + len(data) > max_line_bytes < length + len(data.splitlines()[0]):
            raise RecordError(
                f"the line is longer than max_line_mb={max_line_bytes / MB:g}. "
                "Check that the file is text with line ends, or raise the limit."
            )
        # A CR at the very end may be the first half of a CRLF.
        ends_in_cr = data.endswith(b"\r")
        if cut := max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1:
            unfinished.write(data[:cut])
            yield _emptied(unfinished)
        unfinished.write(data[cut:])
    if unfinished.tell():
        yield _emptied(unfinished)


def _emptied(buffer: io.BytesIO) -> bytes:
    data = buffer.getvalue()
    buffer.seek(0)
    buffer.truncate()
    return data


def limited(read: Read, left: int) -> Read:
    """Return a `read` function that ends after `left` bytes."""

    def read_within(size: int) -> bytes:
        nonlocal left
        data = read(min(size, left))
        left -= len(data)
        return data

    return read_within


def with_lf(chunk: bytes) -> bytes:
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return chunk if chunk.endswith(b"\n") else chunk + b"\n"


def read_blocks(
    read: Read, start: int = 0, max_line_bytes: int = sys.maxsize, with_offsets: bool = False
) -> Iterator[Block]:
    """Yield blocks of lines from `read`, whose first line begins at byte `start` of its file."""
    for chunk in read_chunks(read, max_line_bytes):
        offsets: list[int] = []
        if with_offsets:
            offsets = list(accumulate(map(len, chunk.splitlines(True)), initial=start))[:-1]
        is_first, start = not start, start + len(chunk)
        if chunk := chunk.removeprefix(BOM) if is_first else chunk:
            chunk = with_lf(chunk)  # reusing the name avoids holding a long line twice
            yield Block(chunk, offsets)


def split_lines(data: bytes) -> list[bytes]:
    lines = data.split(b"\n")
    lines.pop()
    return lines


def join_lines(lines: list[bytes]) -> bytes:
    return b"\n".join([*lines, b""])


def decode_lines(data: bytes, encoding: str, errors: str) -> list[str]:
    if encoding != "utf-8":  # in other encodings, a wrong byte may swallow the LF after it
        return [line.decode(encoding, errors) for line in split_lines(data)]
    # With no LF at the end, a long line is not copied when the text is split.
    return str(memoryview(data)[:-1], encoding, errors).split("\n") if data else []
