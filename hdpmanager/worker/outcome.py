"""What a task tells the driver at its end."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

MAX_COUNTERS = 50
MAX_COUNTER_NAME = 63
MAX_COUNTER_GROUP = 127
#: How many skipped records are described to the user.
SKIPPED_EXAMPLES = 5
#: How many warnings are kept, and how many of them may have the same text.
_MOST_WARNINGS, _MOST_ALIKE = 30, 3
#: How many of the largest keys are reported.
LARGEST_KEYS = 10
#: The numbers in a `Tally`, beside the user's counters.
STATS = (
    "input_records",
    "output_records",
    "skipped_records",
    "named_records",
    "dropped_returns",
    "tasks_with_c",
    "tasks_without_c",
    "combine_input",
    "combine_output",
    "reduce_input",
    "shuffled_bytes",
    "printed_lines",
    "warning_count",
    "shell_calls",
)
_LISTS_OF_FAILURES = ("warnings", "skipped_examples")
#: The rest of a `Tally`, which no counter can carry.
DETAILS = (*_LISTS_OF_FAILURES, "loads", "columns", "partition_types")
_OLD_PYTHON_STATUS = 93  # The egg's __main__.py exits with this status.

Counters = dict[str, dict[str, int]]


def too_many_counters(most: int = MAX_COUNTERS) -> str:
    return (
        f"a job may have at most {most} counters. "
        "To count by a value from the data, yield it as a key instead."
    )


def described(counters: Counters) -> list[str]:
    """Return a readable line for each counter."""

    def printable(text: str) -> str:
        return text if text.isprintable() else repr(text)

    return [
        f"  {printable(group)} / {printable(name)}: {count}"
        for group, names in sorted(counters.items())
        for name, count in sorted(names.items())
    ]


class Failure(NamedTuple):
    """Describes an error or a warning in a task, and where the task was."""

    error: str
    phase: str = "map"
    input_path: str | None = None
    split_start: int = 0
    #: A line is counted from the start of the split, and a record from the start of the file.
    line: int | None = None
    unit: str = "line"
    key: str | None = None
    record: str | None = None
    traceback: str = ""
    advice: str = ""
    #: The option that the advice names, as in `HdpError.cure`.
    cure: tuple[str, str] | None = None
    #: The name of the exception's class.
    error_type: str = ""
    #: The file and line in the user's code.
    place_in_code: str = ""
    #: `key` and `record` are cut short. These hold the key's whole repr and the record's text.
    whole_key: str | None = None
    whole_record: str | None = None
    #: If a whole batch has failed, `line` and `record` are of its first record, and these its last.
    last_line: int | None = None
    last_record: str | None = None
    #: If true, `retries` allows another attempt, and that attempt might succeed.
    is_retried: bool = False

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Failure:
        failure = cls(**fields)
        return failure._replace(cure=failure.cure and (*failure.cure,))


class ReducerLoad(NamedTuple):
    """Describes how much one reducer has been given."""

    number: int
    values: int
    #: The keys with the most values, each as its repr and its number of values.
    largest: list[tuple[str, int]]


class Tally:
    """Holds what one task, or a whole job, has counted."""

    def __init__(self) -> None:
        self.counters: Counters = {}
        self.input_records = self.output_records = self.skipped_records = self.named_records = 0
        self.combine_input = self.combine_output = self.reduce_input = self.shuffled_bytes = 0
        self.tasks_with_c = self.tasks_without_c = 0
        #: How often a function returned something that it should have emitted.
        self.dropped_returns = 0
        #: How many printed lines never reach the driver, but stay in the logs on the nodes.
        self.printed_lines = 0
        self.warning_count = 0
        #: How many JVMs tasks have started to reach files.
        self.shell_calls = 0
        #: The first few warnings, each with its place.
        self.warnings: list[Failure] = []
        self.skipped_examples: list[Failure] = []
        self.loads: list[ReducerLoad] = []
        #: For each output's name, this maps each variant of inferred columns to the parts with it.
        self.columns: dict[str, dict[str, list[str]]] = {}
        #: This holds the names of the types that each partition column has had.
        self.partition_types: dict[str, list[str]] = {}
        #: In the driver, this fetches the loads that are missing, or says why it cannot.
        self.fetch_loads: Callable[[], list[ReducerLoad] | str] | None = None

    def as_json(self, names: Iterable[str] = (*STATS, "counters", *DETAILS)) -> dict[str, Any]:
        """Return those of the named attributes that are not empty, in JSON's own types."""
        fields = {name: value for name in names if (value := getattr(self, name))}
        for name in fields.keys() & _LISTS_OF_FAILURES:
            fields[name] = [each._asdict() for each in fields[name]]
        return fields

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Tally:
        tally = cls()
        vars(tally).update(fields)
        for name in _LISTS_OF_FAILURES:
            setattr(tally, name, list(map(Failure.from_json, fields.get(name, ()))))
        loads = fields.get("loads", ())
        tally.loads = [ReducerLoad(n, count, list(map(tuple, keys))) for n, count, keys in loads]
        return tally

    def count(self, group: str, name: str, amount: int) -> None:
        names = self.counters.setdefault(group, {})
        names[name] = names.get(name, 0) + amount

    def add(self, other: Tally) -> None:
        for group, names in other.counters.items():
            for name, amount in names.items():
                self.count(group, name, amount)
        for name in STATS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.loads += other.loads
        self._keep_warnings(other.warnings)
        for name, variants in other.columns.items():
            for columns, parts in variants.items():
                self.note_columns(name, columns, parts)
        for column, type_names in other.partition_types.items():
            self.note_partition_types(column, type_names)
        self.skipped_examples = (self.skipped_examples + other.skipped_examples)[:SKIPPED_EXAMPLES]

    def note_columns(self, name: str, columns: str, parts: Iterable[str]) -> None:
        self.columns.setdefault(name, {}).setdefault(columns, []).extend(parts)

    def note_partition_types(self, column: str, names: Iterable[str]) -> None:
        self.partition_types[column] = sorted({*self.partition_types.get(column, ()), *names})

    def add_warning(self, warning: Failure) -> None:
        self.warning_count += 1
        self._keep_warnings([warning])

    def _keep_warnings(self, warnings: Iterable[Failure]) -> None:
        for warning in warnings:
            alike = sum(each.error == warning.error for each in self.warnings)
            if alike < _MOST_ALIKE and len(self.warnings) < _MOST_WARNINGS:
                self.warnings.append(warning)

    def warning_at(self, path: str | None, line: int | None) -> str | None:
        found = (each for each in self.warnings if (each.input_path, each.line) == (path, line))
        return next((each.error for each in found), None)

    @property
    def counter_count(self) -> int:
        return sum(map(len, self.counters.values()))


class Outcome(NamedTuple):
    """Tells the driver how a task has ended. A task that sends none has failed."""

    tally: Tally
    failure: Failure | None = None
    #: What the host hands on to later tasks, or what the trial import has found.
    result: Any = None


def early_exit(phase: str, status: int) -> Failure:
    """Return the failure of a task that ended without sending an outcome."""
    if status == _OLD_PYTHON_STATUS:
        return Failure("tasks need Python 3.9 or newer", phase, advice="Name one with python=.")
    if status >= 0:
        return Failure(
            f"the task exited with status {status} before it had finished",
            phase,
            advice="The job's log may say why. To stop a job, raise an exception, not os._exit.",
        )
    import signal

    return Failure(
        f"the task was killed by signal {-status} ({signal.strsignal(-status)})",
        phase,
        advice="The usual causes are a lack of memory and a crash in compiled code.",
    )
