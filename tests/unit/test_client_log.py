"""Reading the log of ``hadoop jar``."""

from unittest.mock import Mock

from hypothesis import given
from hypothesis import strategies as st

from hdpmanager.engines.hadoop.client_log import ClientLog
from hdpmanager.worker.hosts.streaming import stderr_lines

PREFIX = "2026-01-01 10:00:00,000 INFO mapreduce.Job: "
START = [
    f"{PREFIX}Submitting tokens for job: job_17_0001",
    f"{PREFIX}The url to track the job: http://localhost:8088/proxy/application_17_0001/",
    f"{PREFIX}Running job: job_17_0001",
]
SUCCESS = [f"{PREFIX}Job job_17_0001 completed successfully", f"{PREFIX}Counters: 5"]


def read(*lines):
    log = ClientLog(Mock(), has_reducers=True)
    for line in lines:
        log.read(line)
    return log


def test_a_job_that_succeeds():
    log = read(
        *START,
        *SUCCESS,
        *("\tFile Input Format Counters ", "\t\tBytes Read=9"),
        *("\tFile Output Format Counters ", "\t\tBytes Written=9"),
        *("\tWords (job)", "\t\ta=b=-3"),
        *("\tA Vendor's Own", "\t\tcalls=4"),
        *("\thdpmanager stats", "\t\tinput_records=7"),
    )
    assert (log.job_id, log.state, log.on_yarn) == ("job_17_0001", "SUCCEEDED", True)
    assert log.tracking_url == "http://localhost:8088/proxy/application_17_0001/"
    assert (log.tally.counters, log.tally.input_records) == ({"Words": {"a=b": -3}}, 7)


def test_a_job_that_fails():
    log = read(*START, f"{PREFIX}Job job_17_0001 failed with state KILLED due to: a kill")
    assert (log.state, log.reason, log.has_stats) == ("KILLED", "a kill", False)


def test_what_a_task_prints_is_no_event():
    assert read(*START, stderr_lines.TASK_OUTPUT + SUCCESS[0]).state is None


names = st.text("a ,=\t\n\x7fé", min_size=1) | st.sampled_from(["Job Counters", "a (job)"])


@given(names | st.integers(112, 121).map(lambda size: "g" * size + " (job)"), names)
def test_any_counter_comes_back_by_its_name(group, name):
    [line] = stderr_lines.counter_lines({group: {name: 1}}, for_driver=True)
    shown_group, shown_name, _ = line.removeprefix("reporter:counter:").split(",")
    lines = f"\t{shown_group[:127]}", f"\t\t{shown_name}=1"
    assert read(*START, *SUCCESS, *lines).tally.counters == {group: {name: 1}}
