"""The one way in which the driver warns the user."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


def log_warning(text: str) -> None:
    import logging  # Tasks import this module too, and logging is slow to import.

    logging.getLogger("hdpmanager").warning("%s", text)


_listener: ContextVar[Callable[[str], None]] = ContextVar("listener", default=log_warning)


def warn(text: str) -> None:
    """Send a warning to the logger, and during a run also to the job's log and result."""
    _listener.get()(text)


@contextmanager
def warnings_go_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Hand this thread's warnings to `listener`, in place of the logger."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
