"""What tasks get and what they may give, on both engines."""

import ctypes
import datetime
import math
import os
import re
import sys
from contextlib import suppress

import pytest

from hdpmanager import (
    Combiner,
    Mapper,
    RecordError,
    Reducer,
    TaskError,
)
from hdpmanager.testing import simulate
from tests.jobs import RAW, WORD_COUNT, Collect, FromConf, Hex, Subtotal, Total, Words


def test_word_count(local):
    job = local.job("b a b\né b\n", combiner=Subtotal, output_path="out", **WORD_COUNT)
    result = job.run_async().join()
    assert list(local.fs.cat(job.get_output_path(), serializer="json")) == [
        ("a", 1),
        ("b", 3),
        ("é", 1),
    ]
    assert local.names("out") == ["_SUCCESS", "part-00000"]
    assert local.parts("out") == {"part-00000": '"a"\t1\n"b"\t3\n"é"\t1\n'.encode()}
    assert result.output_path == f"{local.base}/out"
    assert list(result.counters) == ["Subtotal"]
    assert result.stats == {"input_records": 2, "output_records": 3}
    assert result.job_id.startswith("job_")
    assert result.elapsed > 0


def test_falsy_records_are_records(local):
    job = local.job('0\n""\n{}\nnull\n\n  \nfalse\n[]\n1\t2\t\n')
    assert job.run().stats == {"input_records": 7, "output_records": 7}
    assert list(job.cat_output()) == [0, "", {}, None, False, [], (1, 2)]


def test_raw_lines_are_kept_as_they_are(site):
    data = "trailing  \n\n\ta\t\t\n  leading\nno\u2028end\x0b\x85\n"
    site.job(data, serialization={"input": "raw", "output": "raw"}, output_path="out").run()
    assert b"".join(site.parts("out").values()) == data.encode()


def test_empty_raw_keys_and_values_cross_the_shuffle(site):
    records = [("", ""), ("", " "), ("a ", ""), ("a\x01", "x"), ("a", "y")]
    output = site.output(
        "1", mapper=FromConf, conf=records, reducer=Collect, sort_values=True,
        serialization={"inter": "raw"},
    )  # fmt: skip
    assert output == [("", ["", " "]), ("a", ["y"]), ("a\x01", ["x"]), ("a ", [""])]


def test_returned_and_yielded_records(local):
    class Returns(Mapper):
        def map(self, number):
            return [None, 0, (1, 2, 3), [4, 5], (6,), iter([None, "ab"])][number]

        def teardown(self):
            return "the", "end"

    expected = [0, (1, 2, 3), [4, 5], 6, None, "ab", ("the", "end")]
    assert local.output("0\n1\n2\n3\n4\n5\n", mapper=Returns) == expected


def test_values_may_be_left_unread(local):
    class First(Reducer):
        def reduce(self, key, values):
            assert iter(values) is values
            yield key, next(values) if key == "b" else None

    output = local.output("a b c\n" * 5000, mapper=Words, reducer=First, serialization=RAW)
    assert output == [("a", None), ("b", 1), ("c", None)]


@pytest.mark.parametrize("inter", ["json", "pickle"])
def test_equal_keys_form_one_group_and_others_do_not(local, inter):
    word = "shared"
    keys = [{"a": 1, "b": [word, word]}, {"b": ["".join("shared"), word], "a": 1}]
    keys += [1, 1.0, True, 0.0, -0.0, (1,), (1.0,), (True,), "1", None]
    output = local.output(
        "1\n2\n", mapper=FromConf, conf=[(key, 1) for key in keys], combiner=Subtotal,
        reducer=Total, serialization={"inter": inter},
    )  # fmt: skip
    singles = ["1", "1.0", "True", "[1]", "[1.0]", "[True]", "'1'", "None"]
    expected = {repr(keys[0]): 4, "0.0": 4, **dict.fromkeys(singles, 2)}
    assert {repr(key): count for key, count in output} == expected


@pytest.mark.parametrize("max_errors", [0, 1])
def test_a_record_is_what_it_was_when_yielded(local, max_errors):
    class Reuses(Mapper):
        def map(self, line):
            key, value = [], []
            for number in range(3):
                key[:] = [number % 2]
                value.append(number)
                yield key, (value,)

    output = local.output(
        "1", mapper=Reuses, combiner=Combiner, reducer=Collect, sort_values=True,
        max_errors=max_errors,
    )  # fmt: skip
    assert output == [([0], [[[0]], [[0, 1, 2]]]), ([1], [[[0, 1]]])]


