"""Running contenders in turn, and checking what they write."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .measure import BenchmarkError, Measurement, measure, scratch
from .outputs import Digest


@dataclass(frozen=True)
class Contender:
    #: The command that writes to a given folder, which does not exist yet.
    command: Callable[[Path], Sequence[object]]
    #: Reads that folder afterwards, untimed. None if the command writes nothing.
    read: Callable[[Path], Digest] | None
    open_files: int = 0


def race(
    title: str, contenders: Mapping[str, Contender], expected: Digest, rounds: int
) -> dict[str, Measurement]:
    """Each contender's median time and highest peak."""
    names = list(contenders)
    runs: dict[str, list[Measurement]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)  # So that no one always goes first.
        for name in names[first:] + names[:first]:
            run = _run_checked(f"{title}, {name}", contenders[name], expected)
            runs[name].append(run)
            print(f"[{number + 1}/{rounds}] {title}, {name}: {run.seconds:.2f} s", file=sys.stderr)
    return {
        name: Measurement(median(run.seconds for run in each), max(run.peak_mib for run in each))
        for name, each in runs.items()
    }


def _run_checked(title: str, contender: Contender, expected: Digest) -> Measurement:
    with scratch() as folder:
        run = measure(contender.command(folder / "output"), contender.open_files)
        if contender.read and (found := contender.read(folder / "output")) != expected:
            raise BenchmarkError(
                f"{title}: the output's {found.records:,} records "
                f"differ from the {expected.records:,} expected"
            )
        return run
