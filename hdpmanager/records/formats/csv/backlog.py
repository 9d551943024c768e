"""A file's lines with their own ends, one or many at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import islice

from hdpmanager.records.formats.base import Reading
from hdpmanager.records.lines import Read, read_chunks


class Backlog:
    def __init__(self, read: Read, reading: Reading, offset: int = 0) -> None:
        self._chunks = read_chunks(read, reading.max_line_bytes)
        #: Chunks that have been looked at, and are not yet cut into lines.
        self._ahead: deque[bytes] = deque()
        #: Read, and not yet taken.
        self.waiting: deque[bytes] = deque()
        #: How many lines have been taken.
        self.taken = 0
        #: Where the next line begins, as long as lines are taken one by one.
        self.offset = offset

    def fill(self, count: int = 1) -> bool:
        """Make that many wait. Returns whether the file has them."""
        while len(self.waiting) < count and (chunk := self._next_chunk()):
            self.waiting += chunk.splitlines(True)
        return len(self.waiting) >= count

    def _next_chunk(self) -> bytes | None:
        return self._ahead.popleft() if self._ahead else next(self._chunks, None)

    def look_ahead(self, index: int) -> Iterator[bytes]:
        """Yield the rest of the file from that waiting line on, in chunks, and take nothing."""
        yield b"".join(islice(self.waiting, index, None))
        yield from list(self._ahead)
        for chunk in self._chunks:
            self._ahead.append(chunk)
            yield chunk

    def take(self) -> bytes:
        self.taken += 1
        self.offset += len(self.waiting[0])
        return self.waiting.popleft()

    def skip(self, count: int) -> None:
        for _ in range(count):
            if self.fill():
                self.take()

    def clear(self) -> None:
        self.taken += len(self.waiting)
        self.waiting.clear()
