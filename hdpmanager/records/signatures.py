"""Telling from its first bytes that a file is not lines of text."""

from __future__ import annotations

import re
from functools import cache

from hdpmanager.errors import RecordError
from hdpmanager.records.format_table import FORMATS

HEAD_BYTES = 1024

_UNPACK = "Unpack it first."
# A signature of letters also needs the bytes after it, so that similar text stays text.
_SIGNATURES = [
    (rb".{257}ustar(?:\x0000|  \x00)", "a tar archive", _UNPACK),
    (
        rb"PK\x03\x04|PK\x05\x06|PK\x07\x08",
        "a zip archive",
        f"{_UNPACK} If it is a spreadsheet, save it as CSV.",
    ),
    (rb"\xd0\xcf\x11\xe0\xa1\xb1", "an Office document", "Save it as CSV or text."),
    (rb"7z\xbc\xaf\x27\x1c", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a rar archive", _UNPACK),
    (
        rb"\x1f\x8b\x08",
        "compressed with gzip",
        "End its name in .gz, or if it does, unpack it once.",
    ),
    (
        rb"BZh[1-9](?:1AY&SY|\x17rE8P)",
        "compressed with bzip2",
        "End its name in .bz2, or unpack it.",
    ),
    (rb"\xfd7zXZ\x00", "compressed with xz", "End its name in .xz, or unpack it."),
    (
        rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18",
        "compressed with zstd",
        "End its name in .zst, or unpack it.",
    ),
    (rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18", "compressed with lz4", _UNPACK),
    (rb"\xff\x06\x00\x00sNaPpY", "compressed with snappy", _UNPACK),
    (rb"\x89LZO\x00", "compressed with lzop", _UNPACK),
    (rb"\x1f\x9d[\x89-\x90]", "compressed with compress", _UNPACK),
    *(
        (
            row.signature,
            row.kind_of_file,
            f'Read it as "{row.name}": serialization={{"input": "{row.name}"}}.',
        )
        for row in FORMATS.values()
        if row.signature
    ),
    (
        rb"SEQ[\x04-\x06]",
        "a SequenceFile",
        "On Hadoop, name an -inputformat in streaming_args. Or convert it with hadoop fs -text.",
    ),
]
# Each signature has a byte that is rare in text, so most tasks need not compile the patterns.
_COMMON_IN_TEXT = bytes([9, 10, 13, *range(32, 127)])


def refuse_binary(head: bytes) -> None:
    head = head[:HEAD_BYTES]
    if not head.translate(None, _COMMON_IN_TEXT):
        return
    if (match := _any_signature().match(head)) and match.lastindex:
        _, kind, advice = _SIGNATURES[match.lastindex - 1]
        raise RecordError(f"the file is {kind}, not text. {advice}")


@cache
def _any_signature() -> re.Pattern[bytes]:
    """Return one pattern with a group for each signature. No signature may have its own group."""
    return re.compile(b"|".join(b"(%s)" % pattern for pattern, _, _ in _SIGNATURES), re.DOTALL)


def refuse_unless_lines(head: bytes) -> None:
    """Raise if the file is binary, or is in UTF-16 or UTF-32, whose line ends are not ASCII's."""
    refuse_binary(head)
    if encoding := _wide_encoding(head[:HEAD_BYTES]):
        raise RecordError(
            f'the file is in {encoding.upper()[:6]}. Set encoding="{encoding}", '
            f"or convert it: iconv -f {encoding} -t utf-8"
        ).cured_by("encoding", encoding)


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
        return "utf-32"
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    if head.count(0) < 2:
        return None
    for encoding in "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be":
        text = head.decode(encoding, "replace")
        is_mostly_latin = 2 * sum("\0" < each <= "\xff" for each in text) > len(text)
        # In text that is not Latin, only the line ends show a wide encoding.
        has_wide_ends = 2 * text.count("\n") > head.count(b"\n") and not _is_utf8(head)
        if "\0" not in text and "\ufffd" not in text[:-1] and (is_mostly_latin or has_wide_ends):
            return encoding
    return None


def _is_utf8(head: bytes) -> bool:
    return "\ufffd" not in head.decode("utf-8", "replace")[:-1]
