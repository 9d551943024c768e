"""The Streaming options and properties that the library itself acts on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hdpmanager.errors import InvalidJobError

COMPARATOR = "mapreduce.job.output.key.comparator.class"
COMPARATOR_OPTIONS = "mapreduce.partition.keycomparator.options"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
EXIT_IS_FAILURE = "stream.non.zero.exit.is.failure"
FIELD_SEPARATOR = "mapreduce.map.output.key.field.separator"
IGNORE_KEY = "stream.map.input.ignoreKey"
KEY_VALUE_SEPARATOR = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
LINES_PER_MAP = "mapreduce.input.lineinputformat.linespermap"
MAP_INPUT_SEPARATOR = "stream.map.input.field.separator"
OUTPUT_SEPARATOR = "mapreduce.output.textoutputformat.separator"
PARTITION_FIELDS = "num.key.fields.for.partition"
PARTITIONER_OPTIONS = "mapreduce.partition.keypartitioner.options"
RECORD_DELIMITER = "textinputformat.record.delimiter"
REDUCE_INPUT_SEPARATOR = "stream.reduce.input.field.separator"

_JAVA = "org.apache.hadoop.mapred."
TEXT_INPUT, KEY_VALUE_INPUT = f"{_JAVA}TextInputFormat", f"{_JAVA}KeyValueTextInputFormat"
N_LINE_INPUT = f"{_JAVA}lib.NLineInputFormat"
KEY_FIELD_PARTITIONER = f"{_JAVA}lib.KeyFieldBasedPartitioner"
KEY_FIELD_COMPARATORS = (
    f"{_JAVA}lib.KeyFieldBasedComparator",
    "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator",
)

#: This maps each old name that Hadoop still accepts to today's name.
NEW_NAMES = {
    "key.value.separator.in.input.line": KEY_VALUE_SEPARATOR,
    "map.output.key.field.separator": FIELD_SEPARATOR,
    "mapred.line.input.format.linespermap": LINES_PER_MAP,
    "mapred.output.compress": COMPRESS,
    "mapred.output.compression.codec": f"{COMPRESS}.codec",
    "mapred.output.compression.type": f"{COMPRESS}.type",
    "mapred.output.key.comparator.class": COMPARATOR,
    "mapred.partitioner.class": "-partitioner",
    "mapred.text.key.comparator.options": COMPARATOR_OPTIONS,
    "mapred.text.key.partitioner.options": PARTITIONER_OPTIONS,
    "mapred.textoutputformat.separator": OUTPUT_SEPARATOR,
}
_DEFAULTS = {
    "-inputformat": (TEXT_INPUT, "TextInputFormat"),
    "-outputformat": (f"{_JAVA}TextOutputFormat",),
    "-partitioner": (f"{_JAVA}lib.HashPartitioner",),
    "-verbose": ("",),
}
#: Hadoop wants these before Streaming's own options. Each takes one value.
GENERIC_OPTIONS = ("-conf", "-D", "-fs", "-jt", "-files", "-archives", "-libjars")
WITHOUT_VALUE = ("-lazyOutput", "-verbose", "-background", "-info", "-debug")


#: A property whose name starts with one of these changes how a file becomes records.
READERS = (
    "mapred.input.format.",
    "mapreduce.job.inputformat.",
    "stream.map.input",
    "stream.recordreader.",
    "textinputformat.",
)


class Argument(NamedTuple):
    """Holds one option of Streaming's command line, with the words that follow it."""

    option: str
    values: tuple[str, ...]

    @property
    def words(self) -> list[str]:
        return [self.option, *self.values]

    @property
    def setting(self) -> tuple[str, str]:
        """The name and value of the property that the option sets, or else of the option."""
        text = " ".join(self.values)
        return (
            text.partition("=")[::2] if self.option in ("-D", "-jobconf") else (self.option, text)
        )


def parse_arguments(words: Iterable[str]) -> tuple[Argument, ...]:
    arguments: list[Argument] = []
    for word in words:
        last = arguments[-1] if arguments else None
        if last and _belongs_to(last, word):
            arguments[-1] = Argument(last.option, (*last.values, word))
        elif word.startswith("-D") and word[2:]:
            arguments.append(Argument("-D", (word[2:],)))
        else:
            arguments.append(Argument(word, ()))
    return tuple(arguments)


def _belongs_to(argument: Argument, word: str) -> bool:
    if argument.option in GENERIC_OPTIONS:
        return not argument.values
    if word in GENERIC_OPTIONS or word.startswith("-D"):
        return False
    return not word.startswith("-") or not (argument.values or argument.option in WITHOUT_VALUE)


class StreamingOptions(dict[str, str]):
    """Holds a job's properties under today's names, and its options such as ``-partitioner``.

    An option that only names the default is left out.
    """

    def __init__(self, arguments: Sequence[Argument], properties: Mapping[str, str]) -> None:
        self.arguments = tuple(arguments)
        for given, value in *properties.items(), *(each.setting for each in arguments):
            name = NEW_NAMES.get(given, given)
            if name.startswith("-") and value in _DEFAULTS.get(name, ()):
                self.pop(name, None)
            elif value or name.startswith("-"):  # Hadoop loses an empty value
                self[name] = KEY_VALUE_INPUT if value == "KeyValueTextInputFormat" else value

    @property
    def names_a_reader(self) -> bool:
        """Whether the job reads through an input format or a record delimiter of its own."""
        return any(name.startswith(("-inputformat", "-inputreader", *READERS)) for name in self)

    @property
    def names_a_writer(self) -> bool:
        """Whether the job may write through an output format that names its own files."""
        return not self.keys().isdisjoint(["-outputformat", "mapred.output.format.class", "-conf"])

    def number(self, name: str, default: int) -> int:
        if not self.get(name, "0").strip().isdecimal():
            raise InvalidJobError(f"{name} must be a whole number, not {self[name]!r}")
        return int(self.get(name, default))

    def truth(self, name: str, default: bool) -> bool:
        return {"true": True, "false": False}.get(self.get(name, "").strip().lower(), default)

    def separator(self, name: str) -> bytes:
        return self.get(name, "\t").encode("utf-8", "surrogateescape")

    def key_cut(self, phase: str) -> tuple[bytes, int]:
        """Return the separator in a phase's output, and how many fields make up the key."""
        count = self.number(f"stream.num.{phase}.output.key.fields", 1)
        return self.separator(f"stream.{phase}.output.field.separator"), max(count, 1)
