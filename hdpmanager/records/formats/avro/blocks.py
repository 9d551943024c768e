"""The blocks of an Avro file that belong to one split.

A file's header ends with a marker, and so does each block. A split has the blocks that follow a
marker which starts inside it. A record that holds the marker cannot give a wrong result: the split
before it then ends inside a block, which fastavro reports.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, BinaryIO

from hdpmanager.records.lines import BLOCK_BYTES, limited
from hdpmanager.records.splits import Piece
from hdpmanager.records.streams import chunks_of

_MARKER_BYTES = 16


def own_content(avro: Any, file: BinaryIO, piece: Piece) -> Iterator[bytes]:
    """Yield the bytes of an Avro file that has only the piece's blocks."""
    file.seek(0)
    avro.block_reader(file)  # This reads the header, and no more.
    header_end = file.tell()
    file.seek(0)
    yield (header := file.read(header_end))
    marker, first_marker = header[-_MARKER_BYTES:], header_end - _MARKER_BYTES
    start = _after_marker(file, marker, max(piece.start, first_marker))
    end = _after_marker(file, marker, max(piece.end, first_marker))
    file.seek(start)
    yield from chunks_of(limited(file.read, end - start))


def _after_marker(file: BinaryIO, marker: bytes, position: int) -> int:
    """Return the end of the first marker at or past `position`, or else the end of the file."""
    file.seek(position)
    data = b""
    while more := file.read(BLOCK_BYTES):
        data = data[1 - _MARKER_BYTES :] + more
        if (found := data.find(marker)) >= 0:
            return file.tell() - len(data) + found + _MARKER_BYTES
    return file.tell()
