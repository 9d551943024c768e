"""Streaming's own options give the parts that the real jar writes."""

import bz2
import gzip
import py_compile
import shlex
import shutil
import zlib
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from hdpmanager.compat.streaming.key_fields import KeyFields
from hdpmanager.options.streaming import COMPRESS, StreamingOptions, parse_arguments
from tests.support import cli, run, write_files

LIB = "org.apache.hadoop.mapred.lib"
BY_FIELDS = f"-partitioner {LIB}.KeyFieldBasedPartitioner"
COMPARATOR = f"-D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator"
ADDRESSES = "11.12.1.2 a\n11.14.2.3\n11.9.4.1\n3.100.1.1\n11.14.2.2\n"
SUMS = """\
LongValueSum:a\t2\nLongValueSum:a\t-7\nlongvaluemax:b:c\t9\nlongvaluemax:b:c\t10\nLongValueMin:d\t3
DoubleValueSum:e\t1e7\nDoubleValueSum:e\t0.5\nDoubleValueSum:f\t.0001\nDoubleValueSum:g\t2
StringValueMax:h\t\uff21\nStringValueMax:h\t😀\nStringValueMin:i\tx\nUniqValueCount:j\tx
UniqValueCount:j\tx\nValueHistogram:k\tx\t3\nValueHistogram:k\ty\nValueHistogram:k\tz\nValueHistogram:k\tx
"""

#: The input, the arguments, and the parts.
CASES = {
    "secondary sort": (
        ADDRESSES,
        "-D stream.map.output.field.separator=. -D stream.num.map.output.key.fields=3 "
        "-D map.output.key.field.separator=. -D num.key.fields.for.partition=1 "
        f"-D mapred.output.key.comparator.class={LIB}.KeyFieldBasedComparator "
        "-D 'mapred.text.key.comparator.options=-k2,2nr -k3' "
        "-D mapred.textoutputformat.separator=; -mapper 'sed s/14.2.3/14.20.3/' "
        f"-reducer {LIB}.IdentityReducer {BY_FIELDS} -numReduceTasks 2",
        ["11.14.2;2\n11.14.20;3\n11.12.1;2 a\n11.9.4;1\n", "3.100.1;1\n"],
    ),
    "the reducer's separators": (
        "a\tb,c,d\n",
        "-D stream.reduce.input.field.separator=, -D stream.reduce.output.field.separator=, "
        "-D stream.num.reduce.output.key.fields=2 -D mapreduce.output.textoutputformat.separator=| "
        "-mapper cat -combiner cat -reducer cat -verbose -inputformat TextInputFormat "
        "-outputformat org.apache.hadoop.mapred.TextOutputFormat "
        f"-partitioner {LIB}.HashPartitioner",
        ["a,b|c,d\n"],
    ),
    "a combiner before the identity": (
        "a\t1\nb\t2\n",
        "-D mapred.textoutputformat.separator=, -mapper cat -combiner 'sed s/\\t/\\t0/' "
        f"-reducer {LIB}.IdentityReducer",
        ["a,01\nb,02\n"],
    ),
    "aggregate": (
        SUMS,
        "-mapper cat -reducer aggregate",
        [
            "e\t1.00000005E7\nf\t1.0E-4\ng\t2.0\nd\t3\na\t-5\nh\t\uff21\ni\tx\nj\t1\n"
            "k\t3\t1\t1\t4\t2.0\t1.4142135623730951\nb:c\t10\n"
        ],
    ),
    "identities": (
        "first line\nb\nc\n" + "d" * 90 + "\ne\n",
        f"-mapper {LIB}.IdentityMapper -reducer {LIB}.IdentityReducer",
        ["0\tfirst line\n11\tb\n13\tc\n15\t" + "d" * 90 + "\n106\te\n"],
    ),
    "lines for each mapper": (
        "a\r\nb\nccc\ndddd\ne",
        f"-D mapred.line.input.format.linespermap=2 -inputformat {LIB}.NLineInputFormat "
        "-mapper 'paste -s' -reducer cat",
        ["0\ta\t3\tb\n14\te\n5\tccc\t9\tdddd\n"],
    ),
    "keys and values": (
        "b=1=2\na\n",
        "-D key.value.separator.in.input.line== -inputformat KeyValueTextInputFormat "
        "-mapper cat -reducer NONE",
        ["b\t1=2\na\t\n"],
    ),
    "paragraphs": (
        "a\t1\nb\t2\n\nc\t3",
        "-D 'textinputformat.record.delimiter=\n\n' -mapper 'sed s/$/./' -reducer cat",
        ["a\t1.\nb\t2.\nc\t3.\n"],
    ),
    "a status that is allowed, and lazy output": (
        "a\t1\n",
        "-D stream.non.zero.exit.is.failure=false -mapper \"sh -c 'cat; exit 3'\" -reducer cat "
        "-numReduceTasks 3 -lazyOutput",
        ["a\t1\n"],
    ),
}


