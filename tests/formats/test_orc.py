"""What is particular to ORC."""

from datetime import datetime, time, timezone

import pyarrow
import pytest

from hdpmanager import Orc, RecordError
from hdpmanager.testing import simulate
from tests.formats.samples import ROWS, as_orc


def test_folders_add_their_columns_as_in_parquet(local):
    local.write("t/day=a%2Fb/000000_0", as_orc(ROWS[:2]))
    assert list(local.fs.cat("t", Orc(["day", "id"]))) == [{"id": n, "day": "a/b"} for n in "01"]
    assert list(local.fs.cat("t", Orc(["day"]))) == [{"day": "a/b"}] * 2


def test_times_are_pythons_own():
    rows = [
        {"at": datetime(1969, 1, 2, 3, 4, 5, 6), "in": [datetime(2024, 1, 1, tzinfo=timezone.utc)]}
    ]
    [found] = simulate(rows, serialization={"output": "orc"}).output
    assert [found, type(found["at"]), type(found["in"][0])] == [rows[0], datetime, datetime]


def test_nanoseconds_are_cut(local):
    local.write("in", as_orc(pyarrow.table({"at": pyarrow.array([1999], "timestamp[ns]")})))
    if int(pyarrow.__version__.split(".")[0]) < 25:
        with pytest.raises(RecordError, match="Install pyarrow 25"):
            list(local.fs.cat("in", "orc"))
    else:
        assert list(local.fs.cat("in", "orc")) == [{"at": datetime(1970, 1, 1, microsecond=1)}]


def test_a_year_that_pyarrow_cannot_read_is_never_another(local):
    with pytest.raises(RecordError, match=r"out of range|1678"):
        list(local.fs.cat(local.write("in", as_orc([{"at": datetime(9999, 12, 31)}])), "orc"))


@pytest.mark.parametrize("value", [time(1), datetime(9999, 12, 31)])
def test_what_orc_cannot_give_back_is_not_written(value):
    with pytest.raises(RecordError, match=r"'a'.*write Parquet"):
        simulate([{"a": value}], serialization={"output": "orc"})
