"""Dividing and sorting a block of lines. What follows its last LF is not a line."""

from __future__ import annotations

from array import array


def partition(block: bytes, part_count: int, seed: int, width: int) -> list[bytes]:
    """Divide the lines into blocks, by Hadoop's hash of the first `width` bytes of each key."""
    parts: list[list[bytes]] = [[] for _ in range(part_count)]
    for line in block.split(b"\n")[:-1]:
        key, value = line.partition(b"\t")[0][:width], seed
        if len(key) < 100 and key.isascii():  # This gives the same hash in half the time.
            for byte in key:
                value = 31 * value + byte
        else:
            for byte in array("b", key):
                value = (31 * value + byte) & 0x7FFFFFFF
        parts[(value & 0x7FFFFFFF) % part_count].append(line)
    return [b"\n".join([*lines, b""]) for lines in parts]


def sort_lines(block: bytes) -> bytes:
    return b"\n".join([*sorted(block.split(b"\n")[:-1]), b""])


def by_key(block: bytes) -> tuple[list[str], list[str]]:
    """Group adjacent lines by key. Return the keys, and each key's values joined by tabs."""
    keys: list[str] = []
    pieces = []
    last = None
    for line in block.decode("utf-8", "surrogateescape").split("\n")[:-1]:
        key, _, values = line.partition("\t")
        if key == last:
            pieces.append("\t")
        else:
            keys.append(last := key)
            pieces.append("\n")
        pieces.append(values)
    return keys, "".join(pieces).split("\n")[1:]
