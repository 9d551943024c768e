"""The state of a running task: its spec, what it has counted, and where it is."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from threading import RLock
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from hdpmanager.errors import RecordError
from hdpmanager.options.checks import refuse_unknown
from hdpmanager.records.formats import make_format
from hdpmanager.records.formats.base import list_columns
from hdpmanager.records.lines import Write
from hdpmanager.records.position import Position
from hdpmanager.records.serializers import make_serializer
from hdpmanager.records.serializers.base import FieldSerializer
from hdpmanager.records.values import brief, brief_record
from hdpmanager.worker.host import Host
from hdpmanager.worker.load_meter import LoadMeter
from hdpmanager.worker.outcome import (
    MAX_COUNTER_GROUP,
    MAX_COUNTER_NAME,
    Failure,
    Tally,
    too_many_counters,
)
from hdpmanager.worker.usercode import tracebacks

if TYPE_CHECKING:
    from hdpmanager.worker.named_outputs import NamedOutputs

NO_NAMED_OUTPUTS = (
    'write_to cannot be used with overwrite="partitions", since each run would replace all of a '
    "named output. Write those records with a job of their own."
)
#: At most this many characters of a failing record go back to the driver.
_RECORD_CHARS = 2**24


class Context:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.spec = host.spec
        self.load = host.load
        #: The phase is the host's, except that it is "combine" while a map task runs its combiner.
        self.phase = host.phase
        self.tally = Tally()
        self.load_meter = LoadMeter()
        self.position = Position()
        #: The encoded key that is being combined or reduced.
        self.key: str | None = None
        #: A failed program's last output on standard error stands in for a traceback.
        self.program_log = ""
        #: While this is true, records given to `write_to` wait for the call of `map` to succeed.
        self.holds_writes = False
        self.named: NamedOutputs | None = None
        #: This names each iterator from `side_input` until it is read, so `once` can compare it.
        self._unread: WeakValueDictionary[tuple[str, object], Any] = WeakValueDictionary()
        #: The user's threads may count and write at the same time.
        self._lock = RLock()
        self._steps = 0
        self._fatal: BaseException | None = None

    def start_afresh(self) -> None:
        vars(self).pop("inter", None)  # The serializer may be an instance of the user's class.
        self.host.start_afresh()

    def leave_input(self) -> None:
        """Forget the record and the key, since any later error is about neither."""
        self.position, self.key = Position(), None

    def status(self, text: str) -> None:
        self.note_progress()
        self.host.status(text)

    @cached_property
    def inter(self) -> FieldSerializer:
        return make_serializer(self.load(self.spec.inter), in_shuffle=True)

    def count(self, group: str, name: str, amount: int) -> None:
        with self._lock:
            try:
                self.tally.counters[group][name] += operator.index(amount)
                return
            except (KeyError, TypeError):
                pass
            self._check_counter(group, name, amount)
            self.tally.count(group, name, operator.index(amount))

    def count_freely(self, group: str, name: str, amount: int) -> None:
        """Add to a counter whose names may be of any length. The host cuts them if it must."""
        group, name = self.host.fit_counter(group, name)
        with self._lock:
            if name not in self.tally.counters.get(group, ()):
                self._refuse_another_counter(name)
            self.tally.count(group, name, amount)

    def warn(self, text: str) -> None:
        with self._lock:
            self.tally.add_warning(Failure(text))

    def warn_of_record(self, text: str) -> None:
        """Warn, and name the place of the record that is being read."""
        at, line = self.position, self.position.current()[0]
        with self._lock:
            self.tally.add_warning(Failure(text, "map", at.path, at.split_start, line, at.unit))

    def _check_counter(self, group: Any, name: Any, amount: Any) -> None:
        with self.critical():
            if isinstance(amount, str):
                raise RecordError(
                    f"counter {name!r} takes whole numbers, not {brief(amount)}. The name comes "
                    'first and the group last: self.count("name", 1, group="group")'
                )
            for text, limit in (name, MAX_COUNTER_NAME), (group, MAX_COUNTER_GROUP):
                # Hadoop measures in UTF-16 units, and silently cuts what is longer.
                if not isinstance(text, str) or not 0 < len(text.encode("utf-16-le")) <= 2 * limit:
                    raise RecordError(
                        f"a counter's name must be a str of 1 to {MAX_COUNTER_NAME} "
                        f"characters, and its group of 1 to {MAX_COUNTER_GROUP}: "
                        f"{brief(text)}"
                    )
            if not hasattr(amount, "__index__"):
                raise RecordError(f"counter {name!r} takes whole numbers, not {brief(amount)}")
        self._refuse_another_counter(name)

    def _refuse_another_counter(self, name: str) -> None:
        if self.tally.counter_count >= self.spec.max_counters:
            with self.critical():
                rule = too_many_counters(self.spec.max_counters)
                raise RecordError(f"{name!r} is one too many: {rule}")

    def named_outputs(self) -> NamedOutputs:
        if not self.named:
            from hdpmanager.worker.named_outputs import NamedOutputs

            form = make_format(self.load(self.spec.output))
            self.named = NamedOutputs(form, self.spec, self.host.scratch)
        return self.named

    def write_to(self, name: str, record: Any, callers_phase: str) -> None:
        with self._lock:
            name = self.named_outputs().checked(name)
            with self.critical():
                self._refuse_write_to(name, callers_phase)
                if not self.spec.shuffle.sampled_ranges:
                    self.named_outputs().hold(name, record)
                    if not self.holds_writes:
                        self.commit_writes()

    def _refuse_write_to(self, name: str, callers_phase: str) -> None:
        if callers_phase == "combine":
            raise RecordError("a combiner runs any number of times, so it cannot call write_to")
        if self.host.lacks_folder:
            raise RecordError(f"write_to {self.host.lacks_folder}")
        options = self.spec.options
        if options.replaces_partitions:
            raise RecordError(NO_NAMED_OUTPUTS)
        if options.partition_by and "=" in name.partition("/")[0]:
            raise RecordError(
                f"the output name {brief(name)} would be taken for a partition of the table. "
                "Choose a name with no =."
            )

    def commit_writes(self) -> None:
        if self.named:
            with self._lock:
                self.tally.named_records += self.named.commit()
            self._steps += 1

    def side_input(self, name: str) -> Iterator[Any]:
        with self.critical():
            refuse_unknown([name], self.host.shared.side_files, "side input")
        token = object()
        records = self._unread[name, token] = self._side_records(name, token)
        return records

    def _side_records(self, name: str, token: object) -> Iterator[Any]:
        del self._unread[name, token]
        with self.critical():
            for record in self.host.side_records(name, self.warn):
                self._steps += 1
                yield record

    def once(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        from hdpmanager.worker import once

        with self._lock, self.critical():
            unread = {id(records): name for (name, _), records in self._unread.copy().items()}
            key = once.key_of((function, arguments, sorted(keywords.items())), unread)
            kept = self.host.kept = self.host.kept or once.KeptObjects()
        name = getattr(function, "__name__", "the function")
        if kept.was_dropped(key):
            self.warn(once.CALLED_AGAIN.format(name=name))
        result = kept.get(key, lambda: function(*arguments, **keywords))
        if isinstance(result, Iterator):
            with self.critical():
                raise RecordError(once.AN_ITERATOR.format(name=name))
        return result

    @contextmanager
    def critical(self) -> Iterator[None]:
        """Remember an error in the block, so that the task fails even if user code catches it."""
        try:
            yield
        except Exception as error:
            self._fatal = self._fatal or error
            raise

    def guarded(self, write: Write) -> Write:
        """Wrap `write` so that each call counts as progress and is `critical`."""

        def guarded_write(block: bytes) -> None:
            self._steps += 1
            with self.critical():
                write(block)

        return guarded_write

    def raise_if_broken(self) -> None:
        if self._fatal:
            raise self._fatal

    def note_progress(self) -> None:
        """Record progress that `pulse` would not otherwise show."""
        self._steps += 1

    def decode_all(
        self, decode: Callable[[list[str]], Iterable[Any]], texts: list[str], keys: list[str]
    ) -> list[Any]:
        """Decode one text for each key, in one call. On an error, set `key` to the key at fault."""
        try:
            return list(decode(texts))
        except Exception:
            with suppress(Exception):
                for key, text in zip(keys, texts):
                    self.key = key
                    list(decode([text]))
            raise

    def pulse(self) -> object:
        """Return a value that changes as long as the task makes progress."""
        counted = [list(names.values()) for names in list(self.tally.counters.values())]
        place = self.position.current()[0]
        return place, self.key, self._steps, self.tally.output_records, counted

    def failure(self, error: BaseException) -> Failure:
        error = self._fatal or error
        line, record = self.position.current() if self.phase == "map" else (None, None)
        last_line, last_record = (self.position.last or Position()).current()
        advice, cure = self._advice(error)
        if record is not None and (warning := self.tally.warning_at(self.position.path, line)):
            advice = f"{advice} Note that {warning}".strip()
        return Failure(
            error=tracebacks.describe_error(error),
            phase=self.phase,
            input_path=self.position.path,
            split_start=self.position.split_start,
            line=line,
            unit=self.position.unit,
            key=None if self.key is None else brief(self._decoded_key(self.key)),
            record=None if record is None else brief_record(record),
            traceback=self.program_log or tracebacks.user_traceback(error),
            advice=advice,
            cure=cure,
            error_type=type(error).__name__,
            place_in_code=tracebacks.place_in_code(error),
            whole_key=None if self.key is None else self.key_repr(self.key),
            whole_record=None if record is None else self.position.whole_record()[:_RECORD_CHARS],
            last_line=last_line,
            last_record=None if last_line is None else brief_record(last_record),
            is_retried=self.is_retried(error),
        )

    def is_retried(self, error: BaseException) -> bool:
        """Tell whether the task runs again if it fails with this error."""
        # A record that the library refuses would be refused again. A program's failure is reported
        # as a RecordError too, but may have any cause.
        is_certain = isinstance(error, RecordError) and self.spec.kind != "commands"
        return self.host.may_be_retried and not is_certain

    def _advice(self, error: BaseException) -> tracebacks.Advice:
        most = self.spec.options.max_errors
        if self.tally.skipped_records > most > 0:
            return f"That is more bad records than max_errors={most} allows.", None
        columns = self.position.columns
        if (
            self.phase == "map"
            and columns
            and isinstance(error, KeyError)
            and error.args[:1] not in zip(columns)
        ):
            return list_columns(columns), None
        if self.phase == "reduce" and tracebacks.takes_iterator_for_list(error):
            return (
                "A reducer's values are an iterator, which can be read once. To count them, use "
                "sum(1 for _ in values). If they fit in memory, start with values = list(values).",
                None,
            )
        return tracebacks.advice_for(error, self.spec.imports)

    def key_repr(self, text: str) -> str:
        return repr(self._decoded_key(text))

    def _decoded_key(self, text: str) -> Any:
        if self.spec.kind == "commands":
            return text
        try:
            return self.inter.loads(text)
        except Exception:
            return text
