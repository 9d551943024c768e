"""The host: a task's one view of its surroundings. Each engine brings its own, from `hosts`."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from hdpmanager.records.codecs import compressing
from hdpmanager.records.formats import make_format, read_records
from hdpmanager.records.formats.base import Reading
from hdpmanager.records.lines import Write
from hdpmanager.records.parts import part_name
from hdpmanager.records.splits import FileSplit, Piece, Split
from hdpmanager.worker.outcome import Outcome, Tally
from hdpmanager.worker.shuffle.rules import KeyCuts
from hdpmanager.worker.spec import Spec
from hdpmanager.worker.usercode.code import Code

if TYPE_CHECKING:
    from hdpmanager.records.input_table import InputTable
    from hdpmanager.worker.once import KeptObjects

#: The name of each variable that describes a mapper's input holds this text.
INPUT_VARIABLES = "map_input_"


class SharedInputs(NamedTuple):
    """Holds what the driver finds out at the start of a run, and every task may need."""

    side_files: Mapping[str, Sequence[Piece]] = {}
    key_cuts: KeyCuts = ()
    #: What is known of each input's partitions and columns, by its index in the spec's `sources`.
    tables: Mapping[int, InputTable] = {}
    #: If the output joins a table, these are that table's columns, as its format describes them.
    table_columns: str | None = None
    #: This follows each part's number, so that no file of that table has the part's name.
    part_tag: str = ""
    #: With ``resume="files"``, parts take their number from their input file, and not their task.
    file_numbers: Mapping[str, int] = {}
    #: For each part that is to be rewritten, this holds its name in the output and its columns.
    rewrites: Mapping[str, tuple[str, str]] = {}


class Host:
    """Gives one attempt of one task its input and its code, and takes its output."""

    #: A local folder for the library's own files, or None for the temporary folder.
    scratch: str | None = None
    #: This says why a task can write only `main_part`, and is empty if it can create files.
    lacks_folder = ""
    #: This holds the results of `Task.once`, from its first call on.
    kept: KeptObjects | None = None
    #: If true, the engine runs the task again should the user's code raise.
    may_be_retried = False

    def __init__(self, spec: Spec, phase: str, number: int, shared: SharedInputs) -> None:
        self.spec = spec
        self.phase = phase
        #: The task's number within its phase, which is also that of its parts.
        self.number = number
        self.shared = shared
        #: A part's name is made of this number, and this text after it.
        self.part_label = number, shared.part_tag
        self.compression = spec.options.compression
        self.omits_empty_part = spec.omits_empty_parts
        #: This maps names in the working directory to the shipped files that they link to.
        self.links: Mapping[str, str] = {}
        self._loaded: dict[Code, Any] = {}

    # Input

    def pieces(self) -> Sequence[Piece]:
        """Return what a map task reads, in order."""
        raise NotImplementedError

    def sorted_blocks(self) -> Iterator[bytes]:
        """Yield the lines that a reduce task reads."""
        raise NotImplementedError

    def open(self, piece: Piece) -> AbstractContextManager[BinaryIO]:
        """Open all of the piece's file as it is stored, in a stream that can seek."""
        raise NotImplementedError

    def uri_of(self, piece: Piece) -> str:
        return f"file:{piece.path}" if piece.path.startswith("/") else piece.path

    @contextmanager
    def split(self, piece: Piece) -> Iterator[Split]:
        """Open one of the `pieces` for its mapper."""
        os.environ.update(input_variables(piece, self.uri_of(piece)))
        with self.open(piece) as file:
            yield FileSplit(piece, file, self.advance, self.open)

    def reading(self, index: int, path: str | None) -> Reading:
        """Return the options for reading a file of the source with that index."""
        reading = self.spec.sources[index].reading(self.spec.max_line_bytes)
        table = self.shared.tables.get(index)
        return table.reading(reading, path) if table else reading

    def side_records(self, name: str, warn: Callable[[str], None]) -> Iterator[Any]:
        form = make_format(self.load(self.spec.side_inputs[name].serializer))
        for piece in self.shared.side_files[name]:
            reading = self.reading(piece.input_index, piece.path)._replace(warn=warn)
            with self.open(piece) as file:
                yield from read_records(form, FileSplit(piece, file, on_read=int), reading)

    @property
    def input_uri(self) -> str:
        """The current split's file, as user code finds it in the environment."""
        return os.environ.get("mapreduce_map_input_file", "")

    @input_uri.setter
    def input_uri(self, uri: str) -> None:
        os.environ.update(mapreduce_map_input_file=uri, map_input_file=uri)

    # Output

    @property
    def feeds_reducers(self) -> bool:
        return self.phase == "map" and bool(self.spec.shuffle.reducers)

    def shuffle(self) -> AbstractContextManager[Write]:
        """Open the stream that takes a map task's lines to the reducers."""
        raise NotImplementedError

    def create(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Make a file below the output. It shows there only if this attempt is committed."""
        raise NotImplementedError

    def part_name(self, place: int | None = None) -> str:
        """Return the file name of this task's part.

        If the task writes several parts into one folder, `place` is this part's number among them.
        """
        number, ending = self.part_label
        ending += "" if place is None else f"_{place:05d}"
        form = self.spec.bare_output_format
        return part_name(number, form, self.compression, self.feeds_reducers, ending)

    @contextmanager
    def part(self, name: str) -> Iterator[Write]:
        """Write a file below the output, compressed as its name says."""
        with self.create(name) as file, compressing(name, file) as stream:
            yield stream.write

    @contextmanager
    def main_part(self) -> Iterator[Write]:
        """Write this task's part of the main output.

        With `omits_empty_part`, the file is made only when the first bytes come.
        """
        with ExitStack() as cleanup:
            opened: list[Write] = []

            def write(block: bytes) -> None:
                if not opened and (block or not self.omits_empty_part):
                    opened.append(cleanup.enter_context(self.part(self.part_name())))
                if block:
                    opened[0](block)

            write(b"")
            yield write

    def finished_splits(self) -> Collection[tuple[str, int]]:
        """Return the path and start of each split whose parts an earlier attempt has left."""
        return ()

    def finish_split(self, piece: Piece, tally: Tally) -> None:
        """Note that the files made since the last call are all that comes from this split."""
        raise NotImplementedError

    # Reports

    def commit(self, outcome: Outcome) -> None:
        """End the task. Its files count only if the outcome has no failure."""
        raise NotImplementedError

    def status(self, text: str) -> None:
        """Show the user what the task is doing."""

    def advance(self, size: int) -> None:
        """Report that `size` more bytes have been read."""

    def fit_counter(self, group: str, name: str) -> tuple[str, str]:
        """Return a counter's names in a form that can reach the driver."""
        return group, name

    # The user's code

    def load(self, reference: Any) -> Any:
        """Return the object that a `Code` stands for. Any other value is returned unchanged."""
        if not isinstance(reference, Code):
            return reference
        if reference not in self._loaded:
            self._loaded[reference] = self._load_code(reference)
        return self._loaded[reference]

    def _load_code(self, code: Code) -> Any:
        raise NotImplementedError

    def has_leftovers(self) -> bool:
        """Tell whether the last mapper left state that the next could see, such as a global."""
        return False

    def start_afresh(self) -> None:
        """Clear away the leftovers, so that the next split begins as in a new process."""


def input_variables(piece: Piece, uri: str) -> dict[str, str]:
    """Return the variables by which Streaming describes a split, under new and old names."""
    values = {"file": uri, "start": piece.start, "length": piece.end - piece.start}
    return {
        f"{prefix}{INPUT_VARIABLES}{name}": str(value)
        for name, value in values.items()
        for prefix in ("mapreduce_", "")
    }
