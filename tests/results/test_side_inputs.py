"""Side inputs, and folders among `files`."""

import gzip
from pathlib import Path

import pytest

from hdpmanager import Command, Input, InvalidJobError, Mapper, TaskError
from hdpmanager.testing import simulate
from tests.support import cli, write_files


class Shows(Mapper):
    def setup(self):
        self.sides = {name: list(self.side_input(name)) for name in self.conf}

    def map(self, line):
        yield self.sides


@pytest.mark.thorough
def test_every_kind_of_source(site):
    class Splits(Mapper):
        def map(self, number):
            self.write_to("odd", number) if number % 2 else None
            yield number, "main"

    first = site.job("1\n2", mapper=Splits, serialization={"output": "pickle"})
    sides = {
        "job": first,
        "named": first.output("odd"),
        "empty": first.output("none"),
        "path": site.write("a [1].gz", gzip.compress(b"3")).replace("[", r"\["),
        "input": Input(site.write("t/b", "é;b\n1;2".encode("cp1252")), "csv", encoding="cp1252"),
    }
    output = site.output(
        input_paths=site.write("main", "0"), mapper=Shows, side_inputs=sides, conf=list(sides)
    )
    assert output == [
        {
            "job": [[1, "main"], [2, "main"]],
            "named": [1],
            "empty": [],
            "path": [3],
            "input": [{"é": "1", "b": "2"}],
        }
    ]


def test_on_yarn_with_a_folder_among_the_files(yarn):
    class Reads(Mapper):
        def map(self, line):
            yield list(self.side_input("side")), Path("tables/deep/a").read_text()

    write_files("tables", {"deep/a": "text"})
    assert yarn.output(
        "1", mapper=Reads, side_inputs={"side": yarn.write("side", "2")}, files="tables"
    ) == [([2], "text")]


def test_resume_sees_a_side_input_and_a_folder(local):
    write_files(".", {"side": "1", "tables/deep/a": "1"})
    first = local.job(input_paths="side")
    job = local.job(
        "0",
        mapper=Shows,
        side_inputs={"s": first},
        conf=["s"],
        files="tables",
        output_path="out",
        resume=True,
    )
    assert [job.run().resumed for _ in range(2)] == [False, True]
    for name in "side", "tables/deep/a":
        local.write(name, "22")
        assert not job.run().resumed
    assert list(job.cat_output()) == [{"s": [22]}]


def test_a_folder_among_the_files(local):
    write_files("tables", {"deep/a": "text\n"})
    assert local.output(
        "1",
        mapper=Command(["cat", "tables/deep/a"]),
        files="tables",
        properties={"mapreduce.job.maps": 1},
    ) == ["text"]


def test_a_bad_side_input_is_never_skipped(local):
    class Late(Mapper):
        def map(self, name):
            yield list(self.side_input(name))

    options = {
        "mapper": Late,
        "side_inputs": {"side": local.write("side", "1\n{")},
        "max_errors": 9,
    }
    with pytest.raises(TaskError, match="/side, line 2"):
        local.output('"side"', **options)
    with pytest.raises(TaskError, match="Did you mean 'side'"):
        local.output('"sid"', **options)


def test_simulate_export_and_the_command_line(local):
    assert simulate([0], Shows, conf=["s"], side_inputs={"s": [1]}).output == [{"s": [1]}]
    with pytest.raises(InvalidJobError, match="side_inputs needs the driver"):
        local.job(input_paths="in", side_inputs={"s": "side"}).export("e")
    code = "def mapper(offset, text, writer): writer.emit(text, *writer.side_input('s'))"
    write_files(".", {"job.py": code, "in": "a", "side": "b c"})
    cli("script", "--num-reducers", "0", "--side-inputs", "s=side", "job.py", "in", "out")
    assert list(local.fs.cat("out")) == ["a\tb c"]


def test_all_mappers_see_a_growing_side_input_as_it_was(local):
    class Appends(Mapper):
        def map(self, path):
            yield list(self.side_input("log"))
            with open(path, "a") as log:
                log.write("2\n")

    write_files(".", {"log": "1\n", **{f"in/{n}": f'"{local.base}/log"' for n in range(3)}})
    job = local.new_manager(workers=1).create_job(
        input_paths="in", mapper=Appends, side_inputs={"log": "log"}
    )
    job.run()
    assert list(job.cat_output()) == [[1]] * 3
