"""One contract for every host. Whole jobs check each of them on its real engine."""

import gzip
import io
from pathlib import Path
from types import SimpleNamespace

import pytest

from hdpmanager.options.job import JobOptions
from hdpmanager.records.splits import Piece
from hdpmanager.worker.host import SharedInputs
from hdpmanager.worker.hosts.channel import Status
from hdpmanager.worker.hosts.local.host import LocalHost, LocalRun, LocalTask
from hdpmanager.worker.hosts.memory import MemoryHost, MemoryRun
from hdpmanager.worker.hosts.streaming.files import Reach
from hdpmanager.worker.hosts.streaming.host import StreamingHost, StreamingRun
from hdpmanager.worker.outcome import Failure, Outcome, Tally
from hdpmanager.worker.spec import Source, Spec

DATA = b"1\n2\n"
NUMBER = 3


class Harness:
    """Stands where the engine does: it makes a host, and sees what that has committed."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch
        self.piece = Piece.whole(0, str(folder / "in"), len(DATA))
        self.shared = SharedInputs({"side": [self.piece]})
        self.sent = []
        self.channel = SimpleNamespace(send=self.sent.append)
        Path(self.piece.path).write_bytes(DATA)

    def files(self):
        paths = (path for path in (self.folder / "out").rglob("*") if path.is_file())
        found = {str(path.relative_to(self.folder / "out")): path.read_bytes() for path in paths}
        return {name: data for name, data in found.items() if not name.startswith("_attempt-")}

    def tallies(self):
        return [each.tally for each in self.sent if isinstance(each, Outcome)]


class Local(Harness):
    def host(self, spec):
        staging, compression = str(self.folder / "out"), spec.options.compression
        run = LocalRun(spec, {}, self.shared, "job_1_1", "name", staging, compression)
        host = LocalHost(run, LocalTask("reduce", NUMBER), str(self.folder))

        def receive(message):
            self.sent.append(message)
            if isinstance(message, Outcome):
                host.settle_files(has_succeeded=not message.failure)

        host.channel = SimpleNamespace(send=receive)
        return host


class Streaming(Harness):
    def host(self, spec):
        self.monkeypatch.chdir(self.folder)
        self.monkeypatch.setenv("mapreduce_job_id", "job_local1_1")
        self.monkeypatch.setenv("mapreduce_task_partition", str(NUMBER))
        self.monkeypatch.setenv("mapreduce_task_output_dir", f"file:{self.folder}/out")
        run = StreamingRun(spec, [], shared=self.shared, reach=Reach(hadoop_fs=("hadoop", "fs")))
        return StreamingHost(run, "reduce", self.channel, io.BytesIO(), io.BytesIO())


class Memory(Harness):
    def host(self, spec):
        self.run = MemoryRun(spec, {"side": [1, 2]})
        self.run.files[self.piece.path] = DATA
        return MemoryHost(self.run, "reduce", NUMBER)

    def files(self):
        return {name: data for name, data in self.run.files.items() if name != self.piece.path}

    def tallies(self):
        return [self.run.tally]


@pytest.fixture(params=[Local, Streaming, Memory])
def harness(request, tmp_path, monkeypatch):
    return request.param(tmp_path, monkeypatch)


@pytest.fixture
def host(harness):
    """Its output is in a codec that Hadoop lacks, so that every host writes the parts itself."""
    return harness.host(Spec(JobOptions(compression="xz"), side_inputs={"side": Source()}))


def test_it_says_which_task_this_is(host):
    assert (host.phase, host.number, host.feeds_reducers) == ("reduce", NUMBER, False)
    assert host.part_name().startswith("part-00003")


def test_it_opens_any_range_of_a_file(host, harness):
    with host.open(harness.piece) as file:
        file.seek(2)
        assert file.read(1) == b"2"


def test_it_reads_a_side_input_any_number_of_times(host):
    assert [list(host.side_records("side", print)) for _ in range(2)] == [[1, 2], [1, 2]]


def test_files_show_only_when_the_attempt_is_committed(host, harness):
    with host.create("é/a b") as file:
        file.write(b"\r\0")
    with host.part("a.gz") as write:
        write(DATA)
    assert harness.files() == {}
    host.commit(Outcome(Tally()))
    files = harness.files()
    assert (files.pop("é/a b"), gzip.decompress(files.pop("a.gz")), files) == (b"\r\0", DATA, {})


def test_a_failed_attempt_leaves_nothing(host, harness):
    with host.main_part() as write:
        write(DATA)
    host.commit(Outcome(Tally(), Failure("on purpose")))
    assert harness.files() == {}


@pytest.mark.parametrize("data", [DATA, b""])
def test_the_main_part_is_made_by_its_first_bytes(host, harness, data):
    with host.main_part() as write:
        write(data)
    host.commit(Outcome(Tally()))
    assert list(harness.files()) == ([host.part_name()] if data else [])


def test_it_reports_the_tally_and_each_new_status(host, harness):
    tally = Tally()
    tally.count(*host.fit_counter("group", "name"), 2)
    for text in "a", "a", "b":
        host.status(text)
    host.commit(Outcome(tally))
    assert [each.counters for each in harness.tallies()] == [{"group": {"name": 2}}]
    statuses = [each.text for each in harness.sent if isinstance(each, Status)]
    assert statuses == ([] if isinstance(harness, Memory) else ["a", "b"])