def test_an_output_record_is_what_it_was_when_yielded():
    class Reuses(Mapper):
        def map(self, parts):
            key = []
            for part in parts:
                key.append(part)
                yield key, len(key)

    parts = [*range(20), [20]]
    expected = [(parts[:length], length) for length in range(1, 22)]
    assert simulate([parts], mapper=Reuses).output == expected


def test_a_record_with_a_hash_may_still_change():
    class Path(list):
        __hash__ = object.__hash__

    class Reuses(Mapper):
        def map(self, steps):
            path = Path()
            for step in steps:
                path.append(step)
                yield step, path

    expected = [(step, list(range(step + 1))) for step in range(20)]
    assert simulate([list(range(20))], mapper=Reuses).output == expected


def test_a_combiner_sees_what_the_reducer_would(local):
    class Looks(Combiner):
        def reduce(self, key, values):
            yield key, repr((key, values))

        def teardown(self):
            yield "from", "teardown"

    conf = [((1, 2), (3, {4: 5})), ((1, 2), 6)]
    assert local.output("1", mapper=FromConf, conf=conf, combiner=Looks, num_reducers=1) == [
        ("from", "teardown"),
        ([1, 2], "([1, 2], [[3, {'4': 5}], 6])"),
    ]


def test_print_goes_to_the_log_and_never_into_the_data(site):
    class Chatty(Mapper):
        def map(self, number):
            print("from print")
            print("reporter:counter:forged,by print,1", file=sys.stderr)
            os.write(1, b"x" * 300_000 + b"\n")
            library = ctypes.CDLL(None)
            library.puts(b"from C")
            library.fflush(None)
            print("no line end", end="")
            assert sys.stdin.read() == ""
            self.count("real")
            yield number

    job = site.job("1\n2\n", mapper=Chatty)
    promise = job.run_async()
    assert promise.join().counters == {"Chatty": {"real": 2}}
    assert list(job.cat_output()) == [1, 2]
    log = "\n".join(promise.yield_stdout())
    assert log.count("from print") == log.count("from C") == log.count("no line end") == 2


def test_sort_values_uses_pythons_order(local):
    conf = [("n", 10), ("n", 2), ("n", -1.5), ("t", (1, "b")), ("t", (1, "a", 0)), ("t", (0, "z"))]
    assert local.output("1", mapper=FromConf, conf=conf, reducer=Collect, sort_values=True) == [
        ("n", [-1.5, 2, 10]),
        ("t", [[0, "z"], [1, "a", 0], [1, "b"]]),
    ]


@pytest.mark.thorough
def test_sort_values_for_a_key_larger_than_memory(site):
    class Scattered(Mapper):
        def map(self, count):
            for number in range(count):
                yield "key", number * 7919 % count

    class InOrder(Reducer):
        def reduce(self, key, values):
            yield sum(index == value for index, value in enumerate(values))

    job = site.new_manager(memory_mb=1).create_job(
        input_paths=site.write("in", "100000"), mapper=Scattered, reducer=InOrder, sort_values=True
    )
    job.run()
    assert list(job.cat_output()) == [100_000]


@pytest.mark.thorough
def test_the_life_of_a_task(site):
    class Lives(Mapper):
        def __init__(self):
            self.events = [("init", self.conf)]

        def setup(self):
            self.events.append(("setup", self.input_path))

        def map(self, number):
            self.status(f"at {number}\nreporter:counter:forged,by status,1")
            self.events.append(("map", number))

        def teardown(self):
            yield "events", self.events

    class Counts(Collect):
        def setup(self):
            self.count("setups")

    job = site.job(
        "7\n8\n", mapper=Lives, reducer=Counts, num_reducers=3, conf=0, output_path="out"
    )
    assert job.run().counters == {"Counts": {"setups": 1}}
    events = [["init", 0], ["setup", f"{site.base}/in.txt"], ["map", 7], ["map", 8]]
    assert list(job.cat_output()) == [("events", [events])]
    assert len(site.parts("out")) == 3


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [("a.", ["a.b"]), (["a.", "z"], ["a.b", "z"]), (re.compile("a.b"), ["a.b", "axb"])],
)
def test_line_grep_skips_lines_before_they_are_decoded(local, wanted, expected):
    class Picky(Mapper):
        def line_grep(self):
            return self.conf

    data = b'"a.b"\nnot json\n\xff\n"axb"\n"z"\n'
    assert local.output(data, mapper=Picky, conf=wanted) == expected


