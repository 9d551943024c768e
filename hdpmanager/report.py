"""The report on a finished job's time, records and skew."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hdpmanager.records.values import brief, from_repr
from hdpmanager.worker.outcome import LARGEST_KEYS, ReducerLoad, Tally

#: With fewer values than this, no reducer holds up a job.
_MANY_VALUES = 10_000
_SLOW_SECONDS = 30
_SHARES_SHOWN = 8
_COMBINER = (
    "For a sum, min or max, add the same as a combiner. Check any other combiner with preview."
)

_Table = list[list[str]]


class Report:
    """Shows where a job's time and records went, as a table or as HTML in a notebook.

    After a short job on YARN, the first look at its reducers or keys fetches the tasks' logs.
    """

    #: The wall time of each phase: prepare, sample, map, reduce and publish, if the job had it.
    seconds: dict[str, float]
    #: The records into and out of map, combine and reduce, as ``{phase: (in, out)}``.
    records: dict[str, tuple[int, int]]
    #: The number of bytes that the reducers read, as encoded.
    shuffled_bytes: int

    def __init__(
        self, tally: Tally | None = None, seconds: Mapping[str, float] = {}, reducers: int = 0
    ) -> None:
        self.seconds = dict(seconds)
        self.records = _records(tally, reducers) if tally else {}
        tally = tally or Tally()
        self.shuffled_bytes = tally.shuffled_bytes
        self._reducers = reducers
        self._values = tally.reduce_input
        self._loads = {load.number: load for load in tally.loads}
        self._fetch_loads = None if self._is_whole else tally.fetch_loads
        self._why_not_whole = "the tasks' logs are no longer asked for"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_fetch_loads": None}

    @property
    def _is_whole(self) -> bool:
        return sum(load.values for load in self._loads.values()) == self._values

    def _all_loads(self) -> list[ReducerLoad]:
        if fetch := self._fetch_loads:
            self._fetch_loads = None
            if isinstance(found := fetch(), str):
                self._why_not_whole = found
            else:
                self._loads.update((load.number, load) for load in found)
                self._why_not_whole = "some tasks' logs are gone"
        return [load for _, load in sorted(self._loads.items())]

    @property
    def reducer_shares(self) -> list[float]:
        """Each reducer's share of all values, from 0 to 1. The list is empty if any is unknown."""
        values = {load.number: load.values for load in self._all_loads()}
        count = self._reducers if self._is_whole else 0
        return [values.get(number, 0) / (self._values or 1) for number in range(count)]

    @property
    def largest_keys(self) -> list[tuple[Any, int]]:
        """Up to ten ``(key, number of values)``, largest first, as counted after any combiner."""
        keys = sorted(
            (pair for load in self._all_loads() for pair in load.largest),
            key=lambda pair: (-pair[1], pair[0]),
        )
        return [(from_repr(key), count) for key, count in keys[:LARGEST_KEYS]]

    @property
    def warnings(self) -> list[str]:
        """Warnings about a key or a reducer that holds up the job, with advice."""
        self._all_loads()
        return self._known_warnings()

    def _known_warnings(self) -> list[str]:
        busiest = max(self._loads.values(), key=lambda load: load.values, default=None)
        if not busiest or busiest.values < _MANY_VALUES:
            return []
        key, count = busiest.largest[0]
        is_one_key = 2 * count >= busiest.values
        share = busiest.values / self._values
        if self._reducers > 1:
            holds_up = share >= min(0.7, 2 / self._reducers)
        else:
            holds_up = self.seconds.get("reduce", 0) > max(_SLOW_SECONDS, self.seconds["map"])
        if holds_up and is_one_key:
            return [
                f"the key {brief(from_repr(key), 60)} has {count / self._values:.0%} of all values "
                f"({count:,}), and one reducer must take them all. {_COMBINER} Otherwise, see "
                "the recipe A skewed key."
            ]
        if holds_up:
            return [
                f"reducer {busiest.number} has {share:.0%} of all values, so the job waits for it. "
                f"Raise num_reducers. {_COMBINER}"
            ]
        return []

    def _tables(self) -> list[_Table]:
        phases = [["phase", "seconds", "records in", "records out"]]
        for name in "prepare", "sample", "map", "combine", "reduce", "publish":
            if name in self.seconds or name in self.records:
                time = f"{self.seconds[name]:.1f}" if name in self.seconds else ""
                counts = [f"{count:,}" for count in self.records.get(name, ())] or ["", ""]
                phases.append([name, time, *counts])
        keys = [[brief(key, 40), f"{count:,}"] for key, count in self.largest_keys[:5]]
        return [phases, [["largest keys", "values"], *keys]] if keys else [phases]

    def _notes(self) -> list[str]:
        notes = [f"Shuffled {self.shuffled_bytes:,} bytes."] if self._reducers else []
        shares = list(enumerate(self.reducer_shares))
        if len(shares) > 1:
            shown = sorted(sorted(shares, key=lambda pair: -pair[1])[:_SHARES_SHOWN])
            title = "Reducers' shares" if shown == shares else "The largest shares"
            notes.append(f"{title}: {', '.join(f'{n}: {share:.0%}' for n, share in shown)}.")
        if not self._is_whole:
            notes.append(f"Not every reducer's keys are known: {self._why_not_whole}.")
        return notes + [f"Warning: {text}" for text in self.warnings]

    def __repr__(self) -> str:
        if not self.records:
            return "No task has run."
        return "\n\n".join([*map(_as_text, self._tables()), "\n".join(self._notes())]).rstrip()

    def _repr_html_(self) -> str:
        from html import escape

        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        tables = [
            f"<table><thead>{row(head, 'th')}</thead>"
            f"<tbody>{''.join(row(cells, 'td') for cells in body)}</tbody></table>"
            for head, *body in self._tables()
        ]
        notes = [f"<p>{escape(note)}</p>" for note in self._notes()]
        # Without these classes, a notebook would take text between two dollar signs for a formula.
        page = f'<div class="tex2jax_ignore mathjax_ignore">{"".join(tables + notes)}</div>'
        return page if self.records else f"<p>{self!r}</p>"


def _records(tally: Tally, reducers: int) -> dict[str, tuple[int, int]]:
    if not reducers:
        return {"map": (tally.input_records, tally.output_records)}
    combined = tally.combine_input, tally.combine_output
    return {
        "map": (tally.input_records, tally.reduce_input + combined[0] - combined[1]),
        **({"combine": combined} if any(combined) else {}),
        "reduce": (tally.reduce_input, tally.output_records),
    }


def _as_text(table: _Table) -> str:
    first, *others = (max(map(len, column)) for column in zip(*table))
    lines = (
        "  ".join([name.ljust(first), *map(str.rjust, cells, others)]).rstrip()
        for name, *cells in table
    )
    return "\n".join(lines)
