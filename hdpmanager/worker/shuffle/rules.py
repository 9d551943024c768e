"""How a job's lines are divided among reducers and ordered, on either engine."""

from __future__ import annotations

import sys
from typing import NamedTuple, Protocol

from hdpmanager import core
from hdpmanager.options.streaming import KEY_FIELD_PARTITIONER, PARTITIONER_OPTIONS
from hdpmanager.worker.shuffle.line_order import FieldOrder, InputOrder, LineOrder

TAG_BYTES = 4
_LOWEST_TAG = b"A" * TAG_BYTES


#: Under `sort_keys`, a cut is the rank and the text of the key at which a new range begins.
KeyCuts = tuple[tuple[bytes, bytes], ...]


class KeyFieldRules(Protocol):
    """Divides and orders lines by the fields that Streaming's options name."""

    def divided(self, block: bytes, reducers: int) -> list[bytes]: ...

    def ranked(self, line: bytes) -> bytes: ...


class ShuffleRules(NamedTuple):
    reducers: int = 0
    #: Whether lines are sorted whole. Otherwise only their first field counts.
    whole_lines: bool = False
    #: Whether a line may carry several values of its key.
    packs_values: bool = True
    #: This is "ascending" or "descending" under `sort_keys`. Each line then starts with a tag.
    key_order: str | None = None
    #: If not 0, mappers only write a sample of their keys, to find the cuts for so many reducers.
    sampled_ranges: int = 0
    #: What Streaming's options say of keys. Hadoop gets the options themselves.
    key_fields: KeyFieldRules | None = None
    #: On the local engine, values keep their input order, and the first reducer always runs.
    as_one_process: bool = False

    def order(self, task_number: int = 0) -> LineOrder:
        if self.key_fields:
            return FieldOrder(self.key_fields.ranked)
        if self.as_one_process and not self.whole_lines:
            return InputOrder(task_number)
        return LineOrder(self.whole_lines)

    def divided(self, block: bytes) -> list[bytes]:
        """Return each reducer's lines. Only Hadoop's default partitioner starts its hash at 1."""
        if self.reducers == 1:
            return [block]
        if self.key_fields:
            return self.key_fields.divided(block, self.reducers)
        if self.key_order:
            return core.partition(block, self.reducers, 0, TAG_BYTES)
        return core.partition(block, self.reducers, 0 if self.whole_lines else 1, sys.maxsize)

    def hadoop_properties(self) -> dict[str, str]:
        if self.key_order:
            return {PARTITIONER_OPTIONS: f"-k1.1,1.{TAG_BYTES}"}
        if not self.whole_lines:
            return {}
        return {
            "stream.map.output": "keyonlytext",
            "stream.reduce.input": "keyonlytext",
            PARTITIONER_OPTIONS: "-k1,1",
        }

    def hadoop_options(self) -> list[str]:
        by_field = self.reducers and (self.whole_lines or self.key_order)
        partitioner = ["-partitioner", KEY_FIELD_PARTITIONER] if by_field else []
        return [*partitioner, "-numReduceTasks", str(self.reducers)]


def tag_for(part: int, reducers: int) -> bytes:
    """Return a tag that Hadoop sends to reducer `part`. Like the hash, it is a base-31 number."""
    lowest = sum(byte * 31**place for place, byte in enumerate(_LOWEST_TAG))
    number = (part - lowest) % reducers
    return bytes(_LOWEST_TAG[0] + number // 31**place % 31 for place in reversed(range(TAG_BYTES)))
