"""Keys and values that could go wrong in silence."""

import json
import math
import re

import numpy
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hdpmanager import HadoopManager, Mapper, RecordError, Reducer, TaskError
from hdpmanager.testing import simulate
from tests.jobs import Collect, FromConf, Hex, Total, add_up
from tests.support import slow_property, write_files

NAN = math.nan


@pytest.mark.parametrize("inter", ["json", "pickle", Hex])
@pytest.mark.parametrize("wrap", [lambda zero: zero, lambda zero: [1, {"a": zero}]])
def test_zero_is_one_key(inter, wrap):
    records = [(wrap(-0.0), 1), (wrap(0.0), 1)]
    output = simulate(records, reducer=Total, serialization={"inter": inter}).output
    assert repr(output) == repr([(wrap(0.0), 2)])


def test_zero_is_one_key_among_many_rare_ones(local):
    class Rounds(Mapper):
        def map(self, number):
            yield round(number, 1), 1

    numbers = "".join(f"{number}\n" for number in [0.01, *range(1, 50_000), -0.01])
    output = local.output(numbers, mapper=Rounds, reducer=Total, num_reducers=3)
    assert [record for record in output if record[0] == 0] == [(0.0, 2)]


def test_zero_is_one_key_for_functions_and_keeps_its_sign_as_output():
    def rounds(offset, text, writer):
        writer.emit((round(float(text), 1),), 1)

    assert simulate(["0.01", "-0.01"], rounds, reducer=add_up).output == [("(0.0,)", "2")]
    assert repr(simulate([(-0.0, -0.0)]).output) == "[(-0.0, -0.0)]"


@pytest.mark.parametrize("inter", ["json", "pickle"])
@pytest.mark.parametrize("wrap", [lambda number: number, lambda number: ("a", [number])])
def test_nan_is_named_where_it_spoils_the_order(inter, wrap):
    records = [("k", wrap(number)) for number in (3, NAN, 1, 2)]
    with pytest.raises(RecordError, match="NaN"):
        simulate(records, reducer=Collect, sort_values=True, serialization={"inter": inter})


def test_nan_that_decides_no_order_is_sorted_along():
    records = [("k", (2, NAN)), ("k", (1, NAN)), ("k", (3, 0.5))]
    output = simulate(records, reducer=Collect, sort_values=True).output
    assert repr(output) == "[('k', [[1, nan], [2, nan], [3, 0.5]])]"


def test_nan_among_values_that_are_sorted_on_disk(local):
    local.write("in", "".join(f"1\t{number}\n" for number in [*range(30_000), "NaN"]))
    job = local.new_manager(memory_mb=0.5).create_job(
        input_paths="in", reducer=Collect, sort_values=True
    )
    with pytest.raises(TaskError, match="NaN"):
        job.run()


def test_sets_have_no_order():
    with pytest.raises(RecordError, match="sets have no order"):
        simulate(
            [(1, {1}), (1, {2})],
            reducer=Reducer,
            sort_values=True,
            serialization={"inter": "pickle"},
        )


@pytest.mark.parametrize("key", [1, -1.5, 1e100, True, None, math.inf])
def test_dict_keys_that_are_one_in_json(key):
    text = json.dumps(key)
    assert simulate([[{key: "a", "b": "b"}]]).output == [[{text: "a", "b": "b"}]]
    with pytest.raises(RecordError, match="same string"):
        simulate([[{key: "a", text: "b"}]])


def test_a_surrogate_pair_is_not_taken_for_its_character():
    with pytest.raises(RecordError, match="surrogate pair"):
        simulate([("\ud83d" + "\ude00", 1), ("😀", 1)], reducer=Total)


def test_raw_output_refuses_what_str_would_lose():
    async def later():
        pass

    raw, coroutine = {"output": "raw"}, later()
    for value in iter([1]), [iter([1])], coroutine, numpy.arange(2000), {"a": numpy.arange(2000)}:
        with pytest.raises(RecordError, match=r"list\(values\)|cannot hold"):
            simulate([("k", value)], serialization=raw)
    coroutine.close()
    assert simulate([numpy.arange(3)], serialization=raw).output == ["[0 1 2]"]
    assert simulate([(numpy.int64(1), ["a at 0x..."])], serialization=raw).output == [
        ("1", "['a at 0x...']")
    ]


def test_options_of_the_users_own_types(local):
    class Text(str):
        pass

    assert local.output("1", compression=Text("gzip"), code_version=Text("1")) == [1]


def test_simulate_takes_a_file_and_a_name_and_huge_numbers(local):
    code = "from hdpmanager import Mapper\nclass Big(Mapper):\n  def map(s, x): yield 10**5000, x"
    write_files(".", {"big_jobs.py": code})
    tasks = {"mapper": "big_jobs.py:Big", "reducer": Total}
    assert simulate([1], **tasks).output == local.output("1", **tasks) == [(10**5000, 1)]


fields = st.sampled_from(
    ["\ufeff", "\ufeffa", "", " ", "é", "\t", 0, -0.0, 1.5, None, True, (1, "a")]
)


@slow_property
@given(
    records=st.lists(st.tuples(fields, fields), min_size=1, max_size=6),
    formats=st.fixed_dictionaries(
        {role: st.sampled_from(["json", "pickle", "raw"]) for role in ("inter", "output")}
    ),
    reducer=st.sampled_from([None, Reducer, Collect]),
)
@example([("\ufeffa", 1)], {"output": "raw"}, None)
def test_simulate_agrees_with_the_engine(tmp_path_factory, records, formats, reducer):
    arguments = {"mapper": FromConf, "conf": records, "reducer": reducer, "serialization": formats}
    path = tmp_path_factory.getbasetemp() / "one line"
    path.write_text("1")
    with HadoopManager() as manager:
        job = manager.create_job(input_paths=path, **arguments)
        try:
            expected = simulate([1], **arguments).output
        except RecordError as error:
            with pytest.raises(TaskError, match=re.escape(str(error))):
                job.run()
        else:
            job.run()
            assert repr(list(job.cat_output())) == repr(expected)