def parts(folder):
    return [path.read_text("utf-8") for path in sorted(Path(folder).glob("part-*"))]


def by_the_jar(home, words, output):
    jar = next(home.glob("share/hadoop/tools/lib/*.jar"))
    run(home / "bin/hadoop", "jar", jar, *words, "-input", "in", "-output", output)
    return parts(output)


def by_us(words, output):
    cli("stream", *words, "-input", "in", "-output", output)
    return parts(output)


@pytest.mark.parametrize("name", CASES)
def test_on_the_local_engine(local, name):
    text, arguments, expected = CASES[name]
    local.write("in", text)
    assert by_us(shlex.split(arguments), "out") == expected


@pytest.mark.parametrize("name", CASES)
@pytest.mark.thorough_except("secondary", "aggregate")
def test_by_the_real_jar(local, standalone, name):
    text, arguments, expected = CASES[name]
    local.write("in", text)
    assert by_the_jar(standalone, shlex.split(arguments), "jar") == expected


@pytest.mark.parametrize("name", [*list(CASES)[:2], "identities", *list(CASES)[-2:]])
@pytest.mark.thorough_except("secondary", "paragraphs")
def test_on_our_hadoop_engine(hadoop, name):
    text, arguments, expected = CASES[name]
    hadoop.write("in", text)
    cli("stream", *shlex.split(arguments), "-input", "in", "-output", "out", *hadoop.flags)
    assert [data.decode() for data in hadoop.parts("out").values()] == expected


@st.composite
def key_options(draw):
    separator = draw(st.sampled_from(["\t", ".", ":", "::", "é"]))
    # Hadoop's numeric order is consistent only for plain numbers in single fields.
    numbers = st.sampled_from(
        ["0", "7", "10", "9", "-3", "-12", "100", *["2.5", "-0.5"] * (separator != ".")]
    )
    words = st.sampled_from(["a", "ab", "B", "ü", "", "a b"])
    row = st.tuples(words, numbers, words, numbers, words).flatmap(
        lambda fields: st.integers(1, 5).map(lambda count: separator.join(fields[:count]))
    )
    specs = ["-k1,1", "-k3", "-k1,3r", "-k1.2,3.1", "-k 3,3", "-k2,2", "-k5"]
    numeric = ["-k2,2n", "-k2nr,2", "-k4,4nr"] * (len(separator.encode()) == 1)
    order = draw(st.lists(st.sampled_from([*numeric, *specs, "-r"]), max_size=3))
    properties = {
        "stream.map.output.field.separator": separator,
        "stream.num.map.output.key.fields": str(draw(st.sampled_from([4, 5, 3, 2, 1]))),
        "mapreduce.map.output.key.field.separator": separator,
        "mapreduce.job.output.key.comparator.class": f"{LIB}.KeyFieldBasedComparator",
        "mapreduce.partition.keycomparator.options": " ".join(order),
        "mapreduce.partition.keypartitioner.options": " ".join(
            draw(st.lists(st.sampled_from(specs), max_size=2))
        ),
        "stream.reduce.input.field.separator": "|\t",
    }
    arguments = [
        *BY_FIELDS.split() * draw(st.sampled_from([1, 1, 0])),
        "-numReduceTasks",
        str(draw(st.integers(2, 3))),
    ]
    return draw(st.lists(row, min_size=40, max_size=40)), properties, arguments


