"""What every format does, on both engines."""

import bz2
import gzip
import json
import lzma
import sys
import zlib
from datetime import datetime

import cramjam
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import Csv, Input, InvalidJobError, Mapper, RecordError, TaskError
from hdpmanager.testing import simulate
from tests.formats.samples import ROWS, as_avro, as_csv, as_json, as_orc, as_parquet
from tests.jobs import ById, FailsAtSeven, JsonArray, Rows, split_words
from tests.support import write_files

#: What reads it, and what writes it.
INPUTS = {
    "json": ("json", as_json),
    "csv": ("csv", as_csv),
    "parquet": ("parquet", as_parquet),
    "orc": ("orc", as_orc),
    "jsonl": ("jsonl", as_json),
    "avro": ("avro", as_avro),
    "own": (JsonArray, lambda rows: json.dumps(rows).encode()),
}
OUTPUTS = ["json", "jsonl", "csv", "parquet", "orc", "avro"]


def hadoop_blocks(pack):
    def compress(data):
        chunks = [bytes(pack(half)) for half in (data[:1], data[1:]) if half]
        return len(data).to_bytes(4, "big") + b"".join(
            len(each).to_bytes(4, "big") + each for each in chunks
        )

    return compress


CODECS = {
    "gz": gzip.compress,
    "GZ": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "Zst": lambda data: bytes(cramjam.zstd.compress(data)),
    "deflate": zlib.compress,
    "snappy": hadoop_blocks(cramjam.snappy.compress_raw),
    "lz4": hadoop_blocks(lambda data: cramjam.lz4.compress_block(data, store_size=False)),
}


def in_two_frames(suffix, data):
    return CODECS[suffix](data[:30]) + CODECS[suffix](data[30:])


def by_id(rows):
    return sorted(rows, key=lambda row: int(row["id"]))


def test_every_format_in_every_codec_in_one_job(site):
    inputs = []
    for name, (serializer, write) in INPUTS.items():
        site.write(f"{name}/plain, [é] 50%", write(ROWS))
        for suffix in CODECS:
            site.write(f"{name}/packed.{suffix}", in_two_frames(suffix, write(ROWS)))
        inputs.append(Input(name, serializer))
        assert list(site.fs.cat(name, serializer)) == ROWS * (len(CODECS) + 1)
    job = site.job(input_paths=inputs)
    assert job.run().stats["input_records"] == len(ROWS) * len(INPUTS) * (len(CODECS) + 1)
    assert by_id(job.cat_output()) == by_id(ROWS * len(INPUTS) * (len(CODECS) + 1))


@pytest.mark.parametrize("suffix", CODECS)
def test_a_cut_file_is_refused(local, suffix):
    whole = in_two_frames(suffix, as_json(ROWS))
    for missing in 1, 9, len(whole) - 6:
        local.write(f"in.{suffix}", whole[:-missing])
        with pytest.raises(RecordError, match="truncated or damaged"):
            list(local.fs.cat(f"in.{suffix}"))


@pytest.mark.parametrize("name", ["parquet", "avro"])
def test_a_cut_table_is_never_skipped(local, name):
    for missing in 1, 16, 17:
        with pytest.raises(TaskError, match=rf"(?s)as {name.title()}.*in\.txt"):
            local.output(
                INPUTS[name][1](ROWS)[:-missing], serialization={"input": name}, max_errors=99
            )


@pytest.mark.parametrize("name", INPUTS)
def test_any_split_gives_the_same_records(local, name):
    serializer, write = INPUTS[name]
    local.write("in", write(ROWS))
    manager = local.new_manager(split_mb=len(write(ROWS)) / 5 / 2**20)
    job = manager.create_job(
        input_paths="in", serialization={"input": serializer}, output_path="out"
    )
    job.run()
    assert list(job.cat_output()) == ROWS
    assert (len(local.parts("out")) > 1) == (name != "own")


@pytest.mark.parametrize("name", INPUTS)
def test_the_place_of_an_error_and_max_errors_and_resume(local, name):
    serializer, write = INPUTS[name]
    local.write("in", write(ROWS))
    manager = local.new_manager(split_mb=len(write(ROWS)) / 4 / 2**20)
    arguments = {
        "input_paths": "in",
        "mapper": FailsAtSeven,
        "serialization": {"input": serializer},
    }
    places = {"json": "line 8", "jsonl": "line 8", "csv": "line 11", "orc": "stripe 3, record 2"}
    places["avro"] = r"split at byte \d+, record 1"
    place = places.get(name, "record 8")
    with pytest.raises(TaskError, match=rf"(?s)ZeroDivisionError.*/in, {place}\n.*7"):
        manager.create_job(**arguments).run()
    results = [
        manager.create_job(max_errors=1, output_path="o", resume=True, **arguments).run()
        for _ in range(2)
    ]
    assert [result.resumed for result in results] == [False, True]
    assert results[1].stats == {"input_records": 20, "output_records": 19}


