"""Word count as functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def mapper(offset: int, text: str, writer: Any) -> None:
    for word in text.split():
        writer.emit(word, 1)


def reducer(word: str, counts: Iterable[int], writer: Any) -> None:
    writer.emit(word, sum(counts))


WORDCOUNT = {"mapper": mapper, "combiner": reducer, "reducer": reducer}
