"""Making many requests to a remote store at once, since each spends its time waiting."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

REQUESTS_AT_ONCE = 16
#: Requests are queued in rounds of this many, so that the queue's memory stays small.
_ROUND = 1000


def side_by_side(
    request: Callable[[T], R], items: Iterable[T], at_once: int = REQUESTS_AT_ONCE
) -> list[R]:
    """Return the answer for each item, in order. The first error ends the requests."""
    waiting = list(items)
    if len(waiting) < 2 or at_once < 2:
        return list(map(request, waiting))
    from concurrent.futures import ThreadPoolExecutor

    answers: list[R] = []
    with ThreadPoolExecutor(at_once) as pool:
        for start in range(0, len(waiting), _ROUND):
            some = waiting[start : start + _ROUND]
            try:
                coming = pool.map(request, some)
            except RuntimeError:  # No thread starts during the clean-up at exit.
                coming = map(request, some)
            answers += coming
    return answers