@pytest.mark.thorough
@pytest.mark.timeout(0)
@settings(max_examples=settings().max_examples // 8, phases=[Phase.generate])  # shrinking is slow
@given(key_options())
def test_any_key_fields_give_the_jars_parts(standalone, tmp_path_factory, options):
    lines, properties, arguments = options
    fields = KeyFields.of(StreamingOptions(parse_arguments(arguments), properties))
    words = [f"-D{name}={value}" for name, value in properties.items() if value]
    words += [*arguments, "-mapper", "cat", "-reducer", "cat"]

    def with_ties_in_any_order(part):
        keys = [line.partition("|")[0].encode() for line in part.splitlines()]
        return [fields.rank(key) if fields.order_ranges else key for key in keys], sorted(
            part.splitlines()
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("fields"))
        Path("in").write_text("\n".join(lines) + "\n", "utf-8")
        ours, theirs = by_us(words, "out"), by_the_jar(standalone, words, "jar")
    assert list(map(with_ties_in_any_order, ours)) == list(map(with_ties_in_any_order, theirs))


@pytest.mark.parametrize(
    ("codec", "suffix", "module"),
    [("", "deflate", zlib), ("Gzip", "gz", gzip), ("BZip2", "bz2", bz2)],
)
def test_compression_by_properties(local, codec, suffix, module):
    local.write("in", "a\tb\n")
    words = ["-D", "mapred.output.compress=true", "-input", "in", "-output", "out"]
    name = f"{COMPRESS}.codec=org.apache.hadoop.io.compress.{codec}Codec"
    cli("stream", *words, *["-D", name] * bool(codec))
    assert module.decompress(Path(f"out/part-00000.{suffix}").read_bytes()) == b"a\tb\n"


@pytest.mark.parametrize("mapper", ["sub/m.sh", "sh sub/m.sh"])
def test_a_shipped_file_by_the_path_that_it_was_given(local, mapper):
    write_files(".", {"in": "a\tb\n", "sub/m.sh": "#!/bin/sh\ntr a z\n"})
    assert by_us(["-file", "sub/m.sh", "-mapper", mapper], "out") == ["z\tb\n"]


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        ("-mapper 'grep x | cut -f1'", 1, "sh -c"),
        ("-mapper 'grep x'", 1, "stream.non.zero.exit.is.failure=false"),
        ("-reducer aggregate", 1, "LongValueSum:word"),
        (f"-mapper {LIB}.FieldSelectionMapReduce", 2, "FieldSelectionMapReduce is Java"),
        (f"-D textinputformat.record.delimiter=x -inputformat {LIB}.NLineInputFormat", 2, "counts"),
        ("-partitioner my.Partitioner", 2, "my.Partitioner"),
        (f"{COMPARATOR} -D mapred.text.key.comparator.options=-k1x", 2, "-k1x"),
        (f"-mapper {LIB}.IdentityMapper -numReduceTasks 2", 2, "-mapper cat"),
    ],
)
def test_errors_say_what_to_do(local, arguments, status, advice):
    local.write("in", "a\n")
    words = ["stream", "-input", "in", "-output", "out", *shlex.split(arguments)]
    assert advice in cli(*words, status=status).stderr


def test_pydoops_input_format_and_a_compiled_module(local):
    code = "def mapper(offset, text, writer): writer.emit(offset, text)"
    write_files(".", {"in": "a\nb\nc\n", "source/job.py": code})
    py_compile.compile("source/job.py", "job.pyc")
    shutil.rmtree("source")
    flags = ["--input-format", "org.apache.hadoop.mapreduce.lib.input.NLineInputFormat"]
    flags += ["-D", "mapreduce.input.lineinputformat.linespermap=2", "--num-reducers", "0"]
    cli("script", *flags, "job.pyc", "in", "out")
    assert parts("out") == ["0\ta\n2\tb\n", "4\tc\n"]
