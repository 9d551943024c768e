"""What `HadoopJob.explain` returns."""

from __future__ import annotations

from typing import NamedTuple


class Verdict(NamedTuple):
    """Says whether one job of a chain would run."""

    #: The job's name.
    name: str
    #: Whether the job would run, rather than keep its output.
    runs: bool
    #: Why it would, or why not.
    reason: str


class Explanation(list[Verdict]):
    """Is a list with a `Verdict` for each job of a chain, in order. It prints as a table."""

    def __repr__(self) -> str:
        rows = [("Job", "Runs", "Reason")]
        rows += [(each.name, "yes" if each.runs else "no", each.reason) for each in self]
        width = max(len(name) for name, _, _ in rows)
        return "\n".join(f"{name:{width}}  {runs:4}  {reason}" for name, runs, reason in rows)
