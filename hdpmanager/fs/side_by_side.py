"""Making many requests to a remote store at once, since each spends its time waiting."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

REQUESTS_AT_ONCE = 16


def side_by_side(
    request: Callable[[T], R], items: Iterable[T], at_once: int = REQUESTS_AT_ONCE
) -> list[R]:
    """Return the answer for each item, in order. The first error ends the requests."""
    waiting = list(items)
    untaken, answers = iter(range(len(waiting))), dict[int, R]()
    errors: list[BaseException] = []

    def work() -> None:
        try:
            while not errors and (index := next(untaken, None)) is not None:
                answers[index] = request(waiting[index])
        except BaseException as error:
            errors.append(error)

    # A pool would refuse to work once the program is ending, which a running job may outlast.
    helpers = []
    with suppress(RuntimeError):  # If no thread can start, this one does it all.
        for _ in range(min(at_once, len(waiting)) - 1):
            (helper := Thread(target=work)).start()
            helpers.append(helper)
    work()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return [answers[index] for index in range(len(waiting))]
