"""The C core gives the bytes and the errors of the Python core."""

import enum
import gc
import itertools
import json
import signal
import sys
import tracemalloc
from collections import OrderedDict, namedtuple
from datetime import date

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hdpmanager import Mapper, Reducer, Serializer, core
from hdpmanager.compat.mrjob.api.protocol import JSONProtocol
from hdpmanager.compat.mrjob.bulk import encoding_for
from hdpmanager.core.encoding import ANY_JSON, Encoding
from hdpmanager.records.serializers import make_serializer
from hdpmanager.testing import simulate
from tests.core.fuzz import fuzz
from tests.core.twins import TWINS, needs_c, on_both, outcome
from tests.support import cli

pytestmark = needs_c

Pair = namedtuple("Pair", "key value")
Colour = enum.IntEnum("Colour", "RED")


class Text(str):
    def __str__(self):
        return "another text"


class Fraction(float):
    def __repr__(self):
        return "a fraction"


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


texts = st.text() | st.text('"\\/\b\x00\x1f\x7f\t\n\r{é\u2028\ud83d\ude00\udc80😀', max_size=5)
edges = st.sampled_from([2**63, 10**18, 2**64, 0]).flatmap(lambda n: st.integers(n - 2, n + 2))
numbers = st.integers() | edges | edges.map(int.__neg__) | st.floats() | st.just(-0.0)
odd = st.sampled_from(
    [Text("a"), Fraction(0.5), Colour.RED, Pair(1, 2), OrderedDict(b=1, a=2), b"x", date.min, {1}]
)
scalars = st.none() | st.booleans() | numbers | texts
values = st.recursive(
    scalars | odd | st.integers(48, 52).map(nested),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.dictionaries(texts | st.integers(0, 1) | st.sampled_from("01"), inner, max_size=3)
    ),
    max_leaves=6,
)
records = st.tuples(values, values) | st.tuples(st.integers(0, 2), scalars) | values


def collected(kind, name, given_records, capacity, is_adding=False):
    """All that a collector gives, and at which sizes, up to the first error."""
    found = []

    def empty():
        found.append((collector.size, collector.take(*([2] if kind == "Groups" else []))))

    encoding = make_serializer(name, in_shuffle=True).shuffle_encoding()
    collector = getattr(core, kind)(encoding, capacity, empty)
    if is_adding:
        collector.start_adding()
    for record in given_records:
        try:
            if capacity % 2 and type(record) is tuple and len(record) == 2:
                collector.emit(record[0], value=record[1])
            else:
                collector.consume([record])
        except Exception as error:
            found.append((type(error), str(error)))
    if kind == "Groups":
        found += [len(collector), collector.count_values(), collector.take(1)]
        found.append(collector.count_added())
    empty()
    return found


@pytest.mark.parametrize("name", ["json", "typed", "pickle", "raw"])
@pytest.mark.parametrize("kind", ["LineCollector", "Groups"])
@given(st.lists(records, max_size=12), st.integers(0, 2000))
@example([(-0.0, -0.0), ({"b": 1, "a": 2}, 0), Pair(1, 2), (1, 2, 3)], 0)
@example([(number % 700, number) for number in range(3000)], 100_000)
@example([(number % 7, "x" * 40 * number) for number in range(150)], 500_001)
def test_records_become_the_same_lines(kind, name, given_records, capacity):
    python, c = on_both(collected, kind, name, given_records, capacity)
    assert python == c


near_the_limit = st.integers(10**18 - 2, 10**18 + 2)
addends = st.integers(-3, 3) | near_the_limit | near_the_limit.map(int.__neg__) | scalars


@pytest.mark.parametrize("name", ["json", "typed", "pickle"])
@given(st.lists(st.tuples(st.sampled_from(["a", 1]), addends), max_size=30), st.integers(0, 2000))
@example([("a", 10**18 - 1)] * 20 + [(1, 1 - 10**18)] * 20, 2000)
def test_numbers_are_added_up_alike(name, given_records, capacity):
    python, c = on_both(collected, "Groups", name, given_records, capacity, True)
    assert python == c


def test_nesting_that_is_too_deep_is_the_same_error():
    def write():
        return collected("Groups", "json", [(0, nested(100_000))], 0)[0]

    for work in write, lambda: make_serializer("json").loads("[" * 100_000):
        python, c = on_both(work)
        assert python == c
        assert "too deeply" in str(c)


@given(st.lists(st.tuples(values, values), max_size=5))
def test_spaced_json_is_what_the_library_writes(pairs):
    def written():
        lines = core.LineCollector(encoding_for(JSONProtocol().write), 10**9, print)
        lines.consume(pairs)
        return lines.take()

    def expected():
        return "".join(f"{json.dumps(key)}\t{json.dumps(value)}\n" for key, value in pairs).encode()

    assert on_both(written) == [outcome(expected)] * 2


