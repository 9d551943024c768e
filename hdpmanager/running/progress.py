"""Progress on standard error: bars on a terminal or in a notebook, plain lines elsewhere."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def _in_notebook() -> bool:
    return "ipykernel" in sys.modules


def is_interactive() -> bool:
    return _in_notebook() or bool(sys.stderr and sys.stderr.isatty())


class Progress:
    """Shows nothing."""

    def note(self, text: str) -> None:
        pass

    def advance(self, phase: str, done: int, total: int, unit: str) -> None:
        pass

    def close(self) -> None:
        pass


def make_progress(job_name: str, wanted: bool | None) -> Progress:
    if not (is_interactive() if wanted is None else wanted):
        return Progress()
    return _Bars(job_name) if is_interactive() else _PlainProgress(job_name)


class _PlainProgress(Progress):
    def __init__(self, job_name: str) -> None:
        self._name = job_name
        self._shown: dict[str, int] = {}

    def note(self, text: str) -> None:
        print(f"{self._name}: {text}", file=sys.stderr)

    def advance(self, phase: str, done: int, total: int, unit: str) -> None:
        percent = 100 * done // total if total else 100
        if percent // 10 > self._shown.get(phase, 0):
            self._shown[phase] = percent // 10
            self.note(f"{phase} {percent}%")


class _Bars(Progress):
    def __init__(self, job_name: str) -> None:
        self._name = job_name
        self._bars: dict[str, Any] = {}

    def note(self, text: str) -> None:
        _bar_class().write(f"{self._name}: {text}", file=sys.stderr)

    def advance(self, phase: str, done: int, total: int, unit: str) -> None:
        if phase not in self._bars:
            self._bars[phase] = _bar_class()(
                desc=f"{self._name[:30]} {phase:<6}",
                total=total,
                unit=unit,
                unit_scale=True,
                bar_format="{l_bar}{bar}| {elapsed}" if unit == "%" else None,
                ncols=_width(),
                miniters=0,
                # A bar that stayed would tear apart the bars of jobs that run side by side.
                leave=False,
                # A notebook's plain output cannot move the cursor up.
                position=0 if _in_notebook() else None,
            )
        bar = self._bars[phase]
        if bar.n != total or done != total:
            bar.update(done - bar.n)
            if done == total:
                bar.refresh()

    def close(self) -> None:
        for bar in reversed(self._bars.values()):
            bar.close()


def _width() -> int | None:
    """Return a width below the terminal's, so that the echo of Ctrl-C does not wrap the line."""
    with suppress(OSError, ValueError):
        return max(os.get_terminal_size(sys.stderr.fileno()).columns, 44) - 4
    return None


@cache
def _bar_class() -> Any:
    has_widgets = _in_notebook() and find_spec("ipywidgets")
    base = import_module("tqdm.notebook" if has_widgets else "tqdm").tqdm
    # A subclass can do without tqdm's thread and its lock between processes.
    return type("Bar", (base,), {"monitor_interval": 0, "_lock": threading.RLock()})
