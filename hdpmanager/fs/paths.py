"""Making paths absolute, with a scheme only outside the default file system."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Union

from hdpmanager import globs
from hdpmanager.errors import InvalidJobError

PathLike = Union[str, "os.PathLike[str]"]
LOCAL = "file://"
_OWN_DESCRIPTORS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


_OBJECT_STORES = re.compile("(s3[an]?|gc?s|abfss?|wasbs?|az|oss)://")


def _only_the_disk(origin: str) -> None:
    raise InvalidJobError(f"this path must be on the local disk, not on {origin}")


def is_object_store(path: str) -> bool:
    """Return whether `path` is on an object store, which has no rename and only implied folders."""
    return bool(_OBJECT_STORES.match(path))


@dataclass(frozen=True)
class Paths:
    #: This is the default file system, such as ``hdfs://namenode:8020``.
    origin: str = LOCAL
    working_folder: Callable[[], str] = os.getcwd
    home: Callable[[], str] = lambda: os.path.expanduser("~")
    #: This raises for a file system, other than the default, that cannot be used.
    check_origin: Callable[[str], None] = _only_the_disk

    def absolute(self, path: PathLike) -> str:
        return self._absolute(path, str)

    def absolute_glob(self, pattern: PathLike) -> str:
        absolute = self._absolute(pattern, globs.escape)
        globs.alternatives(absolute)  # This raises for a malformed glob.
        return absolute

    def qualified(self, path: str) -> str:
        return path if globs.split_origin(path)[0] else self.origin + path

    def _absolute(self, path: PathLike, quote: Callable[[str], str]) -> str:
        text = os.fspath(path) if isinstance(path, (str, os.PathLike)) else None
        if not isinstance(text, str) or not text or "\0" in text:
            raise InvalidJobError(f"a path must be a str or Path, and not empty: {path!r}")
        if re.match("(hdfs|s3a?|gs|abfss?):/[^/]", text):
            raise InvalidJobError(
                f"{text} lacks a slash. Give a URL as a str, as a Path drops one."
            )
        origin, rest = globs.split_origin(text)
        if origin in (self.origin, self.origin.partition("//")[0] + "//"):
            origin = ""
        if is_object_store(origin) and re.match(r"\w+://[^/@:]+:[^@]*@", text):
            raise InvalidJobError("a URL must not hold a secret key, as paths are logged")
        if origin:
            self.check_origin(origin)
        if rest == "~" or rest.startswith("~/"):
            rest = quote(self.home()) + rest[1:]
        elif rest.startswith(_OWN_DESCRIPTORS) and self.origin == LOCAL and os.path.isfile(rest):
            # In a task, the descriptor's name would mean another file.
            rest = quote(os.path.realpath(rest))
        elif not rest.startswith("/"):
            rest = f"{quote(self.working_folder())}/{rest}"
        head, up, tail = f"{rest}/".rpartition("/../")
        if up and (origin or self.origin) == LOCAL and os.path.isdir(head):
            # After a link, ".." means the parent of the link's target.
            rest = f"{quote(os.path.realpath(head))}/../{tail}"
        return origin + posixpath.normpath("/" + rest.lstrip("/"))


def parent(path: str) -> str:
    origin, rest = globs.split_origin(path)
    return origin + posixpath.dirname(rest)


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def child(folder: str, name: str) -> str:
    return f"{folder.removesuffix('/')}/{name}"
