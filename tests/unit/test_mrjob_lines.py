"""Short cuts over blocks of lines give what the protocols give line by line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager.compat.mrjob.api.protocol import JSONProtocol, TextValueProtocol
from hdpmanager.compat.mrjob.bulk import read_lines, read_sorted
from hdpmanager.compat.mrjob.grouping import LinesByKey
from hdpmanager.compat.mrjob.job import MRJob
from hdpmanager.records.lines import join_lines

lines = st.lists(st.text("ab\t\x01", max_size=4).map(str.encode), max_size=6)
values = st.recursive(st.none() | st.integers() | st.text(), lambda x: st.lists(x, max_size=2))


@given(st.lists(lines | st.just([b"a\t1", b"b\t", b"a\t0"])), st.booleans())
def test_lines_come_back_by_key(blocks, sorts_values):
    grouped = LinesByKey()
    for block in blocks:
        grouped.add(join_lines(block))
    every = [line for block in blocks for line in block]
    expected = sorted(sorted(every) if sorts_values else every, key=lambda x: x.split(b"\t")[0])
    assert b"".join(grouped.take(sorts_values)) == join_lines(expected)
    assert grouped.size == 0


@given(st.lists(st.tuples(st.sampled_from(["a", [1], None]), values)))
def test_json_pairs(pairs):
    block = join_lines([JSONProtocol().write(*pair) for pair in pairs])
    assert list(read_sorted(JSONProtocol().read, block, iter)) == pairs


def test_a_key_is_one_object_across_blocks():
    read = JSONProtocol().read
    [(first, _)], [(second, _)] = (read_sorted(read, b"[1]\t2\n", iter) for _ in range(2))
    assert first is second


def test_a_mappers_stop_iteration_is_not_the_end_of_its_input():
    class Job(MRJob):
        def mapper(self, _, line):
            return [(next(iter(line)), 1)]

    with pytest.raises(RuntimeError, match="StopIteration"):
        list(Job([]).map_pairs([(None, ""), (None, "a")]))


@given(st.lists(st.sampled_from([b"", b"a\tb", "é".encode(), b"\xe9"])))
def test_text(given_lines):
    read = TextValueProtocol().read
    assert list(read_lines(read, join_lines(given_lines), iter)) == list(map(read, given_lines))
