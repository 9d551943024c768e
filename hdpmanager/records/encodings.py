"""Bytes to text."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import BinaryIO

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.records.signatures import HEAD_BYTES, refuse_binary
from hdpmanager.records.streams import as_stream, chunks_of


def check_encoding(encoding: str, errors: str) -> None:
    try:
        codecs.lookup_error(errors)
        is_wide(encoding)
    except (LookupError, TypeError, UnicodeError) as error:
        raise InvalidJobError(f"wrong encoding or encoding_errors: {error}") from None


@cache
def is_wide(encoding: str) -> bool:
    """Return whether an encoding departs from ASCII, as UTF-16 does, which hides line ends."""
    ascii_bytes = bytes(range(128))
    return ascii_bytes.decode(encoding, "replace") != ascii_bytes.decode()


def as_utf8(stream: BinaryIO, encoding: str, errors: str) -> BinaryIO:
    """Return the stream converted to UTF-8. Surrogates are kept: decode with ``surrogatepass``."""

    def chunks() -> Iterator[bytes]:
        head = stream.read(HEAD_BYTES)
        refuse_binary(head)
        try:
            for text in codecs.iterdecode(chain([head], chunks_of(stream.read)), encoding, errors):
                yield text.encode("utf-8", "surrogatepass")
        except UnicodeError as error:
            raise RecordError(
                f"the file is not valid {encoding}: {getattr(error, 'reason', error)}. Name its "
                "encoding. For UTF-16 with no BOM, that is utf-16-le or utf-16-be."
            ) from None

    return as_stream(chunks())


def decode_line(line: bytes, encoding: str, errors: str) -> str:
    try:
        return line.decode(encoding, errors)
    except UnicodeDecodeError as error:
        place = f"byte 0x{line[error.start]:02x} in column {error.start + 1}"
        raise decoding_error(line, place, encoding) from None


def decoding_error(data: bytes, place: str, encoding: str) -> RecordError:
    """Return the error for bytes that do not decode. It advises only an encoding that fits them."""
    problem = f"{place} is not valid {encoding}. Name the file's encoding"
    lossy = 'If it is text with a few wrong bytes, encoding_errors="replace" puts U+FFFD for each.'
    if other := _likely_encoding(data, encoding):
        error = RecordError(
            f'{problem}, such as encoding="{other}". If the other files differ, '
            f"give this one an Input of its own. {lossy}"
        )
        return error.cured_by("encoding", other)
    return RecordError(f"{problem}. {lossy}")


def _likely_encoding(data: bytes, wrong: str) -> str | None:
    # Advising cp1252 would garble any valid UTF-8 characters beyond ASCII.
    is_partly_utf8 = not data.decode("utf-8", "ignore").isascii()
    candidate = "utf-8" if is_partly_utf8 else "cp1252"
    try:
        data.decode(candidate)
    except UnicodeDecodeError:
        return None
    return None if codecs.lookup(wrong).name == candidate else candidate
