"""Markdown on standard output."""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

Row = Sequence[str]


def preamble(scale: float) -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    paragraph(
        f"{_processor()}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, hdpmanager {version('hdpmanager')}."
    )
    if scale != 1:
        paragraph(f"**Inputs are scaled by {scale:g}. The targets are meant for full size.**")


def heading(title: str, rounds: int) -> None:
    paragraph(f"## {title}")
    runs = "one run" if rounds == 1 else f"the median of {rounds} alternating runs"
    paragraph(f"Times are wall times of the whole process, {runs}. Every output was checked.")


def paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def table(header: Row, rows: Sequence[Row]) -> None:
    if not rows:
        return
    widths = [max(3, *map(len, column)) for column in zip(header, *rows)]
    lines = [header, ["-" * width for width in widths], *rows]
    paragraph("\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines))


def targets(rows: Iterable[Row]) -> None:
    table(["Target", "Measured", "Limit", "Result"], list(rows))


def at_most(what: str, value: float, limit: float) -> Row:
    return [what, f"{value:.2f}", f"≤ {round(limit, 2):g}", _verdict(value <= limit)]


def at_least(what: str, value: float, limit: float) -> Row:
    return [what, f"{value:.2f}", f"≥ {round(limit, 2):g}", _verdict(value >= limit)]


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def _processor() -> str:
    with suppress(OSError):
        if model := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return model[1]
    return platform.machine()
