"""Whatever has happened before, a run gives what a run from scratch gives."""

import random
import secrets

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hdpmanager import TaskError
from tests.nightly.nights import NAMES, Nights, arguments, kill_at_random, ordered
from tests.support import slow_property

NAME = st.sampled_from("abcd")
ROW = st.fixed_dictionaries(
    {"n": st.integers(1, 15), "day": st.integers(0, 2)},
    optional={"x": st.sampled_from([1, 0.5]), "y": st.just("y")},
)
STEP = st.one_of(
    st.tuples(st.just("write"), NAME, st.lists(ROW, max_size=4)),
    st.tuples(st.just("write"), NAME, st.lists(ROW, max_size=4)),
    st.tuples(st.just("remove"), NAME),
    st.tuples(st.just("fail"), NAME),
    st.tuples(st.just("kill"), st.integers(0, 20)),
    st.tuples(st.just("run")),
)


def all_of(job):
    result = job.run()
    outputs = [ordered(job.cat_output(name)) for name in (None, *NAMES)]
    return outputs, ordered(job.cat_skipped()), result.counters, result.stats


@slow_property
@given(st.lists(STEP, min_size=5, max_size=12), st.sampled_from(["jsonl", "avro"]))
def test_any_history_ends_as_a_run_from_scratch(local, tmp_path, steps, form):
    folder = tmp_path / secrets.token_hex(4)
    nights = Nights(local.manager, folder, "files", form)
    from_scratch = local.job(
        **{**arguments(folder, "files", form), "resume": False, "output_path": None}
    )
    for action, *details in *steps, ["run"]:
        if action == "run":
            assert all_of(nights.job) == all_of(from_scratch)
        elif action == "fail":
            nights.write(details[0], [{"n": 1, "day": 1}])
            (trap := folder / "notes" / details[0]).touch()
            with pytest.raises(TaskError):
                nights.job.run()
            trap.unlink()
        else:
            getattr(nights, action)(*details)
    assert nights.job.run().resumed
    assert sorted(path.name for path in folder.iterdir()) == ["in", "notes", "out", "tmp"]


@pytest.mark.parametrize("mode", ["files", "partitions"])
def test_random_kills_lose_and_double_nothing(local, tmp_path, mode):
    seen = kill_at_random(Nights(local.manager, tmp_path / "nights", mode), 12, random.Random(1))
    assert seen["old"] + seen["refused"]
