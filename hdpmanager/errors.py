"""The errors that users catch."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, TypeVar

E = TypeVar("E", bound="HdpError")


class HdpError(Exception):
    """All of the library's errors derive from this class."""

    #: Holds the option and value that the message advises, so the command line can name the flag.
    cure: tuple[str, str] | None = None

    def cured_by(self: E, option: str, value: str = "") -> E:
        """Set `cure`, and return the error."""
        self.cure = (option, value)
        return self

    def _render_traceback_(self) -> list[str]:
        """Return the lines for IPython to show, since its own would be mostly the library's."""
        from traceback import extract_tb

        library = os.path.dirname(__file__) + os.sep
        frames = extract_tb(self.__traceback__)[1:]  # The first frame is IPython's.
        users = takewhile(lambda frame: not frame.filename.startswith(library), frames)
        calls = [f"In {frame.name}, line {frame.lineno}: {frame.line}" for frame in users]
        return [*calls, f"\033[31m{type(self).__name__}\033[0m: {self}"]


class InvalidJobError(HdpError, ValueError):
    """Reports a mistake in the arguments. Nothing has run."""


class RecordError(HdpError, ValueError):
    """A record cannot be read or written. In a job it becomes a `TaskError`."""


class HadoopRunException(HdpError):
    """A job or a command failed. `stderr` is the end of its log."""

    def __init__(self, message: str = "", stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr


class TaskError(HadoopRunException):
    """A task failed. An attribute is None if it is unknown or does not apply to the phase."""

    #: The phase that failed: ``"map"``, ``"combine"`` or ``"reduce"``.
    phase: str
    #: The file that a mapper was reading.
    input_path: str | None
    #: The Python traceback from the task.
    traceback: str
    #: The record's line number in its file, from 1. In a file with no lines, the record's number.
    line: int | None = None
    #: The key being combined or reduced, or its repr if the key is not made of literals.
    key: Any = None
    #: The whole record, as the text that was read.
    record: str | None = None

    def __init__(
        self,
        message: str = "",
        stderr: str = "",
        *,
        phase: str = "map",
        input_path: str | None = None,
        traceback: str = "",
        line: int | None = None,
        key: Any = None,
        record: str | None = None,
    ) -> None:
        super().__init__(message, stderr)
        self.phase = phase
        self.input_path = input_path
        self.traceback = traceback
        self.line = line
        self.key = key
        self.record = record


class JobCancelled(HadoopRunException):
    """The job was cancelled before it finished."""


class OutputExistsError(HadoopRunException, FileExistsError):
    """A file or folder is at the output's path, and may not be replaced."""


class HadoopFileNotFoundError(HadoopRunException, FileNotFoundError):
    """A path or glob matches nothing."""


@contextmanager
def os_errors(action: str) -> Iterator[None]:
    """Raise the library's errors in place of the operating system's."""
    try:
        yield
    except HdpError:
        raise
    except OSError as error:
        kinds: dict[int | None, type[HadoopRunException]] = {
            errno.ENOENT: HadoopFileNotFoundError,
            errno.EEXIST: OutputExistsError,
            errno.ENOTEMPTY: OutputExistsError,
        }
        kind = kinds.get(error.errno, HadoopRunException)
        raise kind(f"cannot {action}: {error.strerror or error}") from error
