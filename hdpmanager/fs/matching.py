"""Match users' globs, including ``**`` and real file names that hold glob characters."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hdpmanager import globs
from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.paths import child, parent
from hdpmanager.fs.store import File, Store

_FEW_FILES = 100


def unambiguous(store: Store, pattern: str) -> str:
    """Escape each component of the glob that is also the real name of a file or folder.

    Raise if such a component, read as a glob, matches another file.
    """
    names = globs.components(pattern)
    for index, name in enumerate(names[1:], 1):
        if "\\" in name or name == "**" or globs.escape(name) == name:
            continue
        as_name = "/".join([*names[:index], globs.escape(name)])
        if not (literal := matches(store, as_name)):
            continue
        as_glob = matches(store, "/".join(names[: index + 1]))
        if other := next((file for file in as_glob if file not in literal), None):
            raise InvalidJobError(
                f"{pattern} is ambiguous: {literal[0].path} exists, but as a glob it matches "
                f"{other.path}. Write {globs.escape(name)} for the first, or name the others."
            )
        names[index] = globs.escape(name)
    return "/".join(names)


def matches(store: Store, pattern: str) -> list[File]:
    if not globs.is_deep(pattern):
        return store.glob([pattern])
    return [
        file for file in _candidates(store, pattern) if globs.depth_below(pattern, file.path) == 0
    ]


def walk(store: Store, patterns: Sequence[str], visible_only: bool = False) -> list[File]:
    """List the files under globs that may hold ``**``.

    The list may include files that do not match, so the caller filters it by `globs.depth_below`.
    """
    deep = [pattern for pattern in patterns if globs.is_deep(pattern)]
    spells_hidden = any(
        globs.is_hidden(name)
        for pattern in deep
        for name in globs.components(pattern)[len(globs.components(globs.shallow(pattern))) :]
    )
    return store.walk(list(map(globs.shallow, patterns)), visible_only and not spells_hidden)


def _candidates(store: Store, pattern: str) -> list[File]:
    tops = [globs.shallow(pattern)]
    return list({file.path: file for file in store.glob(tops) + store.walk(tops)}.values())


def globs_for(paths: Iterable[str]) -> list[str]:
    """Return few globs that match all the files, one for each of their folders."""
    return sorted({child(globs.escape(folder), "*") for folder in set(map(parent, paths))})


def quickest_globs(paths: Sequence[str]) -> list[str]:
    """Return globs that find the files: by name if they are few, since a folder may be large."""
    return list(map(globs.escape, paths)) if len(paths) <= _FEW_FILES else globs_for(paths)
