"""The messages that a task sends to whoever started it.

Messages share a pipe with whatever the task prints. A random marker tells the two apart.
"""

from __future__ import annotations

import os
import pickle
import sys
from binascii import a2b_base64, b2a_base64
from contextlib import suppress
from typing import Any, NamedTuple

from hdpmanager.interpreter import PICKLE_PROTOCOL


class Status(NamedTuple):
    text: str


class Exited(NamedTuple):
    """Gives a task's exit status. The process that started the task sends this message."""

    status: int


class Waiting(NamedTuple):
    """Says that a task has succeeded, and that its process waits for another of the same phase."""


class Channel:
    def __init__(self) -> None:
        self._marker = os.urandom(8).hex().encode()
        self._descriptor = 2

    def open(self, descriptor: int) -> None:
        """In the task, send both output streams to `descriptor`, and leave standard input empty."""
        self._descriptor = os.dup(descriptor)
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        for stream in sys.stdout, sys.stderr:
            stream.reconfigure(  # type: ignore[union-attr]
                encoding="utf-8", errors="backslashreplace", line_buffering=True
            )

    def send(self, message: Any) -> None:
        data = b"\n" + self._marker + b2a_base64(pickle.dumps(message, PICKLE_PROTOCOL))
        while data:
            data = data[os.write(self._descriptor, data) :]

    def receive(self, line: bytes) -> Any:
        """Return the message in a line from the task, or else the line as text for the log."""
        if line.startswith(self._marker):
            with suppress(Exception):  # A kill may have cut the message short.
                return pickle.loads(a2b_base64(line.removeprefix(self._marker)))
        return line.decode("utf-8", "replace").rstrip("\r\n")
