"""Child processes that never outlive the driver."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hdpmanager.errors import HadoopRunException

# The guardian reads each group's id at the group's start and end, and kills those left when the
# driver is gone, even by SIGKILL. A fork of the driver can keep the pipe open, hence getppid.
_GUARDIAN = """
import os, select, sys
groups, driver = set(), int(sys.argv[1])
while True:
    if select.select([0], [], [], 0.5)[0]:
        line = os.read(0, 12)
        if not line:
            break
        groups ^= {int(line)}
    elif os.getppid() != driver:
        break
for group in groups:
    try:
        os.killpg(group, 9)
    except OSError:
        pass
"""


class ProcessGroups:
    """Starts each child in a group of its own, and ends the whole group with it."""

    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._guardian = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARDIAN, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        )

    def __enter__(self) -> ProcessGroups:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_empty(self) -> bool:
        return not self._running

    def close(self) -> None:
        for process in list(self._running):
            self.end(process)
        self._guardian.kill()
        self._guardian.communicate()

    def start(
        self, arguments: Sequence[str], folder: Path, environment: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        """Start a program with a pipe to its input, and one from both of its outputs."""
        try:
            process = subprocess.Popen(
                arguments,
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise HadoopRunException(f"cannot run {arguments[0]}: {error.strerror}") from error
        self._running.add(process)
        self._toggle(process)
        return process

    def kill(self, process: subprocess.Popen[bytes]) -> None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """Kill whatever is left of the group."""
        self.kill(process)
        self._running.remove(process)
        self._toggle(process)
        with process:
            process.wait()

    def _toggle(self, process: subprocess.Popen[bytes]) -> None:
        assert self._guardian.stdin
        with suppress(BrokenPipeError):
            self._guardian.stdin.write(b"%12d" % process.pid)


class LineReader:
    """Reads the lines that a child has written so far, without waiting for more."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        self._descriptor = process.stdout.fileno()
        os.set_blocking(self._descriptor, False)
        self._unfinished = bytearray()
        self.at_end = False

    def fileno(self) -> int:
        return self._descriptor

    def read(self) -> list[bytes]:
        try:
            data = os.read(self._descriptor, 2**20)  # This is more than a pipe holds.
        except BlockingIOError:
            return []
        self.at_end = not data
        self._unfinished += data
        if data and b"\n" not in data:
            return []
        *lines, self._unfinished = (self._unfinished + b"\n" * self.at_end).split(b"\n")
        return [bytes(line) for line in lines if line]

    def wait_for_end(self, deadline: float) -> None:
        """Wait until the child and all that inherited its output are gone, or until `deadline`."""
        with selectors.PollSelector() as selector:
            selector.register(self, selectors.EVENT_READ)
            while not self.at_end and (left := deadline - time.monotonic()) > 0:
                selector.select(left)
                self.read()
