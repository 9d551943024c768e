"""The names in an output folder."""

from __future__ import annotations

import os
import re

from hdpmanager.errors import RecordError
from hdpmanager.records.codecs import CODECS
from hdpmanager.records.format_table import FORMATS
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.values import brief

RECORD_NAME = "_hdpmanager.json"
#: A run that replaces partitions keeps its record in one of them, under a name that this matches.
PARTITION_RECORD = r"_hdpmanager-[0-9a-f]{16}-[0-9a-f]{12}\.json"
#: With ``resume="files"``, a file whose name matches this says which parts came from which input.
LEDGER = r"_hdpmanager-files-[0-9a-f]{12}\.json"
#: Each map task of such a run notes the splits that it has finished, in a file that starts so.
NOTES_PREFIX = "_finished-"
#: This file lists the folders that a job has written below its output.
LISTING_NAME = "_outputs.json"
SKIPPED_FOLDER = "_skipped"
#: This file names the partition columns of a table, and their types.
TABLE_NAME = "_table.json"
#: This folder holds the lists of moves by which runs are changing a table.
MOVES_FOLDER = "_moves"
#: A task numbers its parts of one folder with five digits, so that their names keep their order.
MOST_PARTS = 100_000
_SUFFIXES = "|".join(codec.suffix[1:] for codec in CODECS.values())
# A binary format is compressed inside, so only a text format's name may end in a codec's suffix.
_TABLE_SUFFIXES = [
    row.suffixes[0][1:] + ("" if row.signature else rf"(\.({_SUFFIXES}))?")
    for row in FORMATS.values()
    if row.suffixes
]
#: A part's number is followed by this tag if parts of several runs share a folder.
TAG = "-[0-9a-f]{12}"
# After the tag may come the byte at which the part's split starts, and its place in a series.
_ENDING = f"({TAG})?(_at[0-9]{{15}})?(_[0-9]{{5}})?"
#: This matches the file names in a job's output, in syntax that Python and ``grep -E`` share.
JOB_FILE = rf"part-([mr]-)?[0-9]+{_ENDING}(\.({_SUFFIXES}))?|_SUCCESS|{RECORD_NAME}"
#: Other tools name tables alike, so these count as job output only beside a ``_SUCCESS``.
TABLE_PART = rf"part-(m-)?[0-9]{{5,}}{_ENDING}\.({'|'.join(_TABLE_SUFFIXES)})"


def new_tag() -> str:
    return f"-{os.urandom(6).hex()}"


def is_tagged_part(path: str) -> bool:
    return bool(re.search(rf"/part-\d+{TAG}[^/]*\Z", path))


def part_name(
    number: int,
    form: RecordFormat,
    compression: str | None,
    is_early: bool = False,
    ending: str = "",
) -> str:
    """Return a part's file name. `is_early` marks a mapper's part beside the parts of reducers."""
    codec_suffix = CODECS[compression].suffix if compression and not form.inner_codecs else ""
    return f"part-{'m-' * is_early}{number:05d}{ending}{form.suffix}{codec_suffix}"


def check_output_name(name: object) -> str:
    """Return the name of a named output, or raise unless every store can hold such a folder."""
    if not isinstance(name, str):
        raise RecordError(f"the name of an output must be a str, not {brief(name)}")
    for each in name.split("/"):
        if not each or each[0] in "_.":
            problem = (
                "must not be empty, nor start with _ or . or /, nor may a part between slashes"
            )
        elif each.startswith("part-"):
            problem = "could be taken for a part"
        elif re.search(r"[:\\\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]|\$\{", each):
            problem = (
                "holds a colon, a backslash, ${ or a control character, as Hadoop's names cannot"
            )
        elif len(each.encode()) > 255 or len(name) > 500:
            problem = "is too long: 255 bytes between slashes, and 500 characters in all"
        else:
            continue
        raise RecordError(f"the output name {brief(name)} {problem}")
    return str.__str__(name)
