"""A queue of a file's lines, which keep their line ends."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import count, islice

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Reading
from hdpmanager.records.lines import Read, read_chunks


class Backlog:
    def __init__(self, read: Read, reading: Reading, offset: int = 0) -> None:
        self._chunks = read_chunks(read, reading.max_line_bytes)
        #: These chunks have been read ahead, and are not yet cut into lines.
        self._ahead: deque[bytes] = deque()
        #: An error from reading ahead waits here until the lines before it have been taken.
        self._error: RecordError | None = None
        #: These lines have been read, but not yet taken.
        self.waiting: deque[bytes] = deque()
        #: This counts the lines that have been taken.
        self.taken = 0
        #: The next line begins at this offset, as long as lines are taken one by one.
        self.offset = offset

    def fill(self, lines: int = 1) -> bool:
        """Read until so many lines are waiting, and return whether the file had enough."""
        while len(self.waiting) < lines and (chunk := self._next_chunk()):
            self.waiting += chunk.splitlines(True)
        return len(self.waiting) >= lines

    def _next_chunk(self) -> bytes | None:
        if self._ahead:
            return self._ahead.popleft()
        if self._error:
            raise self._error
        return next(self._chunks, None)

    def peek(self, size: int) -> bytes:
        """Return the waiting lines, and as many more as make about `size` bytes, taking none."""
        chunks = [b"".join(self.waiting)]
        total = len(chunks[0])
        for index in count():
            if total >= size or not (index < len(self._ahead) or self._read_ahead()):
                break
            chunks.append(self._ahead[index])
            total += len(chunks[-1])
        return b"".join(chunks)

    def _read_ahead(self) -> bool:
        try:
            self._ahead.append(next(self._chunks))
        except StopIteration:
            return False
        except RecordError as error:
            self._error = error
            return False
        return True

    def drop(self, size: int, line_count: int) -> None:
        """Take the lines that `peek` has just returned."""
        self.taken += line_count
        self.offset += size
        size -= sum(map(len, self.waiting))
        self.waiting.clear()
        while size:
            size -= len(self._ahead.popleft())

    def look_ahead(self, index: int) -> Iterator[bytes]:
        """Yield the rest of the file in chunks, from waiting line `index` on, taking nothing."""
        yield b"".join(islice(self.waiting, index, None))
        yield from list(self._ahead)
        for chunk in self._chunks:
            self._ahead.append(chunk)
            yield chunk
        if self._error:
            raise self._error

    def take(self) -> bytes:
        self.taken += 1
        self.offset += len(self.waiting[0])
        return self.waiting.popleft()

    def skip(self, lines: int) -> None:
        for _ in range(lines):
            if self.fill():
                self.take()

    def clear(self) -> None:
        self.taken += len(self.waiting)
        self.waiting.clear()
