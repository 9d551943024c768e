"""SIGTERM to a script: its jobs are cancelled and cleaned up, and then it ends by that signal."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

#: Once all is cleaned up, the script has this long to leave its own ``finally`` blocks.
_SECONDS_TO_UNWIND = 5
#: Each open manager has a function here, which cancels its jobs and closes it.
_closers: list[Callable[[], None]] = []
_cleaned_up = threading.Event()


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
    # Programs such as timeout send the signal twice: to the process, and to its group.
    signal.signal(signal.SIGTERM, _end_if_cleaned_up)
    # The main thread may hold a lock that closing needs, or may catch the exception and go on.
    threading.Thread(target=_close_and_end, args=(list(_closers),), daemon=False).start()
    raise Terminated(128 + signal.SIGTERM)


def _end_if_cleaned_up(*_: object) -> None:
    if _cleaned_up.is_set():
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGTERM)


def _close_and_end(closers: list[Callable[[], None]]) -> None:
    threads = [threading.Thread(target=close) for close in closers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    main = threading.main_thread()
    main.join(_SECONDS_TO_UNWIND)
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    _cleaned_up.set()
    # Only the main thread may remove a handler. Python does not exit while this thread sleeps.
    signal.pthread_kill(main.ident or 0, signal.SIGTERM)
    time.sleep(_SECONDS_TO_UNWIND)


def _in_a_fork() -> None:
    """Let SIGTERM end a forked child as usual, since `multiprocessing` stops its workers so."""
    _closers.clear()
    for handler in _handle, _end_if_cleaned_up:
        _swap_handler(handler, signal.SIG_DFL)


if hasattr(os, "fork"):  # Windows has none.
    os.register_at_fork(after_in_child=_in_a_fork)