@pytest.mark.thorough
@pytest.mark.parametrize("name", OUTPUTS)
def test_output_reads_back_in_a_chain_though_some_reducers_get_nothing(site, name):
    arguments = {
        "mapper": ById,
        "reducer": Rows,
        "serialization": {"output": name},
        "compression": "zstd",
    }
    first = site.job(as_json(ROWS), num_reducers=3, output_path="out", **arguments)
    assert by_id(site.output(input_jobs=first)) == by_id(first.cat_output()) == ROWS
    suffix = {"json": ".zst", "jsonl": ".jsonl.zst", "csv": ".csv.zst"}.get(name, f".{name}")
    assert site.names("out") == ["_SUCCESS", f"part-00001{suffix}", f"part-00002{suffix}"]
    first.rm_output()


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_output_with_no_records_can_be_read(local, name):
    first = local.job("", serialization={"output": name}, compression="gzip")
    assert local.output(input_jobs=first) == list(first.cat_output()) == []


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_record_is_what_it_was_when_it_was_yielded(name):
    class Reuses(Mapper):
        def map(self, line):
            row = {}
            for row["a"] in "xy":
                yield row

    assert simulate([1], Reuses, serialization={"output": name}).output == [{"a": "x"}, {"a": "y"}]


texts = st.text(
    st.sampled_from(',;\t|"\r\n a\ufeffé')
    | st.characters(min_codepoint=1, exclude_categories=["Cs"])
)
typed = [
    texts,
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_nan=False),
    st.booleans(),
    st.binary(),
    st.dates(),
    st.datetimes(datetime(1678, 1, 1), datetime(2261, 1, 1)),
    st.lists(st.integers(0, 9)),
]


@pytest.mark.parametrize("name", OUTPUTS[2:])
@given(data=st.data())
def test_round_trips(name, data):
    names = texts if name == "csv" else st.from_regex("[a-z]{1,3}", fullmatch=True)
    kinds = (
        st.just(texts)
        if name == "csv"
        else st.sampled_from(typed).map(lambda each: each | st.none())
    )
    columns = data.draw(st.dictionaries(names, kinds, min_size=1, max_size=4))
    rows = data.draw(st.lists(st.fixed_dictionaries(columns), max_size=5))
    rows = [{column: row[column] for column in columns} for row in rows]
    assert simulate(rows, serialization={"output": name}).output == rows


@pytest.mark.parametrize("name", OUTPUTS[2:])
def test_parts_that_differ_fail_the_job(local, name):
    write_files("in", {"1": '{"a": 1}', "2": '{"b": 1}' if name == "csv" else '{"a": "x"}'})
    with pytest.raises(TaskError, match=r"column '[ab]' is .*(columns|schema)="):
        local.output(input_paths="in", serialization={"output": name}, output_path="out")
    assert local.names() == ["in"]


@pytest.mark.parametrize("name", ["csv", "file", "parquet", "orc", "delta", "avro"])
def test_what_needs_the_driver_is_refused_by_name(local, name):
    job = local.job(input_paths="in", serialization={"input": name}, output_path="out")
    for call in job.command, lambda: job.export("e"):
        with pytest.raises(InvalidJobError, match=f"(?i){name} needs the driver"):
            call()


def test_functions_do_not_read_a_table_as_lines(local):
    table = local.job(input_paths="in", serialization={"output": "parquet"})
    with pytest.raises(InvalidJobError, match="written as Parquet"):
        local.job(input_jobs=table, mapper=split_words)


def test_a_missing_extra_is_named(local, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastavro", None)
    with pytest.raises(InvalidJobError, match=r"hdpmanager\[avro\]"):
        local.job(input_paths="in", serialization={"input": "avro"})


def test_libraries_travel_to_a_bare_python(local, bare_python):
    path = local.write("in.zst", CODECS["Zst"](as_parquet(ROWS)))
    job = local.new_manager(python=bare_python).create_job(
        input_paths=path, serialization={"input": "parquet", "output": "avro"}
    )
    job.run()
    assert list(job.cat_output()) == ROWS


def test_a_python_that_cannot_load_them_says_what_to_install(local, other_python):
    job = local.new_manager(python=other_python).create_job(
        input_paths=local.write("in", as_parquet(ROWS)), serialization={"input": "parquet"}
    )
    with pytest.raises(TaskError, match=r"hdpmanager\[parquet\]"):
        job.run()


def test_tables_in_and_out_on_yarn_with_a_bare_python(yarn):
    lines = [row for row in ROWS if "\n" not in row["text"]]
    inputs = [
        Input(yarn.write("a, [1] 日本.parquet", as_parquet(ROWS)), "parquet"),
        Input(yarn.write("b.csv", as_csv(ROWS)), "csv"),
        Input(yarn.write("c.csv", as_csv(lines * 4)), Csv(multiline=False)),
    ]
    job = yarn.job(
        input_paths=inputs,
        mapper=ById,
        reducer=Rows,
        serialization={"output": "parquet"},
        output_path="out",
    )
    job.run()
    assert by_id(job.cat_output()) == by_id(ROWS * 2 + lines * 4)
    assert yarn.names("out") == ["_SUCCESS", "part-00000.parquet"]
