"""Functions of one record, or of a key and its values, and ``sum``."""

from functools import partial

import pytest

from hdpmanager import Command, InvalidJobError
from hdpmanager.testing import simulate
from tests.jobs import RAW, Total, Words, add_up, split_words
from tests.support import cli, write_files


def words(line, separator=None, times=1):
    for word in line.split(separator):
        yield word, times


def total(word, counts):
    return word, sum(counts)


@pytest.mark.parametrize("reducer", [total, Total, sum, "sum", lambda k, v: (k, len(list(v)))])
@pytest.mark.parametrize(
    "mapper",
    [
        words,
        Words,
        partial(words, separator=" "),
        lambda line: [(word, 1) for word in line.split()],
        lambda line: ((word, 1) for word in line.split()),
    ],
)
def test_each_form_counts_words(mapper, reducer):
    assert simulate(["a b a"], mapper=mapper, reducer=reducer).output == [("a", 2), ("b", 1)]


@pytest.mark.thorough
def test_in_a_job(site):
    options = {"combiner": sum, "reducer": max, "serialization": RAW, "split": False}
    assert site.output("a b\na", mapper=lambda line: words(line), **options) == [("a", 2), ("b", 1)]


def test_with_no_reducer_a_list_is_a_record():
    assert simulate(["a b", ""], mapper=lambda line: line.split() or None).output == [["a", "b"]]


def test_a_method_of_a_built_in_type_takes_the_record():
    assert simulate(["a b"], mapper=str.split).output == [["a", "b"]]


def test_functions_with_a_writer_stay_what_they_were():
    def mapper(key, value=None, writer=None):
        writer.emit(value, 1)

    assert simulate(["a"], mapper=mapper, reducer=sum).output == [("a", "1")]
    with pytest.raises(InvalidJobError, match="no writer counts as a class"):
        simulate(["a"], mapper=words, reducer=add_up)
    with pytest.raises(InvalidJobError, match="mixes"):
        simulate(["a"], mapper=Command(["cat"]), reducer=sum)
    assert simulate(["a a"], mapper=split_words, combiner=sum, reducer=sum).output == [("a", "2")]


def test_sum_on_the_command_line(local):
    code = "def words(line): return [(word, 1) for word in line.split()]\n"
    code += "def mapper(offset, text, writer): writer.emit(text, 2)"
    write_files(".", {"job.py": code, "in": "a a\n"})
    flags = "--mapper", "job.py:words", "--reducer", "sum", "--serialization", "input=raw"
    assert cli("run", *flags, "in").stdout == '"a"\t2\n'
    assert cli("task", "reduce", "sum", input='"a"\t1\n"a"\t2\n').stdout == '"a"\t3\n'
    cli("script", "-r", "sum", "job.py", "in", "out")
    assert list(local.fs.cat("out")) == ["a a\t2"]


def keep(number, low=None, high=None):
    return number


def emit_total(key, values, out=None):
    out.emit(key, len(list(values)))


def test_default_arguments_leave_a_function_plain(local):
    assert local.output("1\n2", mapper=keep) == [1, 2]
    assert simulate([1], lambda n=0, low=None, high=None: n).output == [1]
    top = {"reducer": lambda key, values, n=2: (key, sorted(values)[-n:])}
    assert local.output("1\n2\n3", mapper=lambda n, a=0, b=0: ("k", n), **top) == [("k", [2, 3])]
    assert simulate([("k", 1), ("k", 2), ("k", 3)], **top).output == [("k", [2, 3])]


def test_a_reducer_that_fits_both_styles_follows_the_mapper():
    def either(key, values, out=None):
        return out.emit(key, sum(values)) if out else (key, sum(values))

    both = {"combiner": either, "reducer": either}
    assert simulate(["a a"], lambda offset, text, out: out.emit("a", 2), **both).output == [
        ("a", "2")
    ]
    assert simulate(["a a"], lambda text: ("a", 2), **both).output == [("a", 2)]


def test_a_writer_with_a_default_is_still_a_writer():
    def mapper(offset, text=None, writer=None):
        writer.emit(text, 1)

    assert simulate(["a", "a"], mapper, reducer=emit_total).output == [("a", "2")]
    assert simulate(["a"], reducer=emit_total).output == [("0", "1")]
    assert simulate(["a"], reducer=lambda k, vs, out=None: emit_total(k, vs, out)).output == [
        ("0", "1")
    ]
