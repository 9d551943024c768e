"""The classes that users subclass."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any, TypeVar

from hdpmanager.errors import InvalidJobError

if TYPE_CHECKING:
    import re

    from hdpmanager.worker.context import Context

T = TypeVar("T")


class Task:
    """Provides what mappers, combiners and reducers share.

    The arguments are only for running an instance alone, with `parse_input`.
    """

    #: The job's `conf`. It is set before ``__init__`` runs.
    conf: Any = None

    #: The input's file, which only a mapper has.
    input_path: str | None = None

    _phase: str
    _task_context: Context | None = None
    _task_streams: tuple[Any, Any] = (None, None)

    def __init__(
        self,
        input_stream: Iterable[str] | Iterable[bytes] | None = None,
        output_stream: IO[Any] | None = None,
        conf: Any = None,
    ) -> None:
        self._task_streams = (input_stream, output_stream)
        if conf is not None:
            self.conf = conf

    def setup(self) -> None:
        """Run once for each instance, before its records."""

    def teardown(self) -> Any:
        """Run once for each instance, after its records. This may return or yield more records."""

    def count(self, name: str, incr: int = 1, group: str | None = None) -> None:
        """Add to a counter. The default group is the name of the class."""
        if self._task_context:
            self._task_context.count(type(self).__name__ if group is None else group, name, incr)

    def status(self, text: str) -> None:
        """Set the task's status, which also shows Hadoop that it is alive."""
        if self._task_context:
            self._task_context.status(str(text))

    def write_to(self, name: str, record: Any) -> None:
        """Write a record to the folder `name` below the output, in the job's output format."""
        self._running_context("write_to").write_to(name, record, self._phase)

    def side_input(self, name: str) -> Iterator[Any]:
        """Yield the records of one of the job's `side_inputs`."""
        return self._running_context("side_input").side_input(name)

    def once(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> T:
        """Call the function the first time, and give the same object after that, in this process.

        Two calls are the same if they name the same function, and their arguments pickle alike.
        """
        if not self._task_context:
            return function(*arguments, **keywords)
        result: T = self._task_context.once(function, arguments, keywords)
        return result

    def _running_context(self, method: str) -> Context:
        if not self._task_context:
            raise InvalidJobError(f"{method} works only in a job, or under simulate")
        return self._task_context

    def parse_input(self) -> None:
        """Run this instance alone, over JSON lines, from `input_stream` to `output_stream`."""
        import_module("hdpmanager.compat.one_task").run_instance(self, *self._task_streams)


class Mapper(Task):
    """Turns each input record into any number of records."""

    #: The file that the mapper reads. Under `simulate` it is None, unless you name the input.
    input_path: str

    _phase = "map"

    def map(self, line: Any, /) -> Any:
        """Return one record or yield many. The default yields the record as it is."""
        yield line

    def line_grep(self) -> str | Iterable[str] | re.Pattern[str] | None:
        """Return a substring, a list of them or a compiled regex, to skip lines with no match."""
        return None


class BatchMapper(Mapper):
    """Maps many records in one call, for a model or for vectorised code."""

    #: A batch has at most this many records. By default its size follows `memory_mb`.
    batch_size: int | None = None
    #: A batch is a ``"list"`` of records, an ``"arrow"`` table or a ``"pandas"`` DataFrame.
    batch_format: str = "list"
    _maps_batches = True

    def map_batch(self, batch: Any, /) -> Any:
        """Return one record or yield many. An Arrow table or a DataFrame stands for its rows."""
        raise NotImplementedError


class Reducer(Task):
    """Turns each key and its values into any number of records."""

    _phase = "reduce"

    def reduce(self, key: Any, values: Iterator[Any], /) -> Any:
        """Return one record or yield many. `values` is lazy, and may be left unread."""
        for value in values:
            yield key, value


class Combiner(Task):
    """Shrinks a key's values inside the mapper. It may run any number of times for a key."""

    _phase = "combine"

    def reduce(self, key: Any, values: list[Any], /) -> Any:
        """Return or yield ``(key, value)`` with the same key."""
        for value in values:
            yield key, value
