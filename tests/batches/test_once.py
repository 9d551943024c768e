"""once keeps an object for a process, and the cores are shared out among the workers."""

import functools
import os
from pathlib import Path

import pytest

from hdpmanager import Mapper, Reducer, TaskError
from hdpmanager.errors import RecordError
from hdpmanager.testing import simulate
from tests.support import python, write_files


def load(log, name="model"):
    with open(log, "a") as file:
        print(name, file=file)
    return {"name": name}


class Loads(Mapper):
    def setup(self):
        self.model = self.once(load, self.conf)

    def map(self, number):
        assert self.once(load, self.conf) is self.model
        yield number, self.model["name"]


class LoadsToo(Reducer):
    def reduce(self, key, names):
        yield key, self.once(load, self.conf, name="reducer")["name"]


@pytest.mark.parametrize("split_mb", [None, 0.000001])
def test_a_phase_calls_it_once_for_each_worker(make_site, tmp_path, split_mb):
    site, log = make_site(workers=2, split_mb=split_mb), tmp_path / "log"
    write_files("in", {str(number): f"{number}\n" for number in range(30)})
    job = site.job(input_paths="in", mapper=Loads, reducer=LoadsToo, num_reducers=7, conf=str(log))
    for runs in 1, 2:
        job.run()
        assert sorted(job.cat_output()) == [(number, "reducer") for number in range(30)]
        for name in "model", "reducer":
            assert runs <= log.read_text().count(name) <= 2 * runs


def test_on_hadoop(hadoop, tmp_path):
    assert hadoop.output("1\n2\n", mapper=Loads, conf=str(tmp_path / "log")) == [
        (1, "model"),
        (2, "model"),
    ]
    assert (tmp_path / "log").read_text() == "model\n"


def test_all_else_starts_afresh(tmp_path):
    script = """
        import os
        from hdpmanager import HadoopManager, Mapper

        seen = []

        def load():
            return []

        class Remembers(Mapper):
            def map(self, number):
                kept = self.once(load)
                yield len(kept), (seen, os.environ.get("LEFT"), os.listdir())
                kept.append(number), seen.append(number), open("left", "w").close()
                os.environ["LEFT"] = "1"

        if __name__ == "__main__":
            for split_mb in None, 0.000001:
                with HadoopManager(workers=1, split_mb=split_mb) as manager:
                    job = manager.create_job(input_paths="in", mapper=Remembers, split=False)
                    job.run()
                    print(sorted(job.cat_output()))
    """
    write_files(tmp_path, {"job.py": script, **{f"in/{number}": "1\n" for number in range(6)}})
    expected = str([(number, [[], None, []]) for number in range(6)])
    assert python("job.py", cwd=tmp_path).stdout.splitlines() == [expected, expected]


def calls(*attempts):
    class Calls(Mapper):
        def map(self, line):
            yield [self.once(*each) for each in attempts]

    return simulate([1], mapper=Calls).output[0]


def numbered(*arguments, numbers=iter(range(10**6))):  # noqa: B008
    return next(numbers)


def test_calls_are_the_same_if_their_arguments_pickle_alike():
    shared = ["a"]
    arguments = [[shared, shared], [["a"], ["a"]], 1, 1.0, True]
    results = calls(*[(numbered, each) for each in arguments])
    assert results[0] == results[1]
    assert len(set(results)) == 4


def closure(value):
    def inner():
        return value

    return inner


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        ((lambda: 1,), "has no name"),
        ((closure(1),), "variables around it"),
        ((Path("a").exists,), "bound to an object"),
        ((functools.partial(max, key=lambda each: each), [1]), "has no name"),
        ((iter, [1]), "an iterator"),
        ((list, iter([1])), "cannot compare an iterator"),
    ],
)
def test_what_cannot_be_told_apart_is_refused(attempt, message):
    with pytest.raises(RecordError, match=message):
        calls(attempt)


def test_a_refusal_is_no_bad_record(local):
    class Wrong(Mapper):
        def map(self, line):
            yield self.once(lambda: line)

    with pytest.raises(TaskError, match="once cannot tell"):
        local.output("1\n", mapper=Wrong, max_errors=5)


class Joins(Mapper):
    def map(self, key):
        tables = [self.once(dict, self.side_input(name)) for name in ("one", "other")]
        tables[0]["uses"] = tables[0].get("uses", 0) + 1
        yield tables[0]["uses"], tables[0][key], tables[1][key]


def test_a_side_input_is_read_once(make_site):
    site = make_site(workers=1)
    write_files(".", {"one": '"k"\t1\n', "other": '"k"\t2\n', "in/a": '"k"\n', "in/b": '"k"\n'})
    output = site.output(
        input_paths="in", mapper=Joins, side_inputs={"one": "one", "other": "other"}
    )
    assert sorted(output) == [(1, 1, 2), (2, 1, 2)]


def test_a_tasks_own_attribute_wins():
    class Old(Mapper):
        def setup(self):
            self.once = "mine"

        def map(self, line):
            yield self.once

    assert simulate([1], mapper=Old).output == ["mine"]


def threads(line):
    yield os.environ.get("OMP_NUM_THREADS"), os.environ.get("OPENBLAS_NUM_THREADS")


def test_the_cores_are_shared_out_unless_the_user_has_done_so(make_site, monkeypatch):
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    write_files("in", {"a": "1\n", "b": "1\n"})
    site, job = make_site(workers=2), {"input_paths": "in", "mapper": threads}
    half = str(max(cores // 2, 1))
    assert site.output(**job) == [(half, half)] * 2
    assert site.output("1\n", mapper=threads) == [(str(cores), str(cores))]
    assert site.output(**job, env={"OMP_NUM_THREADS": "7"}) == [("7", None)] * 2
