import threading

import pytest

from hdpmanager.fs.side_by_side import side_by_side


def test_requests_overlap_and_their_answers_keep_the_order():
    together = threading.Barrier(4, timeout=30)
    assert side_by_side(lambda n: (together.wait(), -n)[1], range(8), 4) == [-n for n in range(8)]


def test_an_error_ends_the_requests():
    asked = []
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda n: asked.append(n) or 1 / 0, range(1000), 4)
    assert len(asked) <= 4
