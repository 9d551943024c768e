"""Arrow tables and DataFrames, on their way into a BatchMapper and out of it."""

import io
from datetime import date, datetime, timezone
from decimal import Decimal

import numpy
import pandas
import pyarrow
import pyarrow.compute
import pyarrow.dataset
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import BatchMapper, Csv, Input, InvalidJobError, Mapper, TaskError
from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import Reading, TableBatch
from hdpmanager.records.position import Position
from hdpmanager.records.splits import Split
from hdpmanager.testing import simulate
from tests.batches.jobs import Same
from tests.formats import samples

TYPED = pyarrow.table(
    {
        "small": pyarrow.array([1, None, 3], "int16"),
        "large": [2**62 + 1, None, 5],
        "real": pyarrow.array([0.5, None, 1.5], "float32"),
        "flag": [True, None, False],
        "text": ["a", None, ""],
        "day": [date(2024, 5, 1), None, date(1, 1, 1)],
        "time": pyarrow.array([1, None, 2], pyarrow.timestamp("ns", "UTC")),
        "money": pyarrow.array([Decimal("1.50"), None, Decimal(2)], pyarrow.decimal128(9, 2)),
        "items": [[1, None], None, []],
        "inner": [{"n": 1}, None, {"n": None}],
    }
)
PARQUET = {"input": "parquet", "output": "parquet"}


class SameFrame(Same):
    batch_format = "pandas"


both_formats = pytest.mark.parametrize("mapper", [Same, SameFrame])


def parquet(table):
    file = io.BytesIO()
    pyarrow.parquet.write_table(table, file, row_group_size=2000)
    return file.getvalue()


def stored(job):
    job.run()
    return pyarrow.dataset.dataset(job.get_output_path(), partitioning="hive").to_table()


@both_formats
def test_types_and_values_are_kept(local, mapper):
    assert stored(local.job(parquet(TYPED), mapper=mapper, serialization=PARQUET)) == TYPED


@both_formats
@given(
    st.lists(
        st.fixed_dictionaries(
            {"id": st.integers(0, 3)},
            optional={
                "whole": st.none() | st.integers(-(2**63), 2**63 - 1),
                "real": st.none() | st.floats(allow_nan=False),
                "flag": st.none() | st.booleans(),
                "text": st.none() | st.text(max_size=3),
                "items": st.none() | st.lists(st.none() | st.integers(0, 2**62), max_size=2),
            },
        ),
        min_size=1,
        max_size=5,
    )
)
def test_no_value_of_a_row_changes(mapper, rows):
    names = dict.fromkeys(name for row in rows for name in row)
    expected = [{**names, **row} for row in rows]
    assert repr(simulate(rows, mapper=mapper).output) == repr(expected)


def test_values_of_several_types_are_refused_by_arrow_and_kept_by_pandas():
    rows = [{"n": 2**62 + 1}, {"n": 0.5}]
    assert repr(simulate(rows, mapper=SameFrame).output) == repr(rows)
    with pytest.raises(RecordError, match="'n'"):
        simulate(rows, mapper=Same)


def test_a_table_needs_dicts(local):
    with pytest.raises(TaskError, match='batch_format = "list"'):
        local.output("1\n", mapper=Same)


def frames(make):
    class Gives(BatchMapper):
        def map_batch(self, batch):
            return make()

    return simulate([1], mapper=Gives).output


def test_only_a_named_index_becomes_columns():
    frame = pandas.DataFrame({"city": ["a", "a"], "n": [1, 2]}, index=[7, 8])
    assert frames(lambda: frame) == [{"city": "a", "n": 1}, {"city": "a", "n": 2}]
    assert frames(lambda: frame.groupby("city").sum()) == [{"city": "a", "n": 3}]


def test_missing_values_leave_as_none():
    frame = pandas.DataFrame(
        {
            "real": [numpy.nan],
            "time": [pandas.NaT],
            "whole": pandas.array([None], "Int64"),
            "any": pandas.Series([pandas.NA], dtype=object),
        }
    )
    assert frames(lambda: frame) == [dict.fromkeys(frame.columns)]


def test_missing_values_leave_pairs_and_dicts_as_none_too():
    class Gives(SameFrame):
        def map_batch(self, frame):
            yield from zip(frame["text"], frame["n"])
            yield from frame.to_dict("records")

    rows = [{"text": "a", "n": None}, {"text": None, "n": 1}]
    assert simulate(rows, mapper=Gives).output == [("a", None), (None, 1), *rows]


@pytest.mark.parametrize(("base", "advice"), [(Same, "to_pylist"), (SameFrame, "items")])
def test_a_column_alone_is_refused_with_its_cure(base, advice):
    class Gives(base):
        def map_batch(self, table):
            return table["n"]

    with pytest.raises(RecordError, match=advice):
        simulate([{"n": 1}], mapper=Gives)


def test_a_table_before_a_reducer_is_an_error_even_with_max_errors(local):
    with pytest.raises(TaskError, match="must be pairs"):
        local.output('{"a": 1}\n', mapper=Same, reducer=sum, max_errors=5)


