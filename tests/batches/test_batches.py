"""A BatchMapper gives what the same logic gives in a Mapper."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import BatchMapper, HadoopManager, InvalidJobError, Mapper, TaskError
from hdpmanager.testing import simulate
from tests.formats import samples
from tests.support import cli, slow_property, warnings_of, write_files

FILES = {
    "json": samples.as_json,
    "csv": samples.as_csv,
    "parquet": samples.as_parquet,
    "orc": samples.as_orc,
    "avro": samples.as_avro,
}
NUMBERS = "".join(f"{number}\n" for number in range(1, 11))


def rows_in(batch):
    if isinstance(batch, list):
        return batch
    return batch.to_pylist() if hasattr(batch, "to_pylist") else batch.to_dict("records")


def handle(task, row):
    task.write_to("ids", row["id"])
    yield {"id": int(row["id"]), "size": len(row.pop("text"))}
    yield {"id": 1 // (int(row["id"]) % 5), "size": None}
    task.count("good")


class ByRow(Mapper):
    def map(self, row):
        yield from handle(self, row)


class ByBatch(BatchMapper):
    def setup(self):
        self.batch_size, self.batch_format = self.conf

    def map_batch(self, batch):
        assert 0 < len(batch) <= (self.batch_size or math.inf)
        for row in rows_in(batch):
            yield from handle(self, row)


class Sizes(BatchMapper):
    batch_size = 4

    def map_batch(self, batch):
        yield Path(self.input_path or "").name, len(batch)


class Divides(BatchMapper):
    batch_size = 4

    def map_batch(self, numbers):
        for number in numbers:
            yield "quotient", 12 // (number - 6)


def all_of(job):
    result = job.run()
    skipped = [(each["path"], each["offset"], each["record"]) for each in job.cat_skipped()]
    return {
        "output": list(job.cat_output()),
        "ids": list(job.cat_output("ids")) if result.stats["output_records"] else [],
        "skipped": skipped,
        "counters": list(result.counters.values()),
        "stats": result.stats,
    }


@slow_property
@given(
    ids=st.lists(st.integers(0, 30), min_size=1, max_size=25),
    form=st.sampled_from(list(FILES)),
    size=st.none() | st.integers(1, 9),
    batch_format=st.sampled_from(["list", "arrow", "pandas"]),
    split_mb=st.sampled_from([None, 0.0003]),
    broken_line=st.booleans(),
)
def test_it_equals_a_mapper(local, ids, form, size, batch_format, split_mb, broken_line):
    rows = [{"id": str(each), "text": samples.ROWS[each % 5]["text"]} for each in ids]
    data = FILES[form](rows)
    if broken_line and form in ("json", "csv"):
        data += b"{,,,\n" + FILES[form](rows[:1]).splitlines(True)[-1] * (form == "json")
    common = {
        "input_paths": local.write("in", data),
        "serialization": {"input": form},
        "max_errors": 100,
    }
    with HadoopManager(split_mb=split_mb, workers=2) as manager:
        batched = all_of(manager.create_job(mapper=ByBatch, conf=(size, batch_format), **common))
        assert batched == all_of(manager.create_job(mapper=ByRow, **common))


@given(
    ids=st.lists(st.integers(0, 30), max_size=40),
    size=st.none() | st.integers(1, 9),
    batch_format=st.sampled_from(["list", "arrow", "pandas"]),
)
def test_it_equals_a_mapper_in_simulate(ids, size, batch_format):
    def simulated(**arguments):
        rows = [{"id": each, "text": "x" * each} for each in ids]
        done = simulate(rows, max_errors=100, **arguments)
        return done.output, done.outputs, done.skipped, list(done.counters.values())

    assert simulated(mapper=ByBatch, conf=(size, batch_format)) == simulated(mapper=ByRow)


@pytest.mark.thorough_except("local")
def test_a_batch_is_from_one_file(site):
    site.write("in/a", "1\n" * 9), site.write("in/b", "1\n" * 2), site.write("in/c", "")
    job = site.job(input_paths="in", mapper=Sizes)
    assert job.run().stats == {"input_records": 11, "output_records": 4}
    assert sorted(job.cat_output()) == [("a", 1), ("a", 4), ("a", 4), ("b", 2)]


class Lengths(BatchMapper):
    def map_batch(self, batch):
        yield len(batch)


def test_by_default_a_batch_respects_the_memory(make_site):
    site = make_site(memory_mb=32, workers=1)
    sizes = site.output(f'"{"x" * 50_000}"\n' * 200, mapper=Lengths)
    assert sum(sizes) == 200
    assert max(sizes) < 30


@pytest.mark.thorough_except("local")
def test_an_error_names_the_first_and_the_last_record(site):
    with pytest.raises(TaskError) as raised:
        site.output(NUMBERS, mapper=Divides)
    assert raised.value.input_path.endswith("in.txt")
    assert raised.value.line == 5
    assert "lines 5 to 8" in str(raised.value)


@pytest.mark.thorough_except("local")
def test_only_the_bad_record_is_skipped_before_a_reducer(site):
    job = site.job(NUMBERS, mapper=Divides, combiner=sum, reducer=sum, max_errors=1)
    job.run()
    assert list(job.cat_output()) == [("quotient", sum(12 // n for n in range(-5, 5) if n))]
    assert [each["record"] for each in job.cat_skipped()] == ["6"]


def test_nothing_that_a_failed_batch_counted_is_kept(local):
    class Counts(Divides):
        def map_batch(self, numbers):
            self.count("seen", len(numbers))
            return super().map_batch(numbers)

    counters = local.job(NUMBERS, mapper=Counts, max_errors=1).run().counters
    assert list(counters.values()) == [{"seen": 9, "error lines": 1}]


def test_too_many_bad_records_fail_the_job(local):
    with pytest.raises(TaskError, match="max_errors=1"):
        local.output("6\n1\n6\n", mapper=Divides, max_errors=1)


def test_a_mappers_own_map_batch_is_only_a_method(local):
    class Old(Mapper):
        def map_batch(self, batch):
            raise AssertionError

    assert local.output("1\n", mapper=Old) == [1]


def test_a_returned_list_draws_a_warning(local, caplog):
    class Returns(BatchMapper):
        def map_batch(self, batch):
            return batch

    assert local.output("1\n2\n", mapper=Returns) == [[1, 2]]
    assert "yield from" in " ".join(warnings_of(caplog))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"batch_size": 0}, "batch_size"),
        ({"batch_format": "numpy"}, '"list", "arrow" or "pandas"'),
        ({"map_batch": BatchMapper.map_batch}, "map_batch"),
    ],
)
def test_a_wrong_class_is_refused_at_once(local, members, message):
    wrong = type("Wrong", (BatchMapper,), {"map_batch": lambda self, batch: None, **members})
    with pytest.raises(InvalidJobError, match=message):
        local.job("1\n", mapper=wrong)


def test_simulate_and_preview_count_records(local):
    assert simulate([1] * 6, mapper=Sizes).output == [("", 4), ("", 2)]
    assert local.job(NUMBERS, mapper=Sizes).preview(5).output == [("in.txt", 4), ("in.txt", 1)]


def test_in_a_chain_that_is_resumed(local):
    local.write("in", NUMBERS)

    def run():
        first = local.job(input_paths="in", output_path="first", mapper=Sizes, resume=True)
        last = local.job(input_jobs=first, output_path="last", mapper=Lengths, resume=True)
        return last.run().resumed, list(last.cat_output())

    assert [run(), run()] == [(False, [3]), (True, [3])]


def test_on_the_command_line(local):
    code = """
        from hdpmanager import BatchMapper

        class Total(BatchMapper):
            def map_batch(self, numbers):
                return sum(numbers)
    """
    write_files(".", {"totals.py": code, "in": NUMBERS})
    cli("run", "--mapper", "totals.py:Total", "in", "--output-path", "out")
    assert json.loads(local.parts("out")["part-00000"]) == 55
