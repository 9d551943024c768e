"""The table of formats that users can name. Every list of formats is made from it."""

from __future__ import annotations

from typing import NamedTuple

#: These name the serializers, which write one record to a line and need no row in the table.
SERIALIZER_NAMES = ("json", "pickle", "raw")


class FormatRow(NamedTuple):
    name: str
    #: This is the path of the format's class below `records.formats`, imported on first use.
    path: str
    #: `save` picks the format by any of these. Parts get the first. A read-only format has none.
    suffixes: tuple[str, ...] = ()
    #: This pattern matches the first bytes of the format's files, if they are not text.
    signature: bytes = b""
    #: An error uses these words for a file that has the signature.
    kind_of_file: str = ""


FORMATS = {
    row.name: row
    for row in [
        FormatRow("csv", "csv.Csv", (".csv", ".tsv")),
        FormatRow("jsonl", "json_lines.JsonLines", (".jsonl", ".ndjson")),
        FormatRow("file", "whole_file.WholeFile"),
        FormatRow("parquet", "parquet.Parquet", (".parquet",), rb"PAR1\x15", "a Parquet file"),
        FormatRow("orc", "orc.Orc", (".orc",), rb"ORC.*\x00", "an ORC file"),
        FormatRow("delta", "delta.Delta"),
        FormatRow(
            "avro", "avro.Avro", (".avro",), rb"Obj\x01.*avro\.(?:schema|codec)", "an Avro file"
        ),
    ]
}
#: This maps a file's suffix to the name of the format in which `save` writes the file.
SAVED_AS = {suffix: row.name for row in FORMATS.values() for suffix in row.suffixes}
SAVED_AS[".txt"] = "raw"


def quoted(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def format_names(is_written: bool) -> list[str]:
    """Return the names of the formats that can be written, or of those that can only be read."""
    return [row.name for row in FORMATS.values() if bool(row.suffixes) == is_written]
