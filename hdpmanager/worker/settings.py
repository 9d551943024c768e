"""What a task is told about its job. It travels as one pickled file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.formats import TYPED

MB = 2**20
CLASSES, FUNCTIONS, COMMANDS = "classes", "functions", "commands"


class Command:
    """Any program as a mapper, combiner or reducer: ``Command(["python3", "join.py", "mapper"])``.

    It reads lines on standard input and writes lines, with the key before the first tab.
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


class Code(NamedTuple):
    """An object of the user's: its import path, and its value if it cannot be imported."""

    path: str
    pickled: bytes | None = None


class Input(NamedTuple):
    """One input of a job, and how it is read."""

    pattern: str = ""
    mapper: Any = None
    serializer: Any = "json"
    encoding: str = "utf-8"
    encoding_errors: str = "strict"


class Imports(NamedTuple):
    """What a task must know to import the user's code from the egg."""

    root_package: str | None = None
    #: The module that was ``__main__`` in the driver, if the job needs it.
    script: str | None = None
    #: The driver's Python, to which compiled code and code sent by value are tied.
    built_for: str = ""
    compiled: tuple[str, ...] = ()
    #: The driver's, for modules that read it when they are imported.
    argv: tuple[str, ...] = ()


class Settings(NamedTuple):
    """Tasks and serializers are a `Code` on their way, or the objects themselves in one process."""

    kind: str = CLASSES
    inputs: tuple[Input, ...] = (Input(),)
    combiner: Any = None
    reducer: Any = None
    num_reducers: int = 0
    inter: Any = "json"
    output: Any = "json"
    output_separator: str = "\t"
    conf: Any = None
    properties: Mapping[str, str] = {}
    env: Mapping[str, str] = {}
    #: Names that a task finds in its working directory, and the shipped files they link to.
    links: Mapping[str, str] = {}
    sort_values: bool = False
    #: Whether a line of the shuffle may carry several values of its key.
    packs_values: bool = True
    max_errors: float = 0
    max_line_bytes: int = 256 * MB
    memory_bytes: int = 256 * MB
    imports: Imports = Imports()

    def for_kind(self, kind: str) -> Settings:
        """Only classes choose their serializers."""
        if kind == CLASSES:
            return self
        inputs = tuple(source._replace(serializer="raw") for source in self.inputs)
        return self._replace(kind=kind, inputs=inputs, inter=TYPED, output="raw")

    @property
    def buffer_bytes(self) -> int:
        """What one buffer may take. A task has two at most, beside the interpreter itself."""
        return int(0.4 * max(self.memory_bytes - 24 * MB, self.memory_bytes / 4))

    @property
    def tasks(self) -> list[tuple[str, Any]]:
        """Each task with its role."""
        mappers = [("mapper", source.mapper) for source in self.inputs]
        return [*mappers, ("combiner", self.combiner), ("reducer", self.reducer)]

    @property
    def sorts_whole_lines(self) -> bool:
        return self.kind == COMMANDS and self.sort_values

    @property
    def variables(self) -> dict[str, str]:
        """The environment for tasks, with the properties named as Streaming names them."""
        properties = {
            "".join(c if c.isascii() and c.isalnum() else "_" for c in name): value
            for name, value in self.properties.items()
            if len(value) < 30_000 and "\0" not in value  # what one variable is sure to hold
        }
        return {**properties, **self.env}
