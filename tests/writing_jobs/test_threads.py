"""All that a task can call is safe from several threads."""

import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from hdpmanager import Csv, Input, Mapper, TaskError
from tests.jobs import Subtotal, Total, add_up
from tests.support import warnings_of

CORES = [{}, {"HDPMANAGER_NO_SPEEDUPS": "1"}]


def in_four_threads(work):
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def emit_distinct(offset, text, writer):
    in_four_threads(lambda t: [writer.emit(f"{t}-{n}", 1) for n in range(100_000)])


def emit_alike(offset, text, writer):
    in_four_threads(lambda t: [writer.emit((n % 3000, b""), 1) for n in range(9000)])


def emit_from_a_reducer(key, values, writer):
    in_four_threads(lambda t: [writer.emit(t, n) for n in range(20_000)])


@pytest.mark.parametrize("env", CORES, ids=["c", "python"])
@pytest.mark.parametrize(
    ("tasks", "expected"),
    [
        ({"mapper": emit_distinct, "reducer": sum}, {"1": 400_000}),
        ({"mapper": emit_alike, "combiner": add_up, "reducer": sum}, {"12": 3000}),
        ({"mapper": emit_alike, "max_errors": 1}, {"1": 36_000}),
        ({"reducer": emit_from_a_reducer}, dict.fromkeys(map(str, range(20_000)), 4)),
    ],
    ids=["shuffle", "combiner", "held", "output"],
)
def test_emit(make_site, tasks, expected, env):
    output = make_site(memory_mb=4).output("x", **tasks, env=env)
    assert Counter(value for _, value in output) == expected


class Busy(Mapper):
    """Its threads go on while the main one yields, and so while the combiner runs."""

    def work(self, thread):
        for row in self.side_input("rows"):
            self.count("rows")
            self.status(row["n"][:9])
            self.write_to(f"by-{thread % 2}", len(row["n"]))

    def map(self, line):
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(4) as pool:
            futures = [pool.submit(self.work, thread) for thread in range(4)]
            while not all(future.done() for future in futures):
                yield from [(number % 50, 0) for number in range(5000)]
            yield from [(0, future.result() or 1) for future in futures]


def test_all_else_that_a_task_can_call(make_site):
    site = make_site(memory_mb=1)
    rows = site.write("rows.csv", "n\n" + ("1\n" * 999 + "2" * 200_000 + "\n") * 3)
    tasks = {"mapper": Busy, "combiner": Subtotal, "reducer": Total}
    job = site.job("1", **tasks, side_inputs={"rows": Input(rows, Csv())})
    assert job.run().counters["Busy"] == {"rows": 12_000}
    assert next(job.cat_output()) == (0, 4)
    for name in "by-0", "by-1":
        assert Counter(job.cat_output(name)) == {1: 5994, 200_000: 6}


def test_a_thread_that_dies_is_warned_of(site, caplog):
    def mapper(offset, text, writer):
        (thread := threading.Thread(target=int, args=[text])).start()
        thread.join()

    site.output("x", mapper=mapper)
    [warning] = warnings_of(caplog)
    assert "a thread ended with ValueError" in warning


def test_a_record_that_comes_too_late_fails_the_job(local):
    def mapper(offset, text, writer):
        sys.writers = [*getattr(sys, "writers", []), writer]
        sys.writers[0].emit(text, 1)

    for number in range(9):
        local.write(f"in/{number}", "x")
    with pytest.raises(TaskError, match="Wait for your threads"):
        local.new_manager(workers=1).create_job(input_paths="in", mapper=mapper).run()
