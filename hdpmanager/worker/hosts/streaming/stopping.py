"""Forwarding Hadoop's SIGTERM to a task's child process, and to all processes below that.

Hadoop signals only the process that it started. YARN usually kills the container's other processes,
but can miss those of an uber task, which runs in the application master's container. Signalling a
process group would be simpler, but a child in a group of its own is hidden from YARN.
"""

from __future__ import annotations

import os
import signal
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import glob


@contextmanager
def stopping_with_us(child: int) -> Iterator[None]:
    def stop(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for process in [*_family_of(child), os.getpid()]:
            with suppress(OSError):
                os.kill(process, signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _family_of(root: int) -> list[int]:
    """Return the process `root`, and then its descendants, which only Linux lists."""
    children = defaultdict(list)
    for path in glob("/proc/[0-9]*/stat"):
        with suppress(OSError, IndexError), open(path, "rb") as file:  # The process may be gone.
            stat = file.read()  # The format is: pid (any name) state parent ...
            parent = stat.rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(stat.split()[0]))
    family = [root]
    for process in family:
        family += children.pop(process, [])
    return family
