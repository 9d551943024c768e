"""The wall time and peak memory of one command."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

STOPWATCH = Path(__file__).with_name("stopwatch.py")
# The first slows every script that prints, and the second every import.
UNSET = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")
SAMPLE_SECONDS = 1


class BenchmarkError(Exception):
    """A program failed, gave a wrong output, or cannot run here."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    #: Resident memory of the largest single process.
    peak_mib: float
    stdout: str = ""


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hdpmanager-benchmark-") as folder:
        yield Path(folder)


def measure(command: Sequence[object], open_files: int = 0) -> Measurement:
    """Run a command in an empty folder. It must succeed."""
    words = [str(word) for word in command]
    environment = {name: value for name, value in os.environ.items() if name not in UNSET}
    with scratch() as folder:
        cwd, result, stdout, stderr = (folder / name for name in ("cwd", "result", "out", "err"))
        cwd.mkdir()
        with stdout.open("wb") as out, stderr.open("wb") as err:
            stopwatch = subprocess.Popen(
                [sys.executable, "-I", "-S", str(STOPWATCH), str(result), str(open_files), *words],
                cwd=cwd,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )
        sampled = _watch(stopwatch)
        seconds, peak, status = result.read_text().split() if result.exists() else ("", "", "none")
        if status != "0":
            log = stderr.read_text("utf-8", "replace")[-4000:]
            raise BenchmarkError(f"{shlex.join(words)} failed with status {status}:\n{log}")
        return Measurement(
            float(seconds), max(int(peak), sampled) / 2**20, stdout.read_text("utf-8", "replace")
        )


def _watch(process: subprocess.Popen[bytes]) -> int:
    """Wait for the process, and return the highest peak seen below it.

    The stopwatch has the exact peak of every process that someone waits for. Nobody waits for
    Spark's Python workers, hence these samples.
    """
    peak = 0
    with process:
        while process.returncode is None:
            try:
                process.wait(SAMPLE_SECONDS)
            except subprocess.TimeoutExpired:
                peak = max(peak, _peak_below(process.pid))
    return peak


def _peak_below(root: int) -> int:
    children: dict[int, list[int]] = defaultdict(list)
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # It has just ended.
            parent = (entry / "stat").read_bytes().rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(entry.name))
    peak, waiting = 0, children[root]
    while waiting:
        process = waiting.pop()
        waiting += children[process]
        with suppress(OSError, IndexError):
            kib = Path(f"/proc/{process}/status").read_bytes().partition(b"VmHWM:")[2].split()[0]
            peak = max(peak, int(kib) * 1024)
    return peak
