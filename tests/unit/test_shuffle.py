"""Hadoop's hash, the order of lines, and merging."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager.records.lines import join_lines, split_lines
from hdpmanager.worker.hosts.local.spills import Spiller, merged_blocks
from hdpmanager.worker.shuffle.line_order import LineOrder
from hdpmanager.worker.shuffle.merging import FAN_IN, merge_in_passes, merge_lines
from hdpmanager.worker.shuffle.rules import ShuffleRules
from tests.core.twins import TWINS, running_on


@pytest.fixture(scope="module", autouse=True, params=TWINS)
def twin(request):
    with running_on(request.param):
        yield TWINS[request.param]


fields = st.binary(max_size=120).map(lambda data: data.translate(None, b"\t\n"))


@pytest.mark.parametrize(
    ("key", "from_1", "from_0"),
    [
        ("", 1, 0),
        ("a", 128, 97),
        ("hello", 127791473, 99162322),
        ("é", -1017, -1978),
        ("日本語", 1243476185, 1439989690),
    ],
)
def test_hashes_as_java_gives_them(twin, key, from_1, from_0):
    line = f"{key}\tvalue\n".encode()
    for seed, value in (1, from_1), (0, from_0):
        for reducers in 7, 8, 100_003:
            found = twin.partition(line, reducers, seed, sys.maxsize)
            assert found.index(line) == (value & 0x7FFFFFFF) % reducers


@given(st.lists(fields), st.integers(1, 300), st.sampled_from([0, 1]), st.sampled_from([4, 999]))
def test_a_block_is_divided_by_the_hash(twin, keys, reducers, seed, width):
    def part(key):
        value = seed
        for byte in key[:width]:
            value = 31 * value + (byte - 256 if byte > 127 else byte)
        return (value & 0x7FFFFFFF) % reducers

    expected = [b""] * reducers
    for key in keys:
        expected[part(key)] += key + b"\t1\n"
    block = join_lines([key + b"\t1" for key in keys])
    assert twin.partition(block, reducers, seed, width) == expected


@given(st.lists(st.tuples(fields, fields)), st.sampled_from([b"", b"one start for all"]))
def test_lines_sort_as_their_keys_do(pairs, start):
    pairs = [(start + key, value) for key, value in pairs]
    block = LineOrder(whole_lines=False).sorted(join_lines(list(map(b"\t".join, pairs))))
    assert [tuple(line.split(b"\t")) for line in split_lines(block)] == sorted(pairs)


short_lines = st.lists(st.sampled_from([b"", b"a", b"a\0", b"ab", b"b", b"b" * 30]))


@given(st.lists(short_lines), st.integers(1, 5), st.integers(1, 40))
def test_merging_is_sorting(lists, size, least_bytes):
    runs = [
        iter([join_lines(lines[start : start + size]) for start in range(0, len(lines), size)])
        for lines in map(sorted, lists)
    ]
    everything = sorted(line for lines in lists for line in lines)
    assert b"".join(merge_lines(runs, least_bytes)) == join_lines(everything)


def test_more_runs_than_can_be_open_at_once():
    def merge(runs):
        assert len(runs) <= FAN_IN
        return sorted(number for run in runs for number in run)

    numbers = range(3 * FAN_IN, 0, -1)
    assert merge_in_passes([[n] for n in numbers], merge, list) == sorted(numbers)


@given(st.integers(1, 80))
def test_a_cut_spill_file_is_an_error(tmp_path_factory, lost):
    folder, rules = tmp_path_factory.mktemp("spills"), ShuffleRules(reducers=1)
    spiller = Spiller(rules, 2**20, str(folder), 0)
    spiller.write(b'"key"\t1\n' * 10)
    spiller.spill()
    with open(folder / "spill-0", "r+b") as file:
        file.truncate(80 - lost)
    with pytest.raises(OSError, match="cut short"):
        list(merged_blocks(rules, 2**20, spiller.segments[0], str(folder), int))
