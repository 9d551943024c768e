"""gzip and bzip2. As in Hadoop, a file's suffix alone picks the codec."""

from __future__ import annotations

from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.worker.lines import BLOCK_BYTES, Read

COMPRESSED_SUFFIXES = {"gzip": ".gz", "bzip2": ".bz2"}


def is_compressed(path: str) -> bool:
    return path.endswith(tuple(COMPRESSED_SUFFIXES.values()))


def compressing(path: str, stream: Any) -> Any:
    if path.endswith(".gz"):
        import gzip

        return gzip.GzipFile("", "wb", 6, stream, mtime=0)
    if path.endswith(".bz2"):
        import bz2

        return bz2.BZ2File(stream, "wb")
    return stream


def decompressed(path: str, stream: Any) -> Read:
    """Return the `read` of a file's content, which calls a damaged archive by its name."""
    read_content: Read = stream.read
    if not is_compressed(path):
        return read_content
    import gzip
    import zlib

    read_content = gzip.GzipFile(fileobj=stream).read if path.endswith(".gz") else _bzip2(stream)

    def read(size: int) -> bytes:
        try:
            return read_content(size)
        except (EOFError, OSError, zlib.error) as error:
            raise RecordError(f"the compressed file is truncated or damaged: {error}") from None

    return read


def _bzip2(stream: Any) -> Read:
    """BZ2File takes a damaged later member for trailing rubbish, and drops it in silence."""
    from bz2 import BZ2Decompressor

    member = BZ2Decompressor()

    def read(size: int) -> bytes:
        nonlocal member
        while True:
            data = b""
            if member.eof:
                if not (data := member.unused_data or stream.read(BLOCK_BYTES)):
                    return b""
                member = BZ2Decompressor()
            elif member.needs_input and not (data := stream.read(BLOCK_BYTES)):
                raise EOFError("its end mark is missing")
            if content := member.decompress(data, size):
                return content

    return read
