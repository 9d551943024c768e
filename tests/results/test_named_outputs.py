"""`write_to`, and the records that `max_errors` skips."""

import io
import os
import re
import sys
from itertools import accumulate
from types import SimpleNamespace

import pytest

from hdpmanager import Input, InvalidJobError, Mapper, OutputExistsError, RecordError, Reducer
from hdpmanager.testing import simulate
from tests.jobs import Total
from tests.support import python, warnings_of


class Parity(Mapper):
    def map(self, number):
        self.write_to("odd" if number % 2 else "even/é [1] 50%", {"n": number})
        yield 12 // number, number


class Largest(Reducer):
    def reduce(self, key, numbers):
        self.write_to("odd", {"n": -key})
        yield {"n": max(numbers)}


TASKS = {"mapper": Parity, "reducer": Largest}


def numbers(records):
    return sorted(int(record["n"]) for record in records)


@pytest.mark.parametrize(
    "options", [{}, {"serialization": {"output": "csv"}, "compression": "gzip"}]
)
@pytest.mark.thorough_except("options0")
def test_mappers_and_reducers_write_under_one_name(site, options, caplog):
    job = site.job(
        "1\n2\n0\n3\n", output_path="out", max_errors=1, overwrite=True, **TASKS, **options
    )
    assert numbers(site.output(input_jobs=job.output("odd"))) == [-12, -6, -4, 1, 3]
    assert numbers(job.cat_output()) == [1, 2, 3]
    assert numbers(job.cat_output("even/é [1] 50%")) == [2]
    assert [(each["offset"], each["record"]) for each in job.cat_skipped()] == [(4, "0")]
    assert site.names("out")[:5] == ["_SUCCESS", "_outputs.json", "_skipped", "even", "odd"]
    job.rm_output()
    assert not site.fs.exists("out")


def test_a_name_that_was_never_written_is_empty(local, caplog):
    job = local.job("1", **TASKS)
    assert (
        local.output(input_jobs=[job.output("none")], reducer=Total)
        == list(job.cat_output("none"))
        == []
    )
    assert re.search(r"nothing was written to 'none'.*\['odd'\]", caplog.text)


def test_a_job_means_its_main_output_and_a_path_all_of_it(local, caplog):
    job = local.job("1", output_path="out", **TASKS)
    assert numbers(local.output(input_jobs=job)) == [1]
    assert numbers(local.output(mapper={job.output("odd"): None, job: None})) == [-12, 1, 1]
    assert warnings_of(caplog) == []
    assert (
        numbers(local.output(input_paths="out"))
        == numbers(local.fs.cat("out", "json"))
        == [-12, 1, 1]
    )
    assert caplog.text.count("mix with the main ones") == 2


def test_it_is_resumed_and_replaced_but_a_foreign_folder_never(local):
    job = local.job("1\n2", output_path="out", resume=True, **TASKS)
    assert [job.run().resumed for _ in range(2)] == [False, True]
    os.remove("out/odd/part-m-00000")
    assert not job.run().resumed
    for foreign in "out/notes/part-00000", "out/odd/notes.txt", "other/notes/part-00000":
        local.write(foreign, "1")
        with pytest.raises(OutputExistsError, match="notes"):
            local.job(
                input_paths="in.txt", output_path=foreign.partition("/")[0], overwrite=True
            ).run()
        local.fs.rm(foreign.removesuffix("/part-00000"))


@pytest.mark.parametrize(
    "name", ["", "_a", "a/.b", "../a", "/a", "a/", "part-00000", "a:b", "a\nb", "é" * 128, 1]
)
def test_a_name_that_cannot_be(name):
    class Writes(Mapper):
        def map(self, name):
            self.write_to(name, 1)

    with pytest.raises(RecordError, match="name"):
        simulate([name], Writes)


def test_simulate_functions_and_a_tasks_own_attribute():
    class Own(Mapper):
        write_to = "mine"

        def map(self, line):
            yield self.write_to

    def writes(offset, text, writer):
        writer.write_to("lines", (offset, text))

    result = simulate([1, 0], max_errors=1, **TASKS)
    assert (result.outputs, result.output) == ({"odd": [{"n": -12}, {"n": 1}]}, [{"n": 1}])
    assert [each["record"] for each in result.skipped] == ["0"]
    assert simulate(["a"], writes).outputs == {"lines": [("0", "a")]}
    assert simulate([1], Own).output == ["mine"]


