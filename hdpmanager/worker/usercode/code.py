"""How the driver names the user's code to a task."""

from __future__ import annotations

from typing import NamedTuple


class Code(NamedTuple):
    """Names a user's object by its import path, and holds its pickle if it cannot be imported."""

    path: str
    pickled: bytes | None = None
    #: Whether the pickle holds code, and not only the names of code in the egg.
    is_by_value: bool = False
    #: This lets the driver tell a file format from a serializer without loading it.
    is_file_format: bool = False
    #: A digest of any arguments that are bound to the object, as by `functools.partial`.
    arguments: str = ""


class Imports(NamedTuple):
    """Holds what a task must know to import the user's code from the egg."""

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
    #: A module of ours that must be imported before the user's modules.
    prelude: str | None = None
