"""SIGTERM to a script: its jobs are cancelled and cleaned up, and then it ends by that signal."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

#: Once all is cleaned up, the script has this long to leave its own ``finally`` blocks.
_SECONDS_TO_UNWIND = 5
#: Each open manager has a function here, which cancels its jobs and closes it.
_closers: list[Callable[[], None]] = []


class Terminated(SystemExit):
    """Unwinds the main thread, as `KeyboardInterrupt` does, but with no traceback."""


def close_on_sigterm(close: Callable[[], None]) -> None:
    """Call `close` on SIGTERM, unless the program handles or ignores that signal itself."""
    _closers.append(close)
    _swap_handler(signal.SIG_DFL, _handle)


def forget(close: Callable[[], None]) -> None:
    with suppress(ValueError):
        _closers.remove(close)
    if not _closers:
        _swap_handler(_handle, signal.SIG_DFL)


def _swap_handler(old: object, new: Callable[..., None] | signal.Handlers) -> None:
    if signal.getsignal(signal.SIGTERM) is old:
        with suppress(ValueError):  # Only the main thread may set a handler.
            signal.signal(signal.SIGTERM, new)


def _handle(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second SIGTERM ends the process at once.
    # The main thread may hold a lock that closing needs, or may catch the exception and go on.
    threading.Thread(target=_close_and_end, args=(list(_closers),), daemon=False).start()
    raise Terminated(128 + signal.SIGTERM)


def _close_and_end(closers: list[Callable[[], None]]) -> None:
    try:
        threads = [threading.Thread(target=close) for close in closers]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        threading.main_thread().join(_SECONDS_TO_UNWIND)
        sys.stdout.flush()
    finally:
        os.kill(os.getpid(), signal.SIGTERM)


def _in_a_fork() -> None:
    """Let SIGTERM end a forked child as usual, since `multiprocessing` stops its workers so."""
    _closers.clear()
    _swap_handler(_handle, signal.SIG_DFL)


os.register_at_fork(after_in_child=_in_a_fork)
