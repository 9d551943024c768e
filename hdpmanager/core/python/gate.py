"""A gate that lets the user's threads emit records one at a time."""

from __future__ import annotations

from collections.abc import Callable
from threading import RLock
from typing import Any


class Gate:
    """Passes each call of `emit` on to `target`. While a thread is inside, the others wait."""

    target: Callable[[Any, Any], None]

    def __init__(self) -> None:
        self._lock = RLock()

    def emit(self, key: Any, value: Any) -> None:
        with self._lock:
            self.target(key, value)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()
