"""The formats that users can name, one row for each. All that lists formats reads this table."""

from __future__ import annotations

from typing import NamedTuple

#: The serializers, which write one record to a line and need no class of their own here.
SERIALIZER_NAMES = ("json", "pickle", "raw")


class FormatRow(NamedTuple):
    name: str
    #: Its class, below `records.formats`. It is imported when it is first used.
    path: str
    #: `save` picks it by any of these, and its parts end in the first. With none, it is only read.
    suffixes: tuple[str, ...] = ()
    #: A pattern for the first bytes of its files, if they are not text.
    signature: bytes = b""


FORMATS = {
    row.name: row
    for row in [
        FormatRow("csv", "csv.Csv", (".csv", ".tsv")),
        FormatRow("file", "whole_file.WholeFile"),
        FormatRow("parquet", "parquet.Parquet", (".parquet",), rb"PAR1\x15"),
        FormatRow("avro", "avro.Avro", (".avro",), rb"Obj\x01.*avro\.(?:schema|codec)"),
    ]
}
#: The name of the format in which `save` writes a file, by the file's suffix.
SAVED_AS = {
    **{suffix: row.name for row in FORMATS.values() for suffix in row.suffixes},
    **dict.fromkeys([".jsonl", ".ndjson"], "json"),
}


def quoted(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def format_names(is_written: bool) -> list[str]:
    """Return the names of the formats that can be written, or of those that can only be read."""
    return [row.name for row in FORMATS.values() if bool(row.suffixes) == is_written]
