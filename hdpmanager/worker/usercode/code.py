"""How the driver names the user's code to a task."""

from __future__ import annotations

from typing import NamedTuple


class Code(NamedTuple):
    """An object of the user's: its import path, and its value if it cannot be imported."""

    path: str
    pickled: bytes | None = None
    #: Whether the pickle holds code, and not only the names of code in the egg.
    is_by_value: bool = False
    #: So that the driver can tell it from a serializer.
    is_file_format: bool = False
    #: A digest of the values that it is bound to, as by `functools.partial`, if there are any.
    arguments: str = ""


class Imports(NamedTuple):
    """What a task must know to import the user's code from the egg."""

    root_package: str | None = None
    #: The module that was ``__main__`` in the driver, if the job needs it.
    script: str | None = None
    #: The driver's Python, to which compiled code and code sent by value are tied.
    built_for: str = ""
    compiled: tuple[str, ...] = ()
    #: The names at the top of the egg that are not the user's own code.
    libraries: frozenset[str] = frozenset()
    #: The driver's `sys.argv`, or only its first item if the rest is withheld.
    argv: tuple[str, ...] = ()
    withholds_arguments: bool = False
    #: A module of ours without which the user's cannot be imported.
    prelude: str | None = None