@given(values)
def test_a_short_cut_writes_what_the_library_does(value):
    for twin in TWINS.values():
        if (text := twin.plain_dumps(value)) is not None:
            assert text == json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@given(
    st.lists(st.recursive(scalars, lambda x: st.lists(x) | st.dictionaries(texts, x)), max_size=3),
    st.booleans(),
    st.sampled_from([None, 0, "\t"]),
)
def test_json_is_read_alike(fields, ensure_ascii, indent):
    line = "\t".join(json.dumps(each, ensure_ascii=ensure_ascii, indent=indent) for each in fields)
    python, c = on_both(lambda: make_serializer("json").loads(line))
    assert python == c


def test_damaged_text_is_read_alike():
    fuzz(rounds=5000, seed=0)


class Meddling(Serializer):
    """Changes the record, and uses the sink again, while a value is being encoded."""

    def dumps(self, value):
        if isinstance(value, dict):
            value["do"]()
        return "x" * 300

    def loads(self, text):
        return len(text)


@pytest.mark.parametrize("kind", ["LineCollector", "Groups"])
def test_values_that_change_or_raise_while_they_are_encoded(kind):
    def run():
        encoding = make_serializer(Meddling).shuffle_encoding()
        collector = getattr(core, kind)(encoding, 10**9, list)
        take = collector.take if kind == "LineCollector" else lambda: collector.take(1)
        actions = [lambda: collector.consume((n, n) for n in range(100)), take, lambda: 1 / 0]
        actions[2:2] = [getattr(collector, "clear", take), lambda: waiting.clear()]
        found = []
        for action in actions:
            waiting = [(1, {"do": action}), ({"do": action}, 2)]
            try:
                collector.consume(waiting)
            except ZeroDivisionError:
                found.append("raised")
            found.append(take())
        return found

    python, c = on_both(run)
    assert python == c
    assert "raised" in c


class Fractions(Mapper):
    def map(self, number):
        yield number % 7, 1 / (number + 1)
        yield f"rare {number}", 0.1


class Sum(Reducer):
    def reduce(self, key, values):
        yield key, sum(values)


@pytest.mark.parametrize("combiner", [None, Sum])
def test_a_job_writes_the_same_bytes_even_for_sums_of_floats(local, combiner):
    local.write("in", "".join(f"{number}\n" for number in range(30_000)))
    logs = []
    for name in "01":
        job = local.new_manager(memory_mb=8).create_job(
            input_paths="in",
            output_path=name,
            mapper=Fractions,
            combiner=combiner,
            reducer=Sum,
            num_reducers=3,
            env={"HDPMANAGER_NO_SPEEDUPS": name},
        )
        promise = job.run_async()
        promise.join()
        logs.append("\n".join(promise.yield_stdout()))
    assert local.parts("0") == local.parts("1")
    assert "and 0 the Python core" in logs[0]
    assert " 0 tasks ran the C core" in logs[1]


def test_the_version_names_the_core(monkeypatch):
    assert "(C core)" in cli("--version").stdout
    monkeypatch.setenv("HDPMANAGER_NO_SPEEDUPS", "1")
    assert "(Python core)" in cli("--version").stdout


def test_nothing_leaks():
    pairs = [(["é", n % 50], {"a\n": [n, 0.5, 10**30, Text("b")]}) for n in range(500)]
    broken = ['{"a":[1,"\\u00e9",{"b":', '1\t["x"]\t', '"\\ud800"', '{"a":1}\t[2]']

    def work():
        simulate(pairs, mapper=Mapper, reducer=Reducer)
        for kind in "LineCollector", "Groups":
            collected(kind, "json", [*pairs, (1, b"x"), (b"x", 1), 7], 1000)
        for text in broken * 100:
            core.loads(len, text)
        for _ in range(100):
            core.partition(core.sort_lines(b"b\t1\na\t2\n"), 3, 1, 99)

    def traced_after(rounds):
        for _ in range(rounds):
            work()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = traced_after(3)
        references = [sys.getrefcount(each) for each in (*pairs[0], pairs[0], broken[0])]
        assert traced_after(10) - before < 10_000
        assert references == [sys.getrefcount(each) for each in (*pairs[0], pairs[0], broken[0])]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", ["LineCollector", "Groups"])
def test_a_signal_stops_a_loop_that_runs_no_python(kind):
    # These callbacks are C too, so only the core itself can notice the signal.
    collector = getattr(core, kind)(Encoding(id, id, id, ANY_JSON, ANY_JSON), sys.maxsize, list)
    endless = itertools.repeat((1, 1), 10**9)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
            collector.consume(endless)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert next(endless)


@needs_c
def test_no_earlier_record_is_lost_when_memory_runs_out():
    testcapi = pytest.importorskip("_testcapi")
    lines = [b"%d\t1" % number for number in range(100)]
    failures = 0
    for allocation in range(120):
        groups = TWINS["c"].Groups(Encoding(bytes, bytes, bytes), 2**30, print)
        add, is_added, numbers = groups.add, [False] * 100, iter(range(100))
        testcapi.set_nomemory(allocation, allocation + 1)
        try:
            for number in numbers:
                try:
                    add(lines[number])
                    is_added[number] = True
                except MemoryError:
                    pass
        finally:
            testcapi.remove_mem_hooks()
        failures += not all(is_added)
        assert groups.take(1).splitlines() == list(itertools.compress(lines, is_added))
    assert failures
