"""Tasks in this process: simulate and parse_input."""

import io

import pytest

from hdpmanager import InvalidJobError, Mapper
from hdpmanager.testing import simulate
from tests.jobs import RAW, Collect, Divide, FromConf, Subtotal, Total, Words, add_up, split_words


def test_simulate_agrees_with_an_engine(local):
    lines = ["b a b", "é b"]
    tasks = {"mapper": Words, "combiner": Subtotal, "reducer": Total, "serialization": RAW}
    simulation = simulate(lines, **tasks)
    job = local.job("\n".join(lines), **tasks)
    assert simulation.counters == job.run().counters
    assert simulation.output == list(job.cat_output()) == [("a", 1), ("b", 3), ("é", 1)]


def test_simulate_functions_conf_and_sort_values():
    assert simulate(["a a"], mapper=split_words, reducer=add_up).output == [("a", "2")]
    conf = [((1,), 10), ((1,), 2)]
    simulation = simulate([0], mapper=FromConf, reducer=Collect, conf=conf, sort_values=True)
    assert simulation.output == [([1], [2, 10])]
    assert simulate([], mapper="tests.jobs.Words", reducer=Total).output == []


def test_simulate_applies_line_grep():
    class Picky(Mapper):
        def line_grep(self):
            return "yes"

    assert simulate(["yes", "no", {"a": "yes"}], mapper=Picky).output == ["yes", {"a": "yes"}]


def test_simulate_lets_the_users_exception_through():
    with pytest.raises(ZeroDivisionError):
        simulate([0], mapper=Divide)
    with pytest.raises(InvalidJobError, match="needs reducers"):
        simulate([], combiner=Subtotal)


def test_parse_input(capsys):
    mapped, combined, reduced = io.StringIO(), io.BytesIO(), io.StringIO()
    Words(['"a b"\n', "", '"a"'], mapped).parse_input()
    assert mapped.getvalue() == '"a"\t1\n"b"\t1\n"a"\t1\n'
    Subtotal(sorted(mapped.getvalue().splitlines()), combined).parse_input()
    assert capsys.readouterr().err == "reporter:counter:Subtotal,calls,2\n"
    Total(io.BytesIO(combined.getvalue()), reduced).parse_input()
    assert reduced.getvalue() == '"a"\t2\n"b"\t1\n'
    FromConf(["1"], conf=[7]).parse_input()
    assert capsys.readouterr().out == "7\n"


def test_a_reducer_alone_notices_unsorted_lines():
    with pytest.raises(ValueError, match=r"line 3.*sort"):
        Total(['"a"\t1', '"b"\t1', '"a"\t1'], io.StringIO()).parse_input()


@pytest.mark.parametrize("line", ['"a"\t1,2', '"a"', '"a"\t1\t2'])
def test_a_reducer_alone_checks_its_lines(line):
    with pytest.raises(ValueError, match="input line 2"):
        Total(['"a"\t1', line], io.StringIO()).parse_input()
