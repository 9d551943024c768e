"""What a column can hold goes from map to reduce."""

from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import RecordError
from hdpmanager.testing import simulate
from tests.jobs import Collect, FromConf

PICKLED = {"output": "pickle"}
PARIS, PLUS_TWO = ZoneInfo("Europe/Paris"), timezone(timedelta(hours=2))
ZONES = st.sampled_from([None, timezone.utc, PLUS_TWO, PARIS])
DECIMALS = st.decimals(allow_nan=False) | st.builds(Decimal, st.floats(allow_nan=False))
BY_TYPE = [
    st.dates(),
    st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)),
    st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=ZONES.filter(bool)),
    st.times(),
    st.timedeltas(),
    DECIMALS,
    st.binary(),
    st.uuids(),
]
LEAVES = st.one_of(*BY_TYPE, st.none(), st.integers(), st.text('a\x7f{}":'))
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.text("a\x7f", max_size=2) | st.dates(), inner, max_size=3)
    ),
    max_leaves=6,
)


def shuffled(pairs, **options):
    return simulate(pairs, reducer=Collect, serialization=PICKLED, **options).output


@given(VALUES)
def test_a_value_arrives_exactly(value):
    assert repr(shuffled([("key", value)])) == repr([("key", [value])])


def test_the_repeated_hour_of_a_zone_is_kept():
    times = [datetime(2024, 10, 27, 2, 30, tzinfo=PARIS, fold=fold) for fold in (0, 1)]
    [(_, values)] = shuffled([(1, each) for each in times])
    assert [each.utcoffset() for each in values] == [timedelta(hours=2), timedelta(hours=1)]


@pytest.mark.parametrize(
    ("equal_keys", "one_form"),
    [
        ([Decimal("1.50"), Decimal("1.5"), Decimal("15E-1")], Decimal("1.5")),
        ([Decimal("100.0"), Decimal("1E+2")], Decimal("100")),
        ([Decimal("-0.0"), Decimal("0")], Decimal("0")),
        ([Decimal("0." + "1" * 40 + "0")], Decimal("0." + "1" * 40)),
        (
            [datetime(2024, 5, 1, 2, tzinfo=zone) for zone in (PARIS, PLUS_TWO)],
            datetime(2024, 5, 1, tzinfo=timezone.utc),
        ),
        ([datetime(2024, 5, 1, fold=1), pandas.Timestamp(2024, 5, 1)], datetime(2024, 5, 1)),
        ([time(2, tzinfo=PLUS_TWO)], time(0, tzinfo=timezone.utc)),
    ],
    ids=repr,
)
def test_equal_keys_meet_in_one_form(equal_keys, one_form):
    count = len(equal_keys)
    assert repr(shuffled([(key, 1) for key in equal_keys])) == repr([(one_form, [1] * count)])
    nested = shuffled([({"b": [key], "a": 1}, 1) for key in equal_keys], combiner=sum)
    assert repr(nested) == repr([({"a": 1, "b": [one_form]}, [count])])

    def mapper(offset, line, writer):
        writer.emit(equal_keys[int(line)], 1)

    lines = list(map(str, range(count)))
    assert simulate(lines, mapper, reducer=sum).output == [(str(one_form), str(count))]


@given(st.one_of(st.lists(each, max_size=6) for each in BY_TYPE), st.booleans())
def test_sort_keys(keys, is_descending):
    order = "descending" if is_descending else True
    output = shuffled([(key, 1) for key in keys], sort_keys=order, num_reducers=2)
    assert [key for key, _ in output] == sorted(set(keys), reverse=is_descending)


@given(st.lists(DECIMALS | st.floats(allow_nan=False) | st.integers(), max_size=8))
def test_decimals_sort_among_other_numbers(keys):
    near = [Decimal(key).next_plus() for key in keys if abs(key) < 10**20 and key]
    found = [key for key, _ in shuffled([(key, 1) for key in keys + near], sort_keys=True)]
    assert found == sorted(found)


@pytest.mark.parametrize(
    "value", [{"\x7f": "date"}, {"\x7f": ["date", "2024-05-01"]}, '{"\x7f":"date","\x7f":"x"}']
)
def test_no_json_is_taken_for_such_a_value(value):
    assert shuffled([(value, [value, date(2024, 5, 1)])]) == [(value, [[value, date(2024, 5, 1)]])]


class Nameless(tzinfo):
    def utcoffset(self, when):
        return when and timedelta(hours=when.month)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (pandas.Timestamp(1), "nanoseconds"),
        (pandas.Timedelta(1), "nanoseconds"),
        (pandas.NaT, "NaT"),
        (datetime(2024, 5, 1, tzinfo=Nameless()), "no name"),
        ({1, 2}, '"inter": "pickle"'),
    ],
)
def test_what_would_be_lost_is_refused(value, words):
    with pytest.raises(RecordError, match=words):
        shuffled([(1, [value])])


def test_json_by_name_still_refuses_them():
    with pytest.raises(RecordError, match="JSON cannot hold"):
        simulate([(1, date.min)], reducer=Collect, serialization={"inter": "json"})
    with pytest.raises(RecordError, match='"jsonl"'):
        simulate([date.min])


def test_on_each_engine(site):
    values = [b"\t\n\xff", UUID(int=1), timedelta(-1, 1), Decimal("1.10"), time(1, 2, 3, 4)]
    pairs = [((date(2024, 5, day), "é"), values) for day in (3, 1, 2, 1)]
    output = site.output(
        "0\n",
        mapper=FromConf,
        conf=pairs,
        reducer=Collect,
        serialization=PICKLED,
        sort_keys=True,
        num_reducers=2,
    )
    assert output == [([date(2024, 5, n), "é"], [values] * (1 + (n == 1))) for n in (1, 2, 3)]
