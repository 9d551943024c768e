"""Splits, the byte ranges of files that mappers read."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import count
from typing import BinaryIO, NamedTuple

from hdpmanager.records.codecs import codec_of, decompressed
from hdpmanager.records.lines import BLOCK_BYTES, Block, Read, limited, read_blocks
from hdpmanager.records.signatures import refuse_unless_lines
from hdpmanager.records.streams import chunks_of


class Piece(NamedTuple):
    """Names a byte range. As on Hadoop, it has the lines that start in ``(start, end]`` or at 0."""

    input_index: int
    path: str
    start: int
    end: int
    file_size: int

    @classmethod
    def whole(cls, input_index: int, path: str, size: int) -> Piece:
        return cls(input_index, path, 0, size, size)

    @property
    def is_whole(self) -> bool:
        return self.end - self.start == self.file_size


#: Opens the whole file that a piece belongs to, without decompressing it.
OpenPiece = Callable[[Piece], AbstractContextManager[BinaryIO]]


def open_on_disk(piece: Piece) -> BinaryIO:
    return open(piece.path, "rb")


class Split:
    """Reads a whole stream. Subclasses read a range of a file, or what Hadoop has read of one."""

    #: This is the index of the job's input that the split belongs to.
    input_index = 0
    #: The split begins at this offset in its file.
    start = 0
    #: If true, the job's input format for Streaming has already been applied to the lines.
    has_finished_lines = False
    #: `whole_file` makes its copy in this folder. None means the temporary folder.
    scratch: str | None = None

    def __init__(self, stream: BinaryIO, path: str | None = None) -> None:
        self.stream = stream
        self.path = path

    def own_lines(self, max_line_bytes: int) -> tuple[Read, int]:
        """Return a `read` function for the split's own lines, and the offset of the first line."""
        return self.stream.read, 0

    def blocks(self, max_line_bytes: int, with_offsets: bool = False) -> Iterator[Block]:
        read, start = self.own_lines(max_line_bytes)
        return read_blocks(read, start, max_line_bytes, with_offsets)

    def text_blocks(self, max_line_bytes: int, with_offsets: bool = False) -> Iterator[Block]:
        """Yield what `blocks` does, but refuse a file that is not lines of text."""
        is_first = not self.start
        for block in self.blocks(max_line_bytes, with_offsets):
            if is_first:
                refuse_unless_lines(block.data)
                is_first = False
            yield block

    def from_the_top(self) -> AbstractContextManager[BinaryIO]:
        """Open the file again at its start. Only a split that begins later needs this method."""
        raise NotImplementedError

    @contextmanager
    def whole_file(self) -> Iterator[BinaryIO]:
        """Give the split's whole file as a stream that can seek."""
        if self.stream.seekable():
            yield self.stream
            return
        import tempfile

        with tempfile.TemporaryFile(dir=self.scratch) as copy:
            copy.writelines(chunks_of(self.stream.read))
            copy.seek(0)
            yield copy

    def owns(self, numerator: int, denominator: int) -> bool:
        """Return whether the point at the given fraction of the file is in this split."""
        return True

    def report_progress(self) -> None:
        pass


class PieceSplit(Split):
    """Reads a `Piece`. `file` is the piece's whole file, not yet decompressed."""

    scratch = os.curdir  # each task has a working directory of its own

    def __init__(self, piece: Piece, file: BinaryIO) -> None:
        super().__init__(decompressed(piece.path, file), piece.path)
        self.input_index, self.start = piece.input_index, piece.start
        self.piece = piece
        self.stored = file

    def owns(self, numerator: int, denominator: int) -> bool:
        return self.start <= self.piece.file_size * numerator // denominator < self.piece.end


class FileSplit(PieceSplit):
    """Reads a piece of a file that can seek."""

    def __init__(
        self,
        piece: Piece,
        file: BinaryIO,
        on_read: Callable[[int], object],
        open_piece: OpenPiece = open_on_disk,
    ) -> None:
        super().__init__(piece, file)
        self._open_piece = open_piece
        self._on_read = on_read
        self._reported = piece.start

    def own_lines(self, max_line_bytes: int) -> tuple[Read, int]:
        piece, file = self.piece, self.stored
        # The files of /proc have content but no size.
        if codec_of(piece.path) or not (piece.file_size or _has_size(piece.path)):
            return self.stream.read, 0
        start = _next_line(file, piece.start, piece.end + 1) if piece.start else 0
        # If the file has grown, reading still ends with the line that was last when it was listed.
        last = min(piece.end, piece.file_size - 1)
        end = _next_line(file, last, last + max_line_bytes + 2) if start <= last else start
        file.seek(start)
        return limited(file.read, end - start), start

    def from_the_top(self) -> AbstractContextManager[BinaryIO]:
        return self._open_piece(self.piece)

    def report_progress(self) -> None:
        reached = self.piece.end if self.stored.closed else min(self.stored.tell(), self.piece.end)
        if reached > self._reported:
            self._on_read(reached - self._reported)
            self._reported = reached


def _has_size(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _next_line(file: BinaryIO, position: int, give_up: int) -> int:
    """Return the offset that follows the first line end at or past `position`."""
    for start in count(position, BLOCK_BYTES):
        file.seek(start)
        data = file.read(BLOCK_BYTES + 1)  # one extra byte shows the LF of a CRLF
        match = re.search(rb"\r\n?|\n", data)
        if match and match.start() < BLOCK_BYTES:
            return start + match.end()
        if len(data) <= BLOCK_BYTES or start + BLOCK_BYTES > give_up:
            break
    return start + len(data)