def test_a_buffer_that_is_used_again_changes_no_record(local):
    class Reuses(BatchMapper):
        def map_batch(self, batch):
            buffer = numpy.zeros(2, "int64")
            for number in 1, 2:
                buffer[:] = number
                yield pyarrow.table({"n": buffer})
                yield {"n": buffer[0]}

    job = local.job("1\n", mapper=Reuses, serialization={"output": "parquet"})
    assert stored(job)["n"].to_pylist() == [1, 1, 1, 2, 2, 2]


class NoRows(Same):
    """Fails if the library makes Python objects of more than a few rows."""

    def setup(self):
        from hdpmanager.records.formats.arrow import columns

        columns._ROWS_AT_ONCE = None

    def map_batch(self, table):
        return table.filter(pyarrow.compute.less(table["n"], 30_000))


@pytest.mark.parametrize("form", ["parquet", "orc", "csv"])
@pytest.mark.thorough_except("local", "parquet")
def test_tables_stay_in_arrow_through_partitions_and_parts(site, form):
    numbers = numpy.random.default_rng(1).permutation(40_000)
    table = pyarrow.table({"n": numbers, "odd": numbers % 2})
    data = parquet(table) if form == "parquet" else samples.as_csv(table.to_pylist())
    if form == "orc":
        pyarrow.orc.write_table(table, file := io.BytesIO())
        data = file.getvalue()
    read = Csv(types={"n": int, "odd": int}) if form == "csv" else form
    job = site.job(
        data,
        mapper=NoRows,
        serialization={"input": read, "output": "parquet"},
        partition_by="odd",
        part_mb=0.02,
        output_path="out",
    )
    assert job.run().stats == {"input_records": 40_000, "output_records": 30_000}
    rows = sorted(job.cat_output(), key=lambda row: row["n"])
    assert rows == [{"n": n, "odd": n % 2} for n in range(30_000)]
    assert len(site.names("out/odd=1")) > 2


@both_formats
def test_a_batch_has_the_partition_columns(local, mapper):
    local.write("t/day=2024-05-01/a.parquet", samples.as_parquet([{"n": 1}]))
    local.write("t/day=__HIVE_DEFAULT_PARTITION__/a.parquet", samples.as_parquet([{"n": 2}]))
    source = Input("t", partitions={"day": date})
    table = stored(local.job(input_paths=source, mapper=mapper, serialization=PARQUET))
    assert table.sort_by("n") == pyarrow.table({"n": [1, 2], "day": [date(2024, 5, 1), None]})


def test_tables_go_to_named_outputs_and_to_any_format(local):
    class Both(Same):
        def map_batch(self, table):
            self.write_to("copy", table)
            return table.to_batches()[0]

    job = local.job(samples.as_json(samples.ROWS), mapper=Both, serialization={"output": "csv"})
    job.run()
    assert list(job.cat_output()) == list(job.cat_output("copy")) == samples.ROWS


def test_a_preview_reads_only_its_records(local):
    job = local.job(samples.as_parquet(samples.ROWS), mapper=Same, serialization=PARQUET)
    assert job.preview(4).output == samples.ROWS[:4]


def test_export_refuses_tables(local, tmp_path):
    with pytest.raises(InvalidJobError, match="batch_format"):
        local.job("{}\n", mapper=Same, output_path="out").export(tmp_path / "exported")


@pytest.mark.thorough
def test_pyarrow_travels_to_a_bare_python(yarn):
    assert yarn.output('{"n": 1}\n{"n": null}\n', mapper=Same) == [{"n": 1}, {"n": None}]


def test_rows_are_what_they_were_when_yielded(local):
    class Changes(Mapper):
        def map(self, number):
            row = {"n": 1, "time": datetime(2024, 5, 1, tzinfo=timezone.utc)}
            yield row
            row.update(n=2, items=[1])
            yield row
            row["items"].append(2)

    job = local.job("1\n", mapper=Changes, serialization={"output": "parquet"})
    assert stored(job).select(["n", "items"]).to_pydict() == {"n": [1, 2], "items": [None, [1]]}


FIELDS = st.sampled_from(
    [
        *("", "1", "-2", "+3", " 4", "1.5", "1e3", "0x1f", "1_0", "nan", "nan(1)", "inf", "NULL"),
        *("a", "b", "é", '"x,y"', '"x""y"', '""', '"1"', 'x"y', '"x"y', '"x\ny"', "\ufeff", " "),
        *("9223372036854775808", "2024-05-01", "true", "١", "\0"),
    ]
)


def read_csv(form, data, table_bytes):
    position, found = Position(), []
    try:
        split, reading = Split(io.BytesIO(data)), Reading(table_bytes=table_bytes)
        for batch in form.read(split, reading, position):
            found += batch.table.to_pylist() if isinstance(batch, TableBatch) else batch
    except (RecordError, ValueError) as error:
        found.append((str(error), position.current()[0]))
    return repr(found)


@given(
    rows=st.lists(st.lists(FIELDS, min_size=2, max_size=2) | st.lists(FIELDS, max_size=3)),
    kind=st.sampled_from([str, int, float, date, bool]),
    null=st.sampled_from([None, "NULL", ""]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    table_bytes=st.sampled_from([8, 10**6]),
)
def test_csv_in_tables_gives_the_rows_and_the_refusals(rows, kind, null, end, table_bytes):
    form = Csv(types={"b": kind}, null=null)
    data = end.join(map(",".join, [["a", "b"], ["x", ""], *rows])).encode()
    assert read_csv(form, data, table_bytes) == read_csv(form, data, 0)
