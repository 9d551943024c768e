"""One record for each file."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import partial

from hdpmanager.errors import RecordError
from hdpmanager.records.encodings import decoding_error, is_wide
from hdpmanager.records.formats.base import Batch, Reading, RecordFormat, refuse_line_grep
from hdpmanager.records.lines import BOM, MB
from hdpmanager.records.position import Position
from hdpmanager.records.signatures import refuse_binary, refuse_unless_lines
from hdpmanager.records.splits import Split
from hdpmanager.records.streams import chunks_of


class WholeFile(RecordFormat):
    """Reads the format ``"file"``. Each file is one record: its text, with line ends untouched.

    :param binary: Give the bytes.
    """

    def __init__(self, binary: bool = False) -> None:
        self.binary = bool(binary)

    @property
    def is_text(self) -> bool:  # type: ignore[override]
        return not self.binary

    def read(self, split: Split, reading: Reading, position: Position) -> Iterator[Batch]:
        position.unit, position.records = "record", 1
        position.offsets = [0]
        content = io.BytesIO()
        for data in chunks_of(split.stream.read):
            if content.tell() + len(data) > reading.max_line_bytes:
                raise RecordError(
                    f"the file is larger than max_line_mb={reading.max_line_bytes / MB:g}, which "
                    "is the limit for one record. Raise it, or read the file as lines."
                ).cured_by("max_line_mb", "1000")
            content.write(data)
        data = content.getvalue()
        if self.binary:
            refuse_line_grep(reading)
            yield position.enter([data])
        else:
            (refuse_binary if is_wide(reading.encoding) else refuse_unless_lines)(data)
            texts = map(partial(_text, reading), position.enter([data]))
            yield filter(reading.wanted, texts) if reading.wanted else texts
        position.leave()


def _text(reading: Reading, data: bytes) -> str:
    try:
        text = (rest := data.removeprefix(BOM)).decode(reading.encoding, reading.encoding_errors)
    except UnicodeDecodeError as error:
        problem = decoding_error(
            data, f"byte {len(data) - len(rest) + error.start + 1}", reading.encoding
        )
        problem.args = (f"{problem} If it is no text, read it with WholeFile(binary=True).",)
        raise problem from None
    return text.removeprefix("\ufeff")
