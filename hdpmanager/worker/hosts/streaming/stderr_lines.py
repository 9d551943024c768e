"""What a task writes on standard error under Streaming: ``reporter:`` lines, and its outcome.

``reporter:`` lines have no escapes, so awkward characters are swapped out.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from hdpmanager.worker.outcome import (
    DETAILS,
    MAX_COUNTER_GROUP,
    Counters,
    Failure,
    Outcome,
    Tally,
)

#: The line with a task's outcome starts with this. The outcome's numbers travel as counters.
OUTCOME = "hdpmanager:outcome:"
#: On YARN, a task may also leave that line beside its parts, in a file in this folder.
OUTCOMES_FOLDER = "_outcomes"
#: A reduce task that has run this long leaves an outcome file for its load, as that costs little.
LONG_TASK_SECONDS = 60
#: This precedes all that user code prints, so that none of it is taken for a ``reporter:`` line.
TASK_OUTPUT = "| "
#: This precedes what the library itself logs on standard error.
TASK_LOG = TASK_OUTPUT + "hdpmanager: "

#: This counter group, like the reserved ones below, is in the client's log but is not the user's.
STATS_GROUP = "hdpmanager stats"
_RESERVED_GROUPS = frozenset(
    {
        STATS_GROUP,
        "File System Counters",
        "Job Counters",
        "Map-Reduce Framework",
        "Shuffle Errors",
        "File Input Format Counters",
        "File Output Format Counters",
    }
)

#: This mark follows each of the user's groups, as a vendor's Hadoop adds groups of its own.
_USERS = " (job)"

# A character moves to the private use area, which keeps a name's length.
_SHIFT = 0xF000
_HIDE = {code: _SHIFT + code for code in (*range(32), ord(","), 127)}
_SHOW = {_SHIFT + code: code for code in range(128)}


def is_reserved(group: str) -> bool:
    return group.strip() in _RESERVED_GROUPS or group.startswith("org.apache.hadoop.")


def hide(text: str) -> str:
    if text[0].isascii() and (text[0] == " " or is_reserved(text)):
        text = chr(_SHIFT + ord(text[0])) + text[1:]
    return text.translate(_HIDE)


def show(text: str) -> str:
    return text.translate(_SHOW)


def counter_line(group: str, name: str, amount: int) -> str:
    return f"reporter:counter:{group},{name},{amount}"


def users_group(shown: str) -> str | None:
    """Return the user's name for a logged group, or None. A long name has no room for the mark."""
    return show(shown.removesuffix(_USERS)) if shown.endswith(_USERS) or _is_long(shown) else None


def _is_long(group: str) -> bool:
    return len(group.encode("utf-16-le", "replace")) // 2 + len(_USERS) > MAX_COUNTER_GROUP


def counter_lines(counters: Counters, for_driver: bool = False) -> Iterator[str]:
    for group, names in counters.items():
        shown = hide(group)
        if for_driver:
            shown = (
                shown.replace("(", chr(_SHIFT + ord("("))) if _is_long(shown) else shown + _USERS
            )
        for name, amount in names.items():
            yield counter_line(shown, hide(name), amount)


def status_line(text: str) -> str:
    return "reporter:status:" + " ".join(text.split())


def outcome_line(outcome: Outcome) -> str:
    import json

    failure = outcome.failure and outcome.failure._asdict()
    return OUTCOME + json.dumps([outcome.tally.as_json(DETAILS), failure])


def find_outcomes(log: str) -> Iterator[Outcome]:
    for line in log.split("\n"):
        if line.startswith(OUTCOME):
            with suppress(ValueError):  # A log may be cut anywhere.
                yield _outcome(line.removeprefix(OUTCOME))


def _outcome(text: str) -> Outcome:
    import json

    tally, failure = json.loads(text)
    return Outcome(Tally.from_json(tally), failure and Failure.from_json(failure))
