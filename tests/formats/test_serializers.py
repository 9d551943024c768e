"""Seeded property tests of the formats and of the local engine."""

import copy
import io
import itertools
import json
from collections import defaultdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdpmanager import HadoopManager, Mapper, Reducer
from hdpmanager.testing import simulate
from tests.jobs import RAW, Collect, Hex, Subtotal, Total
from tests.support import python, slow_property

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
json_values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
)
hashables = st.recursive(
    scalars | st.binary() | st.dates() | st.datetimes(),
    lambda inner: st.lists(inner, max_size=3).map(tuple) | st.frozensets(inner, max_size=3),
    max_leaves=6,
)
pickle_keys = st.recursive(
    hashables,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.sets(hashables, max_size=4)
        | st.dictionaries(hashables, inner, max_size=3)
    ),
    max_leaves=8,
)
raw_fields = st.text(st.characters(exclude_characters="\t\r\n", exclude_categories=["Cs"]))
literals = st.recursive(st.integers() | st.text() | st.binary(), st.lists, max_leaves=5)


@pytest.mark.parametrize(
    ("serializer", "keys", "values"),
    [
        ("json", json_values, json_values),
        ("pickle", pickle_keys, pickle_keys | st.decimals(allow_nan=False) | st.timedeltas()),
        ("raw", raw_fields, raw_fields),
        (Hex, literals, literals),
    ],
    ids=["json", "pickle", "raw", "own"],
)
@given(data=st.data())
def test_each_serializer_round_trips(serializer, keys, values, data):
    key, many = data.draw(keys), data.draw(st.lists(values, min_size=1, max_size=3))
    formats = {"inter": serializer, "output": serializer}
    output = simulate(
        [(key, value) for value in many], reducer=Reducer, serialization=formats
    ).output
    assert output == [(key, value) for value in many]
    assert [type(value) for _, value in output] == list(map(type, many))


def rebuilt(key, random):
    """An equal key, with its items in another order and none of its parts shared."""
    if isinstance(key, (dict, set, frozenset)):
        items = list(key.items() if isinstance(key, dict) else key)
        return type(key)(rebuilt(item, random) for item in random.sample(items, len(items)))
    if isinstance(key, (list, tuple)):
        return type(key)(rebuilt(item, random) for item in key)
    return "".join(list(key)) if isinstance(key, str) else copy.deepcopy(key)


@pytest.mark.parametrize(
    ("inter", "keys"), [("json", json_values), ("pickle", pickle_keys)], ids=["json", "pickle"]
)
@given(data=st.data(), random=st.randoms())
def test_equal_keys_encode_equally(inter, keys, data, random):
    part = data.draw(keys)
    records = [([part, part], 1), ([rebuilt(part, random), rebuilt(part, random)], 1)]
    formats = {"inter": inter, "output": "pickle"}
    assert simulate(records, reducer=Total, serialization=formats).output == [([part, part], 2)]


@settings(max_examples=10)
@given(st.lists(st.tuples(json_values, json_values | st.floats()), min_size=15, max_size=30))
def test_json_has_the_same_bytes_without_simplejsons_speedups(records):
    lines = "".join(f"{json.dumps(key)}\t{json.dumps(value)}\n" for key, value in records)
    here = io.StringIO()
    Mapper(io.StringIO(lines), here).parse_input()
    code = (
        "import sys; sys.modules['simplejson._speedups'] = None\n"
        "import hdpmanager; hdpmanager.Mapper().parse_input(); assert 'json' in sys.modules"
    )
    assert python("-c", code, input=lines).stdout == here.getvalue()


def hadoop_part(key, reducers):
    value = 1
    for byte in key.encode():
        value = (31 * value + (byte - 256 if byte > 127 else byte)) % 2**32
    return (value & 0x7FFFFFFF) % reducers


@slow_property
@given(
    words=st.lists(
        st.text("ab\x01é日😀", max_size=4) | st.text("xé", min_size=90, max_size=99),
        min_size=1,
        max_size=300,
    ),
    random=st.randoms(use_true_random=True),
    line_count=st.integers(0, 2000),
    splits=st.integers(1, 12),
    reducers=st.integers(1, 7),
    memory_mb=st.sampled_from([0.01, 0.1, 1, 256]),
    inter=st.sampled_from(["json", "raw"]),
    combines=st.booleans(),
)
def test_the_engine_agrees_with_a_dict_of_lists(
    tmp_path_factory, words, random, line_count, splits, reducers, memory_mb, inter, combines
):
    class Positions(Mapper):
        def map(self, line):
            for position, word in enumerate(line.split(" ")):
                yield word, position

    lines = [" ".join(random.choices(words, k=random.randint(2, 6))) for _ in range(line_count)]
    data = "".join(line + random.choice(["\n", "\r\n", "\r"]) for line in lines).encode()
    expected = defaultdict(list)
    for key, value in itertools.chain.from_iterable(map(Positions().map, lines)):
        expected[key].append(value if inter == "json" or combines else str(value))
    path = tmp_path_factory.mktemp("input") / "text"
    path.write_bytes(data)
    with HadoopManager(memory_mb=memory_mb, split_mb=(len(data) // splits + 1) / 2**20) as manager:
        tasks = {"combiner": Subtotal, "reducer": Total} if combines else {"reducer": Collect}
        job = manager.create_job(
            input_paths=path, mapper=Positions, num_reducers=reducers, sort_values=True,
            serialization={**RAW, "inter": inter}, **tasks,
        )  # fmt: skip
        assert job.run().stats["input_records"] == line_count
        output = list(job.cat_output())

    def place(key):
        text = json.dumps(key, ensure_ascii=False) if inter == "json" else key
        return hadoop_part(text, reducers), text.encode()

    reduce = sum if combines else sorted
    assert output == [(key, reduce(expected[key])) for key in sorted(expected, key=place)]
