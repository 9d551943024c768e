"""The peak of any process against memory_mb, on jobs that do not fit in it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .. import contenders, inputs, report
from ..options import Options
from ..outputs import Digest, as_written, digest, read_lines
from ..race import race

MEMORY_MB = 256  # The default, which programs/hdp/run.py keeps.
RECORDS = 20_000_000


class Case(NamedTuple):
    title: str
    job: str
    source: Path
    #: Of the lines as written. The plain loop would need many GB here, and decoding them minutes.
    expected: Digest


def large_join(scale: float) -> Case:
    job, copies = "workloads.JOIN", 100
    small = inputs.workload("join", 10 * scale)
    source = inputs.repeated_join(small, copies)
    output = contenders.reference(job, small, lambda folder: b"\n".join(read_lines(folder)))
    blocks = inputs.with_other_people(output, copies)
    expected = digest(line for block in blocks for line in block.splitlines())
    megabytes = sum(path.stat().st_size for path in source.iterdir()) / 10**6
    return Case(f"join, {megabytes:,.0f} MB", job, source, expected)


def distinct_keys(scale: float) -> Case:
    count = max(1, round(RECORDS * scale))
    expected = digest(b'"%d"\t1' % number for number in inputs.distinct_numbers(count))
    title = f"{count:,} distinct keys, with a combiner"
    return Case(title, "workloads.WORDCOUNT", inputs.numbers(count), expected)


def one_key(scale: float) -> Case:
    count = max(1, round(RECORDS * scale))
    expected = digest([b"%d\t%d" % (count, sum(inputs.distinct_numbers(count)))])
    title = f"one key with {count:,} sorted values"
    return Case(title, "one_key.ONE_KEY", inputs.numbers(count), expected)


CASES: dict[str, Callable[[float], Case]] = {
    "join": large_join,
    "keys": distinct_keys,
    "values": one_key,
}
NAMES = list(CASES)


def run(options: Options) -> None:
    rows, targets = [], []
    for name in options.pick(CASES):
        title, job, source, expected = CASES[name](options.scale)
        field = {"hdpmanager": contenders.hdpmanager(job, source, as_written)}
        result = race(title, field, expected, options.rounds)["hdpmanager"]
        rows.append([title, f"{result.seconds:.1f}", f"{result.peak_mib / MEMORY_MB:.2f}"])
        targets.append(report.at_most(f"{title}: peak MiB", result.peak_mib, MEMORY_MB))
    report.heading("Memory", options.rounds)
    report.table(["Job", "Seconds", "Largest process ÷ `memory_mb`"], rows)
    report.targets(targets)
