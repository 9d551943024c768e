"""Hadoop's globs: ``*``, ``?``, ``[a-c]``, ``[^a]`` and ``{a,b}``. A backslash escapes.

This library adds ``**``, which between slashes matches any number of folders.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from hdpmanager.errors import InvalidJobError

#: Amazon's EMR marks a folder by an empty object with this ending beside it.
FOLDER_SUFFIX = "_$folder$"
_TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])+\]|.", re.DOTALL)
_ORIGIN = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://[^/]*|file:(?=/)")


def split_origin(path: str) -> tuple[str, str]:
    """Split ``hdfs://host:8020/a`` into its file system, which may be empty, and its path."""
    match = _ORIGIN.match(path)
    if not match:
        return "", path
    return "file://" if match[0] == "file:" else match[0], path[match.end() :] or "/"


def escape(path: str) -> str:
    origin, rest = split_origin(path)
    return origin + re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", rest)


def tokens(pattern: str) -> list[str]:
    return _TOKEN.findall(pattern)


def is_hidden(name: str) -> bool:
    return name.startswith(("_", ".")) or name.endswith(FOLDER_SUFFIX)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Name:
    """Matches one name in a path, as the part of a glob between two slashes."""

    def __init__(self, parts: list[str]) -> None:
        wild = any(part in ("*", "?") or part[0] == "[" for part in parts)
        self.is_deep = parts == ["*", "*"]
        #: The one name that matches, or None if there is a wildcard.
        self.literal = None if wild else "".join(part[-1] for part in parts)
        if self.literal in (".", ".."):  # Braces could otherwise slip these past the guards of rm.
            raise re.error("a choice in braces cannot be . or ..")
        self.matches = re.compile("".join(map(_to_regex, parts)), re.DOTALL).fullmatch


def _to_regex(token: str) -> str:
    if token in ("*", "?"):
        return ".*" if token == "*" else "."
    if token == "[":
        raise re.error("a [ is not closed")
    if token[0] != "[":
        return re.escape(token[-1])
    negated = token[1] in "^!"
    members = re.findall(r"\\.|.", token[1 + negated : -1], re.DOTALL)
    body = "".join(member if member == "-" else re.escape(member[-1]) for member in members)
    return f"[{'^' * negated}{body}]"


def _expand_braces(parts: list[str]) -> list[list[str]]:
    if "{" not in parts:
        return [parts]
    start = parts.index("{")
    depth, borders = 0, [start]
    for index in range(start, len(parts)):
        depth += (parts[index] == "{") - (parts[index] == "}")
        if depth == 0 or (depth == 1 and parts[index] == ","):
            borders.append(index)
        if depth == 0:
            return [
                expanded
                for left, right in zip(borders, borders[1:])
                for expanded in _expand_braces(
                    parts[:start] + parts[left + 1 : right] + parts[index + 1 :]
                )
            ]
    raise re.error("a { is not closed")


@lru_cache(maxsize=4096)
def alternatives(pattern: str) -> list[list[Name]]:
    """Return the names along an absolute glob's path, once for each choice in its braces."""
    try:
        return [
            [Name(tokens(name)) for name in "".join(parts).split("/") if name]
            for parts in _expand_braces(tokens(split_origin(pattern)[1]))
        ]
    except re.error as error:
        raise InvalidJobError(
            f"{pattern} is not a valid glob: {error.msg}. A backslash makes a character literal."
        ) from None


def literal_prefix(pattern: str) -> str:
    """Return the text that every match of the glob starts with."""
    origin, rest = split_origin(pattern)
    literal = takewhile(lambda token: token[0] not in "*?[{", tokens(rest))
    return origin + "".join(token[-1] for token in literal)


def depth_below(pattern: str, path: str, visible_only: bool = False) -> int | None:
    """Return how many levels `path` lies below a match of `pattern`, or None if below no match.

    With `visible_only`, a hidden name is allowed only as an ancestor that the glob spells out.
    """
    origin, rest = split_origin(path)
    if origin != split_origin(pattern)[0]:
        return None
    names = [name for name in rest.split("/") if name]
    depths = (
        len(names) - length
        for glob in alternatives(pattern)
        for length in _matched_lengths(glob, names, 0, visible_only)
        if not (visible_only and any(map(is_hidden, names[max(length - 1, 0) :])))
    )
    return min(depths, default=None)


def _matched_lengths(
    glob: list[Name], names: list[str], at: int, visible_only: bool
) -> Iterator[int]:
    """Yield each index in `names` at which a match of the glob can end, if it starts at `at`."""
    for index, each in enumerate(glob):
        if each.is_deep:
            yield from _matched_lengths(glob[index + 1 :], names, at, visible_only)
        if at == len(names) or not each.matches(names[at]):
            return
        if visible_only and each.literal is None and is_hidden(names[at]):
            return
        at += 1
        if each.is_deep:
            yield from _matched_lengths(glob[index:], names, at, visible_only)
            return
    yield at


def components(pattern: str) -> list[str]:
    """Cut a glob at each slash outside braces. The first item is the file system, or empty."""
    origin, rest = split_origin(pattern)
    found, depth = [origin], 0
    for token in tokens(rest):
        depth += (token == "{") - (token == "}" and depth > 0)
        if token == "/" and not depth:
            found.append("")
        else:
            found[-1] += token
    return found


def is_deep(pattern: str) -> bool:
    return "**" in pattern and any(name.is_deep for glob in alternatives(pattern) for name in glob)


def shallow(pattern: str) -> str:
    """Return a glob without ``**``, such that `pattern` matches only at or below its matches."""
    if not is_deep(pattern):
        return pattern
    return "/".join([*takewhile(lambda name: "**" not in name, components(pattern)), "*"])
