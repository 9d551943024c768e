"""Compression codecs, each loaded on first use. As in Hadoop, a file's suffix alone picks one."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from types import SimpleNamespace
from typing import Any, BinaryIO, NamedTuple

from hdpmanager.errors import HdpError, RecordError
from hdpmanager.records.format_table import FORMATS
from hdpmanager.records.libraries import Library
from hdpmanager.records.lines import BLOCK_BYTES
from hdpmanager.records.streams import as_stream, chunks_of

_ZSTD = (
    Library("compression.zstd")
    if sys.version_info >= (3, 14)
    else Library("backports.zstd", "codecs")
)
_CRAMJAM = Library("cramjam", "codecs")


class Codec(NamedTuple):
    #: The `compression` option takes this name.
    name: str
    suffix: str
    #: Takes a compressed stream and the codec's library, and yields the content.
    reader: Callable[[Any, Any], Iterator[bytes]]
    library: Library
    #: Takes a stream and the library, and returns a stream that compresses until it is closed.
    writer: Callable[[Any, Any], Any] | None = None
    #: This names Hadoop's class for the codec, if every Hadoop has one that works.
    hadoop_class: str | None = None


def _members(stream: Any, *arguments: Any) -> Iterator[bytes]:
    from hdpmanager.records.decompression import members

    return members(stream, *arguments)


def _inflated(stream: Any, _: Any) -> Iterator[bytes]:
    from hdpmanager.records.decompression import Inflater

    return _members(stream, Inflater)


def _zstd_frames(stream: Any, zstd: Any) -> Iterator[bytes]:
    # By default, the library refuses the large windows of ``zstd --long``.
    largest = zstd.DecompressionParameter.window_log_max
    options = {largest: largest.bounds()[1]}
    return _members(stream, lambda: zstd.ZstdDecompressor(options=options))


@contextmanager
def _deflating(stream: Any, zlib: Any) -> Iterator[Any]:
    compressor = zlib.compressobj()
    yield SimpleNamespace(write=lambda data: stream.write(compressor.compress(data)))
    stream.write(compressor.flush())


def _blocks(stream: Any, unpack: Callable[[bytes, int], Any]) -> Iterator[bytes]:
    from hdpmanager.records.decompression import hadoop_blocks

    return hadoop_blocks(stream, unpack)


def _lz4_blocks(stream: Any, cramjam: Any) -> Iterator[bytes]:
    def unpack(data: bytes, most: int) -> bytearray:
        content = bytearray(min(most, 255 * len(data)))  # LZ4 packs no tighter
        return content[: cramjam.lz4.decompress_block_into(data, content, len(content))]

    return _blocks(stream, unpack)


CODECS = {
    codec.name: codec
    for codec in [
        Codec(
            "gzip",
            ".gz",
            lambda stream, gzip: chunks_of(gzip.GzipFile(fileobj=stream).read),
            Library("gzip"),
            lambda stream, gzip: gzip.GzipFile("", "wb", 6, stream, mtime=0),
            "GzipCodec",
        ),
        Codec(
            "bzip2",
            ".bz2",
            lambda stream, bz2: _members(stream, bz2.BZ2Decompressor),
            Library("bz2"),
            lambda stream, bz2: bz2.BZ2File(stream, "wb"),
            "BZip2Codec",
        ),
        Codec(
            "zstd",
            ".zst",
            _zstd_frames,
            _ZSTD,
            lambda stream, zstd: zstd.ZstdFile(
                stream, "wb", options={zstd.CompressionParameter.checksum_flag: 1}
            ),
        ),
        Codec(
            "xz",
            ".xz",
            lambda stream, lzma: _members(stream, lzma.LZMADecompressor, b"\0"),
            Library("lzma"),
            lambda stream, lzma: lzma.LZMAFile(stream, "wb", preset=3),
        ),
        Codec("deflate", ".deflate", _inflated, Library("zlib"), _deflating, "DefaultCodec"),
        Codec(
            "snappy",
            ".snappy",
            lambda stream, jam: _blocks(stream, lambda data, _: jam.snappy.decompress_raw(data)),
            _CRAMJAM,
        ),
        Codec("lz4", ".lz4", _lz4_blocks, _CRAMJAM),
    ]
}
_BY_SUFFIX = {codec.suffix: codec for codec in CODECS.values()}


def codec_of(path: str) -> Codec | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :].lower())


def compressing(path: str, stream: Any) -> Any:
    codec = codec_of(path)
    return codec.writer(stream, codec.library.load()) if codec and codec.writer else stream


def decompressed(path: str, stream: BinaryIO) -> BinaryIO:
    """Return a stream of a file's content. Reading damaged data raises `RecordError`."""
    codec = codec_of(path)
    return as_stream(_content(codec, stream)) if codec else stream


def _content(codec: Codec, stream: BinaryIO) -> Iterator[bytes]:
    try:
        head = stream.read(BLOCK_BYTES)
        whole = chain([head], chunks_of(stream.read))
        # Tools name a file ``x.parquet.gz`` after the codec that it uses inside.
        if any(
            row.signature and re.match(row.signature, head, re.DOTALL) for row in FORMATS.values()
        ):
            yield from whole
        else:
            yield from codec.reader(as_stream(whole), codec.library.load())
    except HdpError:
        raise
    except Exception as error:  # each library has errors of its own
        raise RecordError(f"the compressed file is truncated or damaged: {error}") from None
