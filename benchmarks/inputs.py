"""Input folders, made once and kept in the user's cache. A MB is 10**6 bytes."""

from __future__ import annotations

import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from . import generate

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hdpmanager-benchmarks")
#: Raise it when this file starts to write other bytes.
VERSION = 1

_PERSON = re.compile(rb'^"?user[0-9a-f]{8}', re.MULTILINE)


def workload(name: str, megabytes: float) -> Path:
    def fill(folder: Path) -> None:
        generate.WORKLOADS[name](generate.Source(1), megabytes * 10**6, folder)

    return _cached(f"{name}-{megabytes:g}mb", fill)


def small_files(source: Path, count: int) -> Path:
    """The lines of `source`, dealt out to `count` files."""

    def fill(folder: Path) -> None:
        lines = b"".join(path.read_bytes() for path in sorted(source.iterdir())).splitlines(True)
        for number in range(count):
            (folder / f"{number:05d}.txt").write_bytes(b"".join(lines[number::count]))

    return _cached(f"{source.name}-in-{count}-files", fill)


def repeated_join(source: Path, copies: int) -> Path:
    """A large join, quickly: a small one many times over, each time with other people."""

    def fill(folder: Path) -> None:
        for path in source.iterdir():
            with (folder / path.name).open("wb") as out:
                out.writelines(with_other_people(path.read_bytes(), copies))

    return _cached(f"{source.name}-times-{copies}", fill)


def with_other_people(lines: bytes, copies: int) -> Iterator[bytes]:
    """Copies of a join's input or output, each with its own number after every person's name."""
    template = _PERSON.sub(lambda person: person[0] + b"\0", lines)
    for number in range(copies):
        yield template.replace(b"\0", b"%02d" % number)


def numbers(count: int) -> Path:
    """`distinct_numbers`, one on each line."""

    def fill(folder: Path) -> None:
        with (folder / "numbers.txt").open("wb") as out:
            out.writelines(b"%d\n" % number for number in distinct_numbers(count))

    return _cached(f"numbers-{count}", fill)


def distinct_numbers(count: int) -> Iterator[int]:
    # An odd multiplier shuffles the 32-bit numbers.
    return (number * 2654435761 % 2**32 for number in range(count))


def _cached(name: str, fill: Callable[[Path], None]) -> Path:
    # A change to the generator must not meet the inputs of the one before.
    home = CACHE / f"{VERSION}-{zlib.crc32(Path(generate.__file__).read_bytes()):08x}"
    if not (home / name).exists():
        print(f"Generating {home / name}", file=sys.stderr)
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as temporary:  # Whole or absent.
            folder = Path(temporary, name)
            folder.mkdir()
            fill(folder)
            folder.rename(home / name)
    return home / name
