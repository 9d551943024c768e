"""The shuffle under `sort_keys`: a line is a tag, the key's rank, a space, and the usual line.

Hadoop hashes only the tag, which leads to the reducer for the key's range, and sorts by the rank.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from hdpmanager.errors import RecordError
from hdpmanager.records.lines import join_lines, split_lines
from hdpmanager.records.serializers.base import FieldSerializer
from hdpmanager.records.values import brief
from hdpmanager.worker.shuffle.ordered_bytes import inverted, ordered_bytes
from hdpmanager.worker.shuffle.rules import TAG_BYTES, KeyCuts, ShuffleRules, tag_for

_before_each_key = re.compile(rb"^[^ ]* ", re.MULTILINE)


class KeyOrder:
    def __init__(
        self, rules: ShuffleRules, serializer: FieldSerializer, cuts: KeyCuts = ()
    ) -> None:
        self._rules = rules
        self._serializer = serializer
        self._ranks = [rank for rank, _ in cuts]
        self._cut_keys = [key for _, key in cuts]
        self._tags = [tag_for(part, rules.reducers) for part in range(rules.reducers)]

    def rank(self, key: bytes) -> bytes:
        """Return bytes that sort as the decoded key does, in the job's direction."""
        data = ordered_bytes(self._decoded(key))
        return (inverted(data) if self._rules.key_order == "descending" else data).hex().encode()

    def tagged(self, block: bytes) -> bytes:
        lines = []
        for line in split_lines(block):
            rank = self.rank(line.partition(b"\t")[0])
            lines.append(b"%s%s %s" % (self._tags[bisect_right(self._ranks, rank)], rank, line))
        return join_lines(lines)

    def untagged(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Strip tags and ranks. Raise if adjacent keys, even across a cut, cannot be compared."""
        cuts = self._cut_keys
        part, before = None, []
        for block in filter(None, blocks):
            if part is None:
                part = self._tags.index(block[:TAG_BYTES])
                before = cuts[:part]
            block = _before_each_key.sub(b"", block)
            keys = before + [line.partition(b"\t")[0] for line in split_lines(block)]
            self._refuse_incomparable(list(dict.fromkeys(keys)))
            before = keys[-1:]
            yield block
        self._refuse_incomparable(before + cuts[part:])

    def _refuse_incomparable(self, texts: list[bytes]) -> None:
        keys = list(map(self._decoded, texts))
        for pair in zip(keys, keys[1:]):
            try:
                if pair[0] != pair[1]:
                    sorted(pair)
            except TypeError as error:
                left, right = map(brief, pair)
                raise RecordError(
                    f"sort_keys cannot compare the keys {left} and {right}: {error}. Give all keys "
                    "one type, or each type its own first item, such as (0, number) and (1, text)."
                ) from None

    def _decoded(self, key: bytes) -> Any:
        return self._serializer.loads(key.decode("utf-8", "surrogateescape"))