def test_where_it_is_refused(local):
    with pytest.raises(RecordError, match="a combiner"):
        simulate([(1, 1), (1, 1)], combiner=Largest, reducer=Total)
    with pytest.raises(InvalidJobError, match="write_to needs the driver"):
        local.job(input_paths="in", **TASKS).export("e")
    with pytest.raises(RecordError, match="a task alone"):
        Parity(["1"], io.StringIO()).parse_input()


@pytest.mark.parametrize(
    "arguments", ["compression='bzip2'", "serialization={'output': 'parquet'}"]
)
def test_a_thousand_names_in_few_files_and_little_memory(local, arguments):
    program = f"""
import resource
from hdpmanager import *
class Spread(Mapper):
    def map(self, number): self.write_to(f"n={{number % 1000}}", {{"text": "x" * 20_000}})
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
with HadoopManager(workers=1, memory_mb=64) as manager:
    job = manager.create_job(input_paths="in", mapper=Spread, output_path="out", {arguments})
    job.run()
    print(sum(1 for _ in job.cat_output("n=999")))
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
    local.write("in", "".join(f"{number}\n" for number in range(5000)))
    count, peak = map(int, python("-c", program).stdout.split())
    assert count == 5
    for_pyarrow = 150 * ("parquet" in arguments)
    assert peak / (2**20 if sys.platform == "darwin" else 2**10) < 64 + for_pyarrow
    assert sum(name.startswith("n=") for name in local.names("out")) == 1000


@pytest.mark.parametrize(
    "engine", ["local", pytest.param("yarn", marks=[pytest.mark.hadoop, pytest.mark.yarn])]
)
def test_an_attempt_that_dies_after_writing_leaves_no_trace(request, engine):
    class Dies(Mapper):
        def map(self, number):
            attempt = os.environ["mapreduce_task_attempt_id"][-1]
            self.write_to(f"attempt={attempt}", number)
            if attempt == "0":  # the library flushes this once all its files are in place
                sys.stdout = SimpleNamespace(flush=lambda: os.kill(os.getpid(), 9))

    site = request.getfixturevalue(engine)
    job = site.job("7", mapper=Dies, output_path="out", properties={"mapreduce.job.maps": 1})
    job.run()
    assert site.names("out") == ["_SUCCESS", "_outputs.json", "attempt=1", "part-00000"]
    assert list(job.cat_output("attempt=1")) == [7]


def test_skipped_records_are_all_kept_whole(site):
    lines = [
        b"1",
        *(b"{%d" % number + b"\xff" * (number == 3) + b"x" * 300 for number in range(25)),
    ]
    path = site.write("in", b"\xef\xbb\xbf" + b"\r\n".join(lines))
    table = Input(site.write("t.csv", b'\xef\xbb\xbfa,b\r\n1,2\r\n"x\r\ny"\r\n'), "csv")
    job = site.new_manager(split_mb=0.003).create_job(
        input_paths=[path, table], max_errors=26, properties={"mapreduce.job.maps": 3}
    )
    job.run()
    offsets = list(accumulate((len(line) + 2 for line in lines), initial=3))
    expected = [
        ("in", *each)
        for each in zip(offsets, (line.decode("utf-8", "surrogateescape") for line in lines))
    ][1:]
    skipped = list(job.cat_skipped())
    assert sorted(
        (each["path"].removeprefix(f"{site.base}/"), each["offset"], each["record"])
        for each in skipped
    ) == [*expected, ("t.csv", 13, '"x\r\ny"')]
    assert sum("not valid JSON" in each["error"] for each in skipped) == 24


@pytest.mark.thorough
def test_with_an_output_format_of_hadoops_the_output_is_the_whole_folder(hadoop):
    words = ["-outputformat", "org.apache.hadoop.mapred.lib.MultipleTextOutputFormat"]
    first = hadoop.job("1", output_path="out", streaming_args=words)
    first.run()
    hadoop.fs.mv("out/part-00000", "out/key/file")
    assert list(first.cat_output()) == hadoop.output(input_jobs=[first]) == [1]


@pytest.mark.parametrize("name", ["part-0.parquet", "part-00000.csv"])
def test_a_table_of_another_tool_is_never_replaced(local, name):
    local.write(f"out/{name}", "data")
    with pytest.raises(OutputExistsError, match="not job output"):
        local.output("1", output_path="out", overwrite=True)