def test_what_json_keeps(local):
    numbers = [10**5000, math.inf, -math.inf, 5e-324]
    conf = [("numbers", number) for number in numbers] + [("nan", math.nan), ("text", "\udc80é")]
    output = dict(local.output("1", mapper=FromConf, conf=conf, reducer=Collect, sort_values=True))
    assert output["numbers"] == sorted(numbers)
    assert math.isnan(output["nan"][0])
    assert output["text"] == ["\udc80é"]


def test_dicts_are_sorted_only_in_a_key(local):
    local.job(
        "1", mapper=FromConf, conf=[({"b": 1, 2: 2}, {"b": 1, "a": 2})], output_path="o"
    ).run()
    assert local.parts("o") == {"part-00000": b'{"2":2,"b":1}\t{"b":1,"a":2}\n'}


def test_pickle_and_a_serializer_of_the_users(local):
    day = datetime.date(2026, 1, 2)
    conf = [((day, {1, 2}), b"\t\n"), ((day, {2, 1}), b"\r")]
    pickles = {"inter": "pickle", "output": "pickle"}
    output = local.output(
        "1", mapper=FromConf, conf=conf, reducer=Collect, sort_values=True, serialization=pickles
    )
    assert output == [((day, {1, 2}), [b"\t\n", b"\r"])]
    hexes = dict.fromkeys(["input", "inter", "output"], Hex)
    line = f"{Hex().dumps((1, 2))}\t{Hex().dumps(b'x')}"
    assert local.output(line, reducer=Collect, serialization=hexes) == [((1, 2), [b"x"])]


@pytest.mark.parametrize("inter", ["json", "pickle"])
def test_numpy_scalars_count_as_pythons_own(local, inter):
    class Numeric(Mapper):
        def map(self, line):
            import numpy as np

            for key in np.int64(0), 0, np.float64(0), 0.0, np.bool_(False), np.str_("a"), "a":
                yield key, np.int32(1)
                yield (key, 1), np.float32(1)
            yield {np.int64(1): 1}, 1

    output = local.output("1", mapper=Numeric, reducer=Total, serialization={"inter": inter})
    singles = {"0": 2, "0.0": 2, "False": 1, "'a'": 2}
    expected = {**singles, **{f"[{key}, 1]": n for key, n in singles.items()}, "{'1': 1}": 1}
    assert {repr(key): count for key, count in output} == expected


def test_counters_keep_their_names(site):
    names = ["a,b", "x=1\nreporter:counter:g,n,1", " 日本語 ", "n" * 63, "${user.name}\t\r"]

    class Counts(Mapper):
        def map(self, line):
            for name in self.conf:
                self.count(name, 2)
            self.count("zero", 0, group="Job Counters")
            self.count("down", -(2**40), group=" odd, group")

    assert site.job("1\n2\n", mapper=Counts, conf=names).run().counters == {
        "Counts": dict.fromkeys(names, 4),
        "Job Counters": {"zero": 0},
        " odd, group": {"down": -(2**41)},
    }


def test_files_archives_env_and_properties_reach_tasks(site, tmp_path):
    import shutil

    class Looks(Mapper):
        def map(self, line):
            for name in self.conf:
                with open(name, encoding="utf-8") as file:
                    yield file.read()
            yield os.environ["ANY_TEXT"], os.environ["my_property"]

    awkward = tmp_path / "it's $(a), b#c 日本.txt"
    awkward.write_text("shipped")
    archive = shutil.make_archive(tmp_path / "tools", "gztar", tmp_path, awkward.name)
    text = "a b 'c' \"d\" $(e) ${f} \n é"
    output = site.output(
        "1", mapper=Looks, conf=[awkward.name, f"tools/{awkward.name}"], files=[awkward],
        archives=[archive], env={"ANY_TEXT": text}, properties={"my.property": text}, name=text,
    )  # fmt: skip
    assert output == ["shipped", "shipped", (text, text)]


class Late(Reducer):
    def setup(self):
        self.stored = []

    def reduce(self, key, values):
        self.stored.append(values)

    def teardown(self):
        with suppress(RecordError):  # which must not hide it
            yield sum(map(sum, self.stored))


def test_values_that_are_read_late(local):
    manager = local.new_manager(memory_mb=1)
    local.write("many keys", "".join(f"{number % 300}\t1\n" for number in range(100_000)))
    job = manager.create_job(input_paths="many keys", reducer=Late)
    job.run()
    assert list(job.cat_output()) == [100_000]
    with pytest.raises(TaskError, match="after its call of reduce"):
        local.output("1\t1000\n" * 100_000, reducer=Late)
