"""Comparing outputs, whatever their order, their parts and their way of writing a field."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple


class Digest(NamedTuple):
    """Valid only inside this process, since `hash` is salted."""

    records: int
    checksum: int


# Decoding is slow, and each round writes the same lines again.
_normalised: dict[Digest, Digest] = {}


def digest(lines: Iterable[bytes]) -> Digest:
    records = checksum = 0
    for line in lines:
        records += 1
        checksum += hash(line)
    return Digest(records, checksum)


def read_lines(folder: Path) -> Iterator[bytes]:
    for part in sorted(folder.glob("part-*")):
        with part.open("rb") as lines:
            for line in lines:
                yield line.rstrip(b"\n")


def as_written(folder: Path) -> Digest:
    return digest(read_lines(folder))


def parquet_rows(folder: Path) -> Digest:
    """The digest of the sales table's rows, which are too many to hash in Python."""
    import duckdb

    rows = duckdb.read_parquet(str(folder / "part-*.parquet"))
    return Digest(
        *rows.aggregate("count(*), sum(hash(id, city, user, qty, cents, day::date))").fetchall()[0]
    )


def json_fields(folder: Path) -> Digest:
    """The digest that the records would have as flat, tab-separated text."""
    raw = as_written(folder)
    if raw not in _normalised:
        _normalised[raw] = digest(map(_as_text, read_lines(folder)))
    return _normalised[raw]


def _as_text(line: bytes) -> bytes:
    return _flatten(json.loads("[" + line.decode().replace("\t", ",") + "]")).encode()


def _flatten(value: Any) -> str:
    if isinstance(value, list):
        return "\t".join(map(_flatten, value))
    return json.dumps(value, sort_keys=True) if isinstance(value, dict) else str(value)
