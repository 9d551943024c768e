"""Tasks that are functions, and tasks that are programs."""

import datetime
import functools
import sys
from collections import namedtuple

import pytest

from hdpmanager import Command, TaskError
from tests.jobs import add_up, split_words
from tests.support import write_files


def test_types_survive_between_functions(local):
    point = namedtuple("point", "x y")
    day = datetime.date(2026, 1, 2)

    def mapper(offset, text, writer):
        for value in (1, "a"), [1], {2: (3,)}, b"\n", day, None, 1.5, "text":
            writer.emit((1, "k"), value)
        writer.emit(point(1, "k"), ((), 1))
        writer.emit((day, {1}), True)

    def reducer(key, values, writer):
        writer.emit(repr(key), " ".join(sorted(map(repr, values))))

    assert local.output("x", mapper=mapper, reducer=reducer) == [
        ("(1, 'k')", f"'text' ((), 1) (1, 'a') 1.5 None [1] b'\\n' {day!r} {{2: (3,)}}"),
        (f"({day!r}, {{1}})", "True"),
    ]


def test_the_writer_and_conf(site):
    def mapper(offset, text, writer, conf):
        writer.status("busy")
        writer.progress()
        writer.count("lines")
        parsed = conf.get_int("n"), conf.get_float("n"), conf.get_bool("b"), conf.get_json("j")
        writer.emit(conf["any-text"], (*parsed, conf.get_int("unset", 5), conf["empty"]))
        return "ignored"

    text = "a 'b' \"c\" $(d) ${any-text} ${user.name} \x01 é"
    properties = {"any-text": text, "n": 3, "b": True, "j": "[1]", "empty": ""}
    job = site.job("x", mapper=mapper, properties=properties, output_separator=" => ")
    assert job.run().counters == {__name__: {"lines": 1}}
    assert list(job.cat_output()) == [f"{text} => (3, 3.0, True, [1], 5, '')"]


def test_a_default_argument_is_not_taken_for_conf(local):
    def mapper(offset, text, writer, suffix="!"):
        writer.emit(text, suffix)

    assert local.output("a", mapper=mapper) == [("a", "!")]
    assert local.output("a", mapper=functools.partial(mapper, suffix="?")) == [("a", "?")]


def test_a_missing_function_is_the_identity(local):
    assert local.output("b a", mapper=split_words, num_reducers=1) == [("a", "1"), ("b", "1")]

    def show(offset, lines, writer):
        writer.emit(offset, list(lines))

    assert local.output("a\nb\n", reducer=show) == [("0", "['a']"), ("2", "['b']")]


def test_an_error_in_a_combiner_cannot_be_swallowed_by_the_mapper(local):
    def careless(offset, text, writer):
        for _ in range(20_000):
            try:  # noqa: SIM105
                writer.emit("key", 1)
            except ValueError:
                pass

    def fails_once(key, values, writer, conf):
        if not conf.get("failed"):
            conf["failed"] = "yes"
            raise ValueError("once")

    job = local.new_manager(memory_mb=1).create_job(
        input_paths=local.write("in", "x"), mapper=careless, combiner=fails_once, reducer=add_up
    )
    with pytest.raises(TaskError, match="once"):
        job.run()


def python_command(code, *arguments):
    return Command([sys.executable, "-c", f"import os, sys\n{code}", *arguments])


def test_streamings_rules(site):
    mapper = python_command(
        "print('reporter:counter:group,name,2', file=sys.stderr)\n"
        "print('reporter:status:busy', file=sys.stderr)\n"
        "print('file', os.environ['mapreduce_map_input_file'].rpartition('/')[2], sep='\\t')\n"
        "print('argument', sys.argv[1], sep='\\t', end='\\r\\n')\n"
        "sys.stdout.buffer.write(b'')\n"
        "print(sys.stdin.read(), end='')",
        "a 'b' \"c\" $(d) ${e} \\",
    )
    job = site.job("no tab\nk\tv\tw\n", mapper=mapper, reducer=Command(["cat"]), output_path="out")
    result = job.run()
    assert result.counters == {"group": {"name": 2}}
    assert result.stats == {"input_records": 2, "output_records": 4}
    expected = "argument\ta 'b' \"c\" $(d) ${e} \\\nfile\tin.txt\nk\tv\tw\nno tab\t\n"
    assert site.parts("out") == {"part-00000": expected.encode()}


def test_a_shipped_program_with_a_combiner_and_whole_lines_in_order(site, tmp_path):
    write_files(tmp_path, {"my prog": "#!/bin/sh\nexec tr ' ' '\\t'\n"})
    output = site.output(
        "k 2\nk 10\nk 2\nj\n", mapper=Command(["my prog"]), files=[tmp_path / "my prog"],
        combiner=Command(["uniq"]), reducer=Command(["cat"]), sort_values=True,
    )  # fmt: skip
    assert output == ["j", ("k", "10"), ("k", "2")]


@pytest.mark.thorough
def test_a_program_may_stop_reading(site):
    assert site.output("line\n" * 100_000, mapper=Command(["head", "-n", "1"]))[0] == "line"


def test_a_failing_program(site):
    job = site.job("k\n", reducer=python_command("print('half')\nraise KeyError('lost')"))
    with pytest.raises(TaskError, match="status 1: KeyError: 'lost'") as caught:
        job.run()
    assert caught.value.phase == "reduce"
    assert "Traceback" in caught.value.traceback


def test_a_program_that_cannot_start(local):
    with pytest.raises(TaskError, match=r"cannot run nothing.*files="):
        local.output("1", mapper=Command(["nothing"]))
    local.write("crlf.sh", "#!/bin/sh\r\ncat\r\n")
    with pytest.raises(TaskError, match="no CR"):
        local.output("1", mapper=Command(["crlf.sh"]), files="crlf.sh")
