"""What goes through Streaming's pipes, on which the driver's command line and tasks must agree.

The pipes carry only lines. For any other file, Hadoop gives a mapper a manifest that lists it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import product
from typing import BinaryIO

from hdpmanager import globs
from hdpmanager.errors import RecordError
from hdpmanager.records.codecs import codec_of
from hdpmanager.records.lines import Block, join_lines, read_chunks, split_lines, with_lf
from hdpmanager.records.splits import Piece, Split
from hdpmanager.worker.kinds.registry import kind_named
from hdpmanager.worker.spec import Source, Spec

#: A manifest's name ends in this, or in this and ``.gz``.
MANIFEST = ".hdpmanager-pieces"
# A whole bzip2 file ends with these 48 bits, a 32-bit checksum, and up to 7 bits of padding.
_END_MARK, END_BYTES = 0x177245385090, 11
_OFFSET_BYTES = 20  # This is room for an offset and its tab.


def is_piped(spec: Spec, source: Source, path: str) -> bool:
    """Tell whether Hadoop reads a file and pipes it in. Otherwise the task opens the file."""
    form, codec = source.bare_format, codec_of(path)
    reading = source.reading(spec.max_line_bytes)._replace(keeps_offsets=spec.keeps_skipped)
    if not form.can_be_piped(reading):
        return False
    if not codec or spec.streaming.names_a_reader:
        return True
    # Some sites add codecs to Hadoop, but these take a cut file for whole, so ours come first.
    is_hadoops = codec.hadoop_class or not codec.library.is_installed
    return bool(form.is_lines and is_hadoops and path.endswith(codec.suffix))


def pipes_offsets(spec: Spec) -> bool:
    """Tell whether Hadoop sends each line's offset before the line."""
    for_skipped = spec.keeps_skipped and not spec.streaming.names_a_reader
    return for_skipped or kind_named(spec.kind).takes_offsets


def writes_own_parts(spec: Spec) -> bool:
    """Tell whether tasks must write the parts, because Hadoop lacks their format or codec."""
    return spec.omits_empty_parts


def manifest_line(pieces: Iterable[Piece]) -> bytes:
    import json

    return json.dumps(list(pieces)).encode() + b"\n"


def read_manifest(text: bytes) -> list[Piece]:
    import json

    # Hadoop may put an offset before each line.
    lists = (json.loads(line[line.index(b"[") :]) for line in text.splitlines())
    return [Piece(*fields) for each in lists for fields in each]


def refuse_truncated(ending: bytes) -> None:
    """Raise for a bzip2 file whose last `END_BYTES` lack the end mark.

    Hadoop reads bzip2 by blocks, and takes a file that is cut between two of them for whole.
    """
    bits = int.from_bytes(ending, "big") >> 32
    if not any((bits >> padding) % 2**48 == _END_MARK for padding in range(8)):
        raise RecordError("the compressed file is truncated or damaged: its end mark is missing")


def find_input(
    spec: Spec, patterns: Sequence[str], chosen: Mapping[str, int], uri: str
) -> tuple[int, str]:
    """Return which input a piped file belongs to, and its path as the driver would spell it."""
    origin, bare = globs.split_origin(uri)
    for visible_only, path in product([True, False], [origin + bare, bare]):
        if path in chosen:
            return chosen[path], path
        depths = (
            globs.depth_below(each, path, visible_only) if each else None for each in patterns
        )
        if found := [(depth, index) for index, depth in enumerate(depths) if depth is not None]:
            return min(found)[1], path
    if not all(map(spec.inputs[0].reads_like, spec.inputs)):
        raise RecordError(f"cannot tell which of the job's inputs {uri!r} belongs to")
    return 0, uri


class PipedSplit(Split):
    """Gives the lines that Hadoop has read for a mapper."""

    has_finished_lines = True

    def __init__(
        self,
        spec: Spec,
        piece: Piece,
        lines: BinaryIO,
        open_top: Callable[[], AbstractContextManager[BinaryIO]],
    ) -> None:
        super().__init__(lines, piece.path or None)
        self.input_index, self.start = piece.input_index, piece.start
        self._has_offsets = pipes_offsets(spec)
        self._open_top = open_top

    def from_the_top(self) -> AbstractContextManager[BinaryIO]:
        return self._open_top()

    def blocks(self, max_line_bytes: int, with_offsets: bool = False) -> Iterator[Block]:
        if not self._has_offsets:
            for chunk in read_chunks(self.stream.read, max_line_bytes):
                yield Block(with_lf(chunk))
            return
        are_true = not (self.start and (self.path or "").endswith(".bz2"))
        for chunk in read_chunks(self.stream.read, max_line_bytes + _OFFSET_BYTES):
            keys, _, lines = zip(*[line.partition(b"\t") for line in split_lines(with_lf(chunk))])
            # Another input format than the default may give keys that are not offsets.
            offsets = [int(key) if key.isdigit() else key.decode() for key in keys]
            yield Block(join_lines(list(lines)), offsets if are_true else [None] * len(lines))
