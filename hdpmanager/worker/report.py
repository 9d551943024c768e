"""What a task tells the driver at its end."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, NamedTuple

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.worker.loading import EGG_ROOT, this_python
from hdpmanager.worker.settings import Imports

if TYPE_CHECKING:
    from traceback import TracebackException

MAX_COUNTERS = 50
MAX_COUNTER_NAME = 63
MAX_COUNTER_GROUP = 127
TOO_MANY_COUNTERS = (
    f"a job may have at most {MAX_COUNTERS} counters. "
    "To count by a value from the data, yield it as a key instead."
)
#: How many skipped records are described to the user.
SKIPPED_EXAMPLES = 5

Counters = dict[str, dict[str, int]]


class Failure(NamedTuple):
    """An error in a task, and where the task was."""

    error: str
    phase: str = "map"
    input_path: str | None = None
    split_start: int = 0
    #: Counted from the start of the split.
    line: int | None = None
    key: str | None = None
    record: str | None = None
    traceback: str = ""
    advice: str = ""


class Tally:
    """What one task, or a whole job, has counted."""

    def __init__(self) -> None:
        self.counters: Counters = {}
        self.input_records = 0
        self.output_records = 0
        self.skipped_records = 0
        self.skipped_examples: list[Failure] = []

    def count(self, group: str, name: str, amount: int) -> None:
        names = self.counters.setdefault(group, {})
        names[name] = names.get(name, 0) + amount

    def add(self, other: Tally) -> None:
        for group, names in other.counters.items():
            for name, amount in names.items():
                self.count(group, name, amount)
        self.input_records += other.input_records
        self.output_records += other.output_records
        self.skipped_records += other.skipped_records
        self.skipped_examples = (self.skipped_examples + other.skipped_examples)[:SKIPPED_EXAMPLES]

    @property
    def counter_count(self) -> int:
        return sum(map(len, self.counters.values()))


def describe_error(error: BaseException) -> str:
    if isinstance(error, (RecordError, InvalidJobError)):
        return _shortened(str(error))
    if isinstance(error, SystemExit):
        return f"SystemExit: the task called sys.exit({error.code!r}) before it had finished"
    lines = _summary(error).format_exception_only()
    return _shortened(next(line for line in lines if not line.startswith(" ")).strip())


def user_traceback(error: BaseException) -> str:
    """The traceback without the library's frames, with paths as they are inside the egg."""
    library = (os.path.join(EGG_ROOT, "hdpmanager", ""), "<frozen importlib")
    importer = sys.modules["importlib"].__file__
    summary = _summary(error)
    summary.stack[:] = [
        frame
        for frame in summary.stack
        if not frame.filename.startswith(library) and frame.filename != importer
    ]
    return _shortened("".join(summary.format()).replace(EGG_ROOT + os.sep, ""), 10_000)


def _summary(error: BaseException) -> TracebackException:
    from traceback import TracebackException

    try:
        return TracebackException.from_exception(error)
    except Exception:  # in search of a hint, Python 3.15 imports a broken package again
        return TracebackException(type(error), Exception(error), error.__traceback__)


def advice_for(error: BaseException, imports: Imports) -> str:
    if isinstance(error, ImportError) and imports.compiled and imports.built_for != this_python():
        return (
            f"The compiled parts of {', '.join(imports.compiled)} are for {imports.built_for}, "
            f"but the task runs {this_python()}. Set python= to a matching interpreter, or "
            "install the package on the nodes and leave it out of requires."
        )
    if isinstance(error, ModuleNotFoundError):
        return (
            f"{error.name} is not in the job's egg. If it is a library, add it to "
            'job_env={"requires": [...]}; if it is yours, check root_package and job_env.'
        )
    if isinstance(error, FileNotFoundError) and not os.path.isabs(str(error.filename or "/")):
        return "A task runs in a folder of its own. To put a file there, name it in files=[...]."
    return ""


def _shortened(text: str, limit: int = 2000) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} ... {text[-limit // 2 :]}"
