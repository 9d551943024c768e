"""A wrong argument raises InvalidJobError, with advice, before anything runs."""

from pathlib import Path

import pytest

from hdpmanager import Command, HadoopJob, HadoopManager, Input, InvalidJobError, Mapper
from tests.jobs import Subtotal, Total, Words, add_up, split_words


class Misnamed(Mapper):
    def mapper(self, line):
        yield line


def two_arguments(key, value):
    pass


def generator(key, value, writer):
    yield key, value


class LikeMrjob(Mapper):
    def map(self, key, line):
        yield key, line


class YieldsInSetup(Mapper):
    def setup(self):
        yield "header"


class CallableGenerator:
    def __call__(self, key, value, writer):
        yield key, value


MISTAKES = [
    ({"input_paths": None}, "no input"),
    ({"input_paths": []}, "no input"),
    ({"input_paths": [""]}, "not empty"),
    ({"input_paths": [3]}, "list of paths"),
    ({"input_paths": "a[b"}, "not a valid glob"),
    ({"input_paths": "a{b"}, "not a valid glob"),
    ({"input_paths": "viewfs://cluster/a"}, "hadoop_home"),
    ({"input_path": "in"}, "Did you mean 'input_paths'"),
    ({"input_jobs": ["in"]}, "list of jobs"),
    ({"output_path": "in"}, "is or holds the input"),
    ({"input_paths": "out/*.txt", "output_path": "out/"}, "is or holds the input"),
    ({"output_path": "."}, "is or holds the input"),
    ({"serialization": {"input": "yaml"}}, "unknown serializer 'yaml'"),
    ({"serialization": {"inptu": "raw"}}, "Did you mean 'input'"),
    ({"serialization": "raw"}, "must be a dict"),
    ({"conf": lambda: 0}, "conf cannot be pickled"),
    ({"mapper": "nowhere.Words"}, "no module nowhere"),
    ({"mapper": "tests.jobs.Nothing"}, "Nothing"),
    ({"mapper": "tests.nowhere.Words"}, "tests.nowhere.Words"),
    ({"mapper": "wc -l"}, "Command"),
    ({"mapper": Words()}, "not mapper=Words()"),
    ({"mapper": Total}, "subclass of hdpmanager.Mapper"),
    ({"mapper": 3}, "must be a class"),
    ({"mapper": Misnamed}, "must be named map"),
    ({"mapper": LikeMrjob}, "must take (self, line)"),
    ({"mapper": YieldsInSetup}, "cannot yield"),
    ({"mapper": "setup.py"}, "not an import path"),
    ({"mapper": two_arguments}, "A mapper takes one record"),
    ({"reducer": two_arguments}, "neither yields nor returns"),
    ({"reducer": len, "combiner": sum}, "len cannot go with a combiner"),
    ({"reducer": sum, "combiner": len}, "len cannot be a combiner"),
    ({"output_path": Path("s3://bucket/out")}, "Give a URL as a str"),
    ({"mapper": "sum"}, "not a mapper"),
    ({"mapper": generator}, "writer.emit"),
    ({"mapper": CallableGenerator()}, "in place of yield"),
    ({"mapper": Words, "reducer": add_up}, "mixes classes and functions"),
    ({"mapper": {"other": Words}}, "not an input"),
    ({"mapper": {"in": Words}, "input_paths": ["in", "b"]}, "no mapper for the input"),
    ({"mapper": split_words, "conf": {}}, "conf does not apply to tasks that are functions of"),
    ({"mapper": Command(["cat"]), "serialization": {"input": "raw"}}, "does not apply"),
    ({"mapper": Words, "output_separator": ","}, "does not apply"),
    ({"reducer": Total, "num_reducers": 0}, "needs reducers"),
    ({"combiner": Subtotal}, "needs reducers"),
    ({"num_reducers": -1}, "whole number"),
    ({"num_reducers": 2, "properties": {"mapreduce.job.reduces": 3}}, "num_reducers is 2"),
    ({"job_env": {"requires": ["not-installed-anywhere"]}}, "not installed"),
    ({"job_env": {"requires": ["packaging<1"]}}, "is installed"),
    ({"job_env": {"require": []}}, "Did you mean 'requires'"),
    ({"job_env": {"packages": ["nowhere"]}}, "which is not in"),
    ({"root_package": "nowhere"}, "not a package"),
    ({"files": ["nowhere"]}, "not a local file"),
    ({"env": {"A=B": "c"}}, "without ="),
    ({"serialization": {"inter": "csv"}}, "inter serializer must be"),
    ({"serialization": {"output": "file"}}, "not written"),
    ({"serialization": {"output": "parquet"}, "compression": "bzip2"}, "cannot be compressed"),
    ({"input_paths": Input("in", "csv"), "mapper": split_words}, "do not apply"),
    ({"encoding": "nonsense"}, "unknown encoding"),
    ({"encoding_errors": "nonsense"}, "nonsense"),
    ({"compression": "zip"}, "'gzip' or 'bzip2' or 'zstd'"),
    ({"overwrite": "no"}, "True, False or"),
    ({"streaming_args": ["-io", "rawbytes"]}, "streaming_args"),
    ({"properties": {"stream.num.map.output.key.fields": 2}}, "stream.num.map.output.key.fields"),
    *(
        ({"properties": {name: value}}, f"cannot honour {name}")
        for name, value in [
            ("mapred.text.key.comparator.options", "-nr"),
            ("mapred.output.key.comparator.class", "Comparator"),
            ("mapreduce.job.output.key.comparator.class", "Comparator"),
            ("mapred.textoutputformat.separator", ","),
        ]
    ),
    ({"max_errors": 0.5}, "math.inf"),
    ({"max_line_mb": 0}, "above 0"),
    ({"resume": True}, "needs an output_path"),
]


@pytest.fixture(scope="module")
def manager():
    with HadoopManager() as shared:
        yield shared


@pytest.mark.parametrize(("arguments", "message"), MISTAKES, ids=[text for _, text in MISTAKES])
def test_a_mistake_in_create_job(manager, arguments, message):
    with pytest.raises(InvalidJobError) as caught:
        manager.create_job(**{"input_paths": "in", **arguments})
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "arguments", [{"engine": "flink"}, {"workers": 0}, {"memory_mb": "1g"}, {"hadoop_home": "/no"}]
)
def test_a_mistake_in_the_manager(arguments):
    with pytest.raises(InvalidJobError, match=next(iter(arguments))):
        HadoopManager(**arguments)


@pytest.mark.parametrize("arguments", ["wc -l", [], [1], None])
def test_a_mistake_in_a_command(arguments):
    with pytest.raises(InvalidJobError, match="list of strings"):
        Command(arguments)


def test_mistakes_in_a_chain(local):
    first = local.job(input_paths="in", output_path="out")
    with pytest.raises(InvalidJobError, match="another manager"):
        local.new_manager().create_job(input_jobs=[first])
    with pytest.raises(InvalidJobError, match="two jobs of the chain"):
        local.job(input_jobs=[first, local.job(input_paths="in", output_path="out")])


def test_the_order_of_arguments_and_reducers_by_property(local):
    manager = local.new_manager(properties={"mapreduce.job.reduces": 3})
    paths = [local.write("in", "a")]
    HadoopJob(manager, paths, None, "out", Words, Total, Subtotal, None, {"input": "raw"}).run()
    assert len(local.parts("out")) == 3
