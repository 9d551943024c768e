"""The engines write the same bytes."""

import os
import random

import pytest

from hdpmanager import Command, HadoopManager
from tests.jobs import RAW, WORD_COUNT, Subtotal, Total, Words, add_up, split_words
from tests.support import ROOT, write_files


def sample_text():
    generator = random.Random(1)
    letters = 'ab\x01"\\éž日本語😀\uffee'
    words = ["".join(generator.choices(letters, k=generator.randint(1, 5))) for _ in range(120)]
    words.append("é" * 200)
    return "".join(" ".join(generator.choices(words, k=8)) + "\n" for _ in range(60))


CLASSES = {"mapper": Words, "combiner": Subtotal, "reducer": Total}
CAT = {"reducer": Command(["cat"]), "num_reducers": 7}
#: The input and the arguments of each job.
JOBS = {
    **{
        f"{inter}-{reducers}": (
            sample_text(),
            {**CLASSES, "num_reducers": reducers, "serialization": {**RAW, "inter": inter}},
        )
        for inter, reducers in [("json", 1), ("json", 7), ("pickle", 3), ("raw", 7)]
    },
    "functions": (sample_text(), {"mapper": split_words, "reducer": add_up, "num_reducers": 3}),
    "commands": (sample_text().replace(" ", "\n"), CAT),
    "whole-lines": (
        sample_text().replace(" ", "\t") + "\n\tno key\n",
        {**CAT, "sort_values": True},
    ),
}


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.thorough_except("json-7", "pickle", "functions", "whole-lines")
def test_the_parts_are_those_that_hadoop_wrote(site, name):
    text, arguments = JOBS[name]
    site.job(text, output_path="out", **arguments).run()
    expected = ROOT / "tests/written_by_hadoop" / name
    if os.environ.get("HDP_KEEP_PARTS") and "hadoop_home" in site.options:
        site.fs.get("out", expected, overwrite=True)
        (expected / "_SUCCESS").unlink()
    assert site.parts("out") == {path.name: path.read_bytes() for path in expected.iterdir()}


@pytest.mark.thorough
def test_standalone_hadoop_needs_only_its_home(standalone, local):
    write_files(".", {"in 日本/a": "b a b"})
    with HadoopManager(standalone, tmp_dir="tmp") as manager:
        counts = manager.create_job(input_paths="in 日本", **WORD_COUNT)
        job = manager.create_job(input_jobs=[counts], output_path="out", overwrite=True)
        for _ in range(2):
            job.run()
        assert list(job.cat_output()) == [("a", 1), ("b", 2)]
    assert local.names() == ["in 日本", "out", "tmp"]
    assert local.names("tmp") == []
