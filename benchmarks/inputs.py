"""Input folders, made once and kept in the user's cache. A MB is 10**6 bytes."""

from __future__ import annotations

import itertools
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from . import generate

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hdpmanager-benchmarks")
#: Raise it when this file starts to write other bytes.
VERSION = 1

_GROUP_ROWS = 500_000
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


def sales(megabytes: float) -> Path:
    """One CSV file of eight columns, with a quoted comma in a tenth of its rows."""

    def lines() -> Iterator[str]:
        source = generate.Source(1)
        words = [source.word(source.between(4, 10)) for _ in range(1000)]
        yield "id,date,city,shop,product,quantity,amount,note"
        for number in itertools.count():
            city, shop, product, note = (source.pick(words) for _ in range(4))
            note = f'"{note}, {shop}"' if number % 10 == 0 else note
            amounts = f"{source.between(1, 9)},{source.between(1, 9999)}"
            yield f"{number},2024-05-{number % 28 + 1:02d},{city},{shop},{product},{amounts},{note}"

    def fill(folder: Path) -> None:
        generate.write(folder / "sales.csv", megabytes * 10**6, lines())

    return _cached(f"sales-{megabytes:g}mb", fill)


def repeated_table(source: Path, suffix: str, copies: int) -> Path:
    """The rows of `sales` so many times over, in one file of CSV or Parquet."""

    def as_csv(folder: Path) -> None:
        header, rows = (source / "sales.csv").read_bytes().split(b"\n", 1)
        with (folder / "sales.csv").open("wb") as out:
            out.writelines([header, b"\n", *[rows] * copies])

    def as_parquet(folder: Path) -> None:
        from pyarrow import csv, parquet

        table = csv.read_csv(source / "sales.csv")
        with parquet.ParquetWriter(folder / "sales.parquet", table.schema) as out:
            for _ in range(copies):
                out.write_table(table, row_group_size=500_000)

    return _cached(
        f"{source.name}-{suffix}-times-{copies}", as_csv if suffix == "csv" else as_parquet
    )


def sales_table(rows: int, suffix: str) -> Path:
    """Six columns of uniform random values, in four files of CSV or Parquet."""

    def groups(first: int, count: int) -> Iterator[Any]:
        import numpy as np
        import pyarrow as pa

        words = generate.Source(1)
        cities = pa.array([f"{words.word(words.between(4, 10))}{n}" for n in range(5000)])
        for start in range(first, first + count, _GROUP_ROWS):
            size, random = min(_GROUP_ROWS, first + count - start), np.random.default_rng(start)
            yield pa.table(
                {
                    "id": np.arange(start, start + size),
                    "city": cities.take(random.integers(0, 5000, size)),
                    "user": random.integers(0, 10**6, size),
                    "qty": random.integers(1, 10, size),
                    "cents": random.integers(1, 10**4, size),
                    "day": pa.array(random.integers(19_000, 19_365, size, np.int32), pa.date32()),
                }
            )

    def fill(folder: Path) -> None:
        from pyarrow import csv, parquet

        unquoted = csv.WriteOptions(quoting_style="none")
        for number in range(4):
            path, schema = folder / f"sales-{number}.{suffix}", next(groups(0, 1)).schema
            with (
                csv.CSVWriter(path, schema, write_options=unquoted)
                if suffix == "csv"
                else parquet.ParquetWriter(path, schema)
            ) as out:
                for table in groups(number * (rows // 4), rows // 4):
                    out.write_table(table)

    return _cached(f"sales-table-{rows}-{suffix}", fill)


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
