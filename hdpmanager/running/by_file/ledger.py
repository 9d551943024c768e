"""The ledger in an output, which says what has come from each input file."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from hdpmanager.worker.outcome import Tally

_FORMAT_VERSION = 1
_STATS = ("input_records", "output_records", "named_records", "skipped_records")


class Part(NamedTuple):
    #: This is the part's path below the output.
    name: str
    size: int
    #: This names the output that the part belongs to, and is empty for the main one.
    output: str = ""
    #: The part's own records gave these columns. This is None unless columns are inferred.
    inferred: str | None = None
    #: The file has these columns, which are wider if it has been rewritten.
    stored: str | None = None
    #: Until the part is published, it lies in this folder below the staging folder.
    staged_in: str = ""


class Mapped(NamedTuple):
    """Holds all that has come from one input file."""

    #: This is the file's size, its time in milliseconds, and a digest of how it is read.
    version: str
    parts: list[Part]
    #: This holds those attributes of the file's `Tally` that count toward the whole output's.
    counts: dict[str, Any]


class Ledger(NamedTuple):
    """Is stored as a JSON object of these fields, in which a `Mapped` and a `Part` are lists."""

    #: This holds a digest of each file of code, each setting and each side input, by its name.
    facts: dict[str, str]
    #: This holds what has come from each input file, by its path.
    files: dict[str, Mapped]
    #: These files of the output come from no one input file, such as ``_SUCCESS``.
    others: list[str]
    job_id: str

    @property
    def names(self) -> set[str]:
        """The path below the output of each file that the ledger lists."""
        return {*self.others, *(part.name for each in self.files.values() for part in each.parts)}

    def as_bytes(self) -> bytes:
        # The text that describes a part's columns is long, and nearly always the same. So each
        # text is stored once, in "columns", and a part has two indexes into that list.
        numbers: dict[str | None, int] = {None: 0}

        def stored(part: Part) -> list[Any]:
            columns = [numbers.setdefault(c, len(numbers)) for c in (part.inferred, part.stored)]
            return [part.name, part.size, part.output, *columns]

        files = {
            path: [each.version, list(map(stored, each.parts)), each.counts]
            for path, each in self.files.items()
        }
        fields = {**self._asdict(), "files": files, "columns": list(numbers)}
        return json.dumps({"version": _FORMAT_VERSION, **fields}).encode() + b"\n"


def read_ledger(data: bytes) -> Ledger | None:
    """Return the ledger, or None if it is damaged or from a later release."""
    try:
        fields = json.loads(data)
        if fields.pop("version") != _FORMAT_VERSION:
            return None
        columns = fields.pop("columns")
        files = {
            path: Mapped(version, [_part(columns, *each) for each in parts], counts)
            for path, (version, parts, counts) in fields["files"].items()
        }
        return Ledger(**{**fields, "files": files})
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def _part(
    columns: list[Any], name: str, size: int, output: str, inferred: int, stored: int
) -> Part:
    return Part(name, size, output, columns[inferred], columns[stored])


def counts_of(tally: Tally) -> dict[str, Any]:
    names = (*_STATS, "counters", "partition_types")
    return {name: value for name in names if (value := getattr(tally, name))}


def total_of(files: Iterable[Mapped]) -> Tally:
    """Return the tally that one run over all these files, in this order, would have."""
    total = Tally()
    for number, each in enumerate(files):
        for name in _STATS:
            vars(total)[name] += each.counts.get(name, 0)
        for group, names in each.counts.get("counters", {}).items():
            for name, amount in names.items():
                total.count(group, name, amount)
        for column, type_names in each.counts.get("partition_types", {}).items():
            total.note_partition_types(column, type_names)
        for place, part in enumerate(each.parts):
            if part.inferred:  # Columns take their order from that of the parts' names.
                total.note_columns(part.output, part.inferred, [f"{number:09d} {place:09d}"])
    return total
