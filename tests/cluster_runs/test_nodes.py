"""Jobs on worker nodes that share nothing with the driver, and that can die."""

import os
import socket
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from hdpmanager import Mapper, Reducer
from tests import cluster as clusters
from tests.cluster.nodes import NAMES, PYTHON
from tests.cluster_runs.ranges import assert_tasks_read_ranges
from tests.support import ROOT, wait_until, write_files

pytestmark = pytest.mark.nodes

SURVEY = """
    import os
    import socket
    import sys

    from dateutil.parser import parse

    from hdpmanager import Mapper


    class Look(Mapper):
        def map(self, date):
            yield parse(date).year, {
                "host": socket.gethostname(),
                "python": sys.executable,
                "dateutil": sys.modules["dateutil"].__file__,
                "visible": [path for path in self.conf if os.path.exists(path)],
            }
"""


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    if not clusters.available() or "nodes" not in clusters.kinds():
        pytest.skip("no nodes: run pytest under `python -m tests.cluster --with nodes run --`")
    with clusters.Cluster(tmp_path_factory.mktemp("nodes"), clusters.kinds()) as running:
        yield running


@pytest.fixture
def remote(make_site, workers):
    return make_site(workers, python=PYTHON)


def test_a_job_brings_along_all_that_it_needs(remote):
    write_files(".", {"survey.py": SURVEY})
    private = [str(ROOT / "hdpmanager"), os.path.abspath("survey.py"), pytest.__file__]
    if sys.base_prefix != "/usr":  # The system's own Python is the tasks' too.
        private += [sys.executable, os.path.realpath(sys.executable), os.__file__]
    # The three tasks start together, and a node has room for only two.
    years = (2024, 2025, 2026)
    job = remote.job(
        input_paths=[remote.write(f"in{year}", f"2 May {year}") for year in years],
        mapper="survey.Look",
        conf=[*private, PYTHON],
        serialization={"input": "raw", "output": "json"},
        job_env={"requires": ["python-dateutil"]},
    )
    job.run()
    reports = dict(job.cat_output())
    assert sorted(reports) == list(years)
    assert {report["host"] for report in reports.values()} == set(NAMES)
    for report in reports.values():
        assert report["visible"] == [PYTHON]
        assert report["python"] == PYTHON
        assert "/appcache/" in report["dateutil"] or "/filecache/" in report["dateutil"]


def test_ranged_reads_on_a_bare_python(remote, caplog):
    assert_tasks_read_ranges(remote, "in", caplog)


# This one comes last, as it leaves the cluster with one node.
def test_a_node_that_dies_with_its_tasks_changes_no_result(remote, workers):
    class Words(Mapper):
        def map(self, line):
            self.count("lines")
            for word in line.split():
                yield word, 1

        def teardown(self):
            # With all its work done and counted, wait for the test to let this node go on.
            disk = Path(self.conf)
            (disk / f"waiting-{os.environ['mapreduce_task_attempt_id']}").touch()
            while not (disk / "go-on").exists():
                time.sleep(0.1)
            self.count(f"tasks on {socket.gethostname()}")

    class Sum(Reducer):
        def reduce(self, word, counts):
            self.count("words")
            yield word, sum(counts)

    def waiting(node):
        return len(list((workers.folder / node).glob("waiting-*")))

    texts = ["".join(f"w{n % 97} w{n % modulus}\n" for n in range(5000)) for modulus in (3, 5, 7)]
    job = remote.job(
        input_paths=[remote.write(f"in{number}", text) for number, text in enumerate(texts)],
        mapper=Words,
        reducer=Sum,
        conf=str(workers.folder / "disk"),
        num_reducers=2,
        # Or a reducer may take the last container, and idle there until Hadoop turns it out.
        properties={"mapreduce.job.reduce.slowstart.completedmaps": 1},
        serialization={"input": "raw", "output": "json"},
    )
    promise = job.run_async()
    wait_until(lambda: promise.done() or sum(map(waiting, NAMES)) == 3, 180)
    assert not promise.done(), promise.join()
    # The node with only one task also runs the application master.
    survivor, victim = sorted(NAMES, key=waiting)
    workers.kill_node(victim)
    (workers.folder / survivor / "go-on").touch()
    result = promise.join()
    expected = Counter("".join(texts).split())
    assert sorted(job.cat_output()) == sorted(expected.items())
    assert result.counters == {
        "Words": {"lines": 15_000, f"tasks on {survivor}": 3},
        "Sum": {"words": len(expected)},
    }
    assert waiting(victim) == 2
