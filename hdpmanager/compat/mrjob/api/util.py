"""The stand-in for ``mrjob.util``."""

from __future__ import annotations

import ast
import logging
import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeVar

T = TypeVar("T")

safeeval = ast.literal_eval
shlex_split = shlex.split
which = shutil.which


def cmd_line(args: Iterable[Any]) -> str:
    return shlex.join(map(str, args))


def bash_wrap(command: str) -> str:
    return cmd_line(["bash", "-c", command])


def expand_path(path: str | None) -> str | None:
    return path and os.path.expanduser(os.path.expandvars(path))


def file_ext(filename: str) -> str:
    """Return the whole extension, such as ``.tar.gz``. A leading dot does not start one."""
    return "".join(filename.lstrip(".").partition(".")[1:])


def log_to_null(name: str | None = None) -> None:
    logging.getLogger(name).addHandler(logging.NullHandler())


def log_to_stream(
    name: str | None = None,
    stream: IO[str] | None = None,
    format: str | None = None,
    level: int | None = None,
    debug: bool = False,
) -> None:
    handler, logger = logging.StreamHandler(stream or sys.stderr), logging.getLogger(name)
    handler.setFormatter(logging.Formatter(format))
    logger.setLevel(level or (logging.DEBUG if debug else logging.INFO))
    logger.addHandler(handler)


def random_identifier() -> str:
    return os.urandom(8).hex()


def to_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield the lines in the chunks, with their ends. An empty chunk marks the end of a file."""
    unfinished = b""
    for chunk in chunks:
        *lines, unfinished = (unfinished + chunk).split(b"\n")
        yield from (line + b"\n" for line in lines)
        if unfinished and not chunk:
            yield unfinished
            unfinished = b""
    if unfinished:
        yield unfinished


def unique(items: Iterable[T]) -> Iterator[T]:
    return iter(dict.fromkeys(items))
