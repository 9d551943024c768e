"""A queue of a file's lines, which keep their line ends."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import islice

from hdpmanager.records.formats.base import Reading
from hdpmanager.records.lines import Read, read_chunks


class Backlog:
    def __init__(self, read: Read, reading: Reading, offset: int = 0) -> None:
        self._chunks = read_chunks(read, reading.max_line_bytes)
        #: `look_ahead` has read these chunks, which are not yet cut into lines.
        self._ahead: deque[bytes] = deque()
        #: These lines have been read, but not yet taken.
        self.waiting: deque[bytes] = deque()
        #: This counts the lines that have been taken.
        self.taken = 0
        #: The next line begins at this offset, as long as lines are taken one by one.
        self.offset = offset

    def fill(self, count: int = 1) -> bool:
        """Read until `count` lines are waiting, and return whether the file had enough."""
        while len(self.waiting) < count and (chunk := self._next_chunk()):
            self.waiting += chunk.splitlines(True)
        return len(self.waiting) >= count

    def _next_chunk(self) -> bytes | None:
        return self._ahead.popleft() if self._ahead else next(self._chunks, None)

    def look_ahead(self, index: int) -> Iterator[bytes]:
        """Yield the rest of the file in chunks, from waiting line `index` on, taking nothing."""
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
