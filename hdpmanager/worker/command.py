"""A program in place of a mapper, a combiner or a reducer."""

from __future__ import annotations

import os
from collections.abc import Iterable

from hdpmanager.errors import InvalidJobError


class Command:
    """Runs a program as a mapper, combiner or reducer: ``Command(["join.py", "mapper"])``.

    The program reads lines on standard input and writes lines, with the key before the first tab.
    No shell is involved, so the arguments may hold any text.
    """

    def __init__(self, arguments: Iterable[str | os.PathLike[str]]) -> None:
        words = list(arguments) if isinstance(arguments, Iterable) else []
        all_text = all(isinstance(w, (str, os.PathLike)) and "\0" not in str(w) for w in words)
        if isinstance(arguments, str) or not words or not all_text:
            raise InvalidJobError(
                f'Command takes a list of strings, such as Command(["wc", "-l"]), not {arguments!r}'
            )
        self.arguments = tuple(os.fspath(word) for word in words)

    def __repr__(self) -> str:
        return f"Command({list(self.arguments)!r})"
