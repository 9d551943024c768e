"""What a job tells of itself: its report, its error's facts, and what its tasks print."""

import dataclasses
import json
import os
import pickle
import pty
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import Command, TaskError
from hdpmanager.worker.load_meter import LoadMeter
from hdpmanager.worker.outcome import Tally
from tests.jobs import WORD_COUNT, FailingReducer, FailsAtSeven, FromConf, Subtotal
from tests.support import cli, warnings_of

SKEWED = "hot hot hot warm\n" * 20_000 + "a b c\n"


def test_a_hot_key(site, caplog):
    text = "hot " * 9 + "warm\n"
    report = site.job(text * 9000 + "a b\n", num_reducers=2, **WORD_COUNT).run().report
    assert report.records == {"map": (9001, 90_002), "reduce": (90_002, 4)}
    assert report.largest_keys == [("hot", 81_000), ("warm", 9000), ("a", 1), ("b", 1)]
    assert sum(report.reducer_shares) == pytest.approx(1)
    assert 180_000 < report.shuffled_bytes < 190_000
    assert list(report.seconds) == ["prepare", "map", "reduce", "publish"]
    [warning] = warnings_of(caplog)
    assert "the key 'hot' has 90% of all values (81,000)" in warning
    assert report.warnings[0] in warning


def test_a_combiner_takes_the_heat_away(local, caplog):
    job, start = (
        local.job(SKEWED, combiner=Subtotal, num_reducers=2, **WORD_COUNT),
        time.monotonic(),
    )
    result = job.run()
    assert 0 < result.elapsed < time.monotonic() - start
    records = {"map": (20_001, 80_003), "combine": (80_000, 2), "reduce": (5, 5)}
    assert (result.report.records, warnings_of(caplog)) == (records, [])
    assert sum(result.report.seconds.values()) == pytest.approx(result.elapsed)
    assert pickle.loads(pickle.dumps(result)).report.records == records
    assert json.loads(json.dumps(dataclasses.asdict(result)))["resumed"] is False


def test_a_reducer_with_too_many_keys(local):
    # Under Hadoop's hash, these keys all go to one of two reducers.
    keys = [number for number in range(40_000) if sum(str(number).encode()) % 2]
    job = local.job("1", mapper=FromConf, conf=[(key, 1) for key in keys], num_reducers=2)
    report = job.run().report
    assert sorted(report.reducer_shares) == [0, 1]
    assert "has 100% of all values, so the job waits for it" in report.warnings[0]


def test_programs(local):
    tasks = {"mapper": Command(["tr", " ", "\n"]), "combiner": Command(["cat"])}
    report = local.job(SKEWED * 4, reducer=Command(["uniq", "-c"]), **tasks).run().report
    assert report.largest_keys[:2] == [("hot", 240_000), ("warm", 80_000)]
    assert report.records["combine"] == (320_012, 320_012)


def test_as_text_and_as_html(local):
    options = {"output_path": "out", "resume": True, "num_reducers": 2, "sort_keys": True}
    job = local.job("<b> <b> é", **options, **WORD_COUNT)
    report = job.run().report
    rows = [line.split() for line in str(report).splitlines()]
    assert [row[0] for row in rows[:6]] == [
        "phase",
        "prepare",
        "sample",
        "map",
        "reduce",
        "publish",
    ]
    assert (rows[3][2:], rows[8]) == (["1", "3"], ["'<b>'", "2"])
    assert "<td>&#x27;&lt;b&gt;&#x27;</td>" in report._repr_html_()
    assert str(job.run().report) == "No task has run."
    assert "records in" in cli("run", local.write("in", "1"), "--report").stderr.split("\n\n")[1]


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(1, 9))
def test_keys_are_counted_across_blocks(keys, size):
    lines = [b"%02d\tv\n" % key for key in sorted(keys)]
    meter, tally = LoadMeter(), Tally()
    blocks = [b"".join(lines[start : start + size]) for start in range(0, len(lines), size)]
    assert list(meter.watching(blocks, counts_lines=True)) == blocks
    meter.report(tally, 0, int_text)
    expected = sorted(Counter(keys).items(), key=lambda item: (-item[1], item[0]))[:10]
    assert tally.loads[0].largest == [(str(key), count) for key, count in expected]


def int_text(text):
    return str(int(text))


def test_an_error_holds_its_line_and_its_whole_record(site):
    row = '7,"two\r\nlines' + "é" * 70_000 + '"'
    job = site.job(f"id,note\n1,a\n{row}\n", mapper=FailsAtSeven, serialization={"input": "csv"})
    with pytest.raises(TaskError) as caught:
        job.run()
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.record, error.key) == (3, row, None)
    assert len(str(error)) < 1500


def test_an_error_in_a_later_split_holds_the_line_of_the_file(local):
    manager = local.new_manager(split_mb=0.001)
    job = manager.create_job(input_paths=local.write("in", "1\n" * 2000 + " 0\n"), mapper=inverse)
    with pytest.raises(TaskError) as caught:
        job.run()
    assert (caught.value.line, caught.value.record) == (2001, " 0")


def inverse(number):
    return 1 / number


def test_an_error_holds_its_key(local):
    with pytest.raises(TaskError) as caught:
        local.job("1", mapper=FromConf, conf=[(["k" * 500, 2], 1)], reducer=FailingReducer).run()
    assert (caught.value.key, caught.value.line, caught.value.record) == (
        ["k" * 500, 2],
        None,
        None,
    )


def test_a_terminal_shows_the_first_prints(site):
    (site.local_folder / "talks.py").write_text("def f(n):\n    print('at', n)\n    yield n")
    site.write("in", "".join(f"{number}\n" for number in range(25)))
    command = [sys.executable, "-m", "hdpmanager", "run", *site.flags, "in", "-o", "out"]
    command += ["--mapper", f"{site.local_folder}/talks.py:f", "--overwrite"]
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stderr=theirs), suppress(OSError):
        os.close(theirs)
        while data := os.read(ours, 4096):
            shown += data
    os.close(ours)
    assert (b"at 9\r" in shown, b"at 10" in shown) == (True, False)
    assert b"tasks printed 15 more lines" in shown
    if not site.options:
        assert "at 1" not in cli(*command[3:]).stderr
