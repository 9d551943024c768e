"""Reading records from files, in the driver."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.fs.store import File, Store
from hdpmanager.worker.compression import decompressed
from hdpmanager.worker.formats.base import Format, RawFormat, as_record, brief
from hdpmanager.worker.lines import decode_line, read_blocks, split_lines


def check_encoding(encoding: str, errors: str) -> None:
    import codecs

    ascii_bytes = bytes(range(128))
    try:
        codecs.lookup_error(errors)
        compatible = ascii_bytes.decode(encoding, "replace") == ascii_bytes.decode()
    except (LookupError, TypeError, UnicodeError) as error:
        raise InvalidJobError(f"wrong encoding or encoding_errors: {error}") from None
    if not compatible:
        raise InvalidJobError(
            f"lines cannot be found in {encoding}, as it is not ASCII-compatible. "
            f"Convert the files first: iconv -f {encoding} -t utf-8"
        )


def read_records(
    store: Store,
    files: Sequence[File],
    form: Format,
    tab_separated: bool,
    encoding: str,
    errors: str,
) -> Iterator[Any]:
    splits_raw = tab_separated and isinstance(form, RawFormat)
    with closing(store.read(files)) as streams:
        for stream, file in zip(streams, files):
            number, data = 0, None
            try:
                for block in read_blocks(decompressed(file.path, stream)):
                    for data in split_lines(block.data):
                        number += 1
                        line = decode_line(data, encoding, errors)
                        if splits_raw:
                            yield as_record(line.split("\t"))
                        elif not form.skips_blank_lines or line.strip():
                            yield form.read_record(line)
                    data = None
            except RecordError as error:
                place = "" if data is None else f", line {number}, {brief(data)}"
                raise RecordError(f"{file.path}{place}: {error}") from None
