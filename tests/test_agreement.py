"""The engines write the same bytes."""

import random

import pytest

from hdpmanager import Command, HadoopManager
from tests.jobs import RAW, WORD_COUNT, Subtotal, Total, Words, add_up, split_words
from tests.support import write_files


def sample_text():
    generator = random.Random(1)
    letters = 'ab\x01"\\éž日本語😀\uffee'
    words = ["".join(generator.choices(letters, k=generator.randint(1, 5))) for _ in range(500)]
    words.append("é" * 200)
    return "".join(" ".join(generator.choices(words, k=8)) + "\n" for _ in range(500))


def assert_same_parts(local, hadoop, text, **arguments):
    for site in local, hadoop:
        site.job(text, output_path="out", **arguments).run()
    parts = local.parts("out")
    assert len(parts) == arguments["num_reducers"]
    assert all(parts.values())
    assert hadoop.parts("out") == parts


@pytest.mark.parametrize("reducers", [1, 3, 7])
@pytest.mark.parametrize("inter", ["json", "pickle", "raw"])
def test_classes(local, hadoop, inter, reducers):
    tasks = {"mapper": Words, "combiner": Subtotal, "reducer": Total, "num_reducers": reducers}
    assert_same_parts(local, hadoop, sample_text(), serialization={**RAW, "inter": inter}, **tasks)


def test_functions(local, hadoop):
    tasks = {"mapper": split_words, "reducer": add_up, "num_reducers": 3}
    assert_same_parts(local, hadoop, sample_text(), **tasks)


@pytest.mark.parametrize("sort_values", [False, True])
def test_commands(local, hadoop, sort_values):
    text = sample_text().replace(" ", "\t" if sort_values else "\n") + "\n\tno key\n" * sort_values
    tasks = {"reducer": Command(["cat"]), "num_reducers": 7, "sort_values": sort_values}
    assert_same_parts(local, hadoop, text, **tasks)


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
