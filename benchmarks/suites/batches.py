"""Arrow code in a BatchMapper against other tools, rows of Parquet, and combiner=sum."""

from __future__ import annotations

from pathlib import Path

from .. import contenders, inputs, report
from ..contenders import PROGRAMS, PYTHON
from ..measure import measure, scratch
from ..options import Options
from ..outputs import Digest, as_written, json_fields, parquet_rows
from ..race import Contender, race

#: Each job has its input's format and number of rows, and a target for its time over DuckDB's.
JOBS = {
    "sum_parquet": ("parquet", 40_000_000, 2.8),
    "sum_csv": ("csv", 10_000_000, 1.7),
    "filter": ("parquet", 40_000_000, 1.5),
}
PEERS = {"duckdb": "DuckDB", "pool": "A bare pool", "dask": "dask.dataframe", "spark": "mapInArrow"}
#: Each job has the job whose plain loop it races, its input's MB, and a target.
SUMS = {
    "words": ("workloads.SUMMED_WORDS", "workloads.WORDCOUNT", 60, 0.45),
    "word_pairs": ("shapes.SUMMED_BIGRAMS", "shapes.BIGRAMS", 15, 0.55),
}
CASES = [*JOBS, *SUMS, "rows", "growth"]
NAMES = [*CASES, *PEERS]


def run(options: Options) -> None:
    rows: list[report.Row] = []
    targets: list[report.Row] = []
    for name in options.pick(CASES):
        case = _batches if name in JOBS else _sums if name in SUMS else _CASES[name]
        runs, found = case(name, options)
        rows += [
            [name, who, f"{run.seconds:.2f}", f"{run.peak_mib:.0f}"] for who, run in runs.items()
        ]
        targets += found
    report.heading("Batches", options.rounds)
    report.table(["Job", "By", "Seconds", "Peak MiB"], rows)
    report.targets(targets)


def _peer(tool: str, job: str, source: Path) -> Contender:
    command = [PYTHON, PROGRAMS / "peers/on_tables.py", tool, job, source]
    return Contender(lambda output: [*command, output], _reader(job))


def _reader(job: str):
    return parquet_rows if job == "filter" else as_written


def _ours(job: str, source: Path) -> Contender:
    return contenders.hdpmanager(f"batches.{job.upper()}", source, _reader(job))


def _expected(job: str, source: Path) -> Digest:
    with scratch() as folder:
        measure(_peer("duckdb", job, source).command(folder / "output"))
        return _reader(job)(folder / "output")


def _batches(job: str, options: Options):
    suffix, count, over_duckdb = JOBS[job]
    source = inputs.sales_table(int(count * options.scale), suffix)
    field = {"hdpmanager": _ours(job, source)}
    field.update({PEERS[tool]: _peer(tool, job, source) for tool in options.pick(PEERS)})
    runs = race(job, field, _expected(job, source), options.rounds)
    limits = {"DuckDB": over_duckdb, "A bare pool": 1.15}
    ours = runs["hdpmanager"].seconds
    return runs, [
        report.at_most(f"{job}: time over {who}", ours / run.seconds, limits.get(who, 1))
        for who, run in list(runs.items())[1:]
    ]


def _sums(name: str, options: Options):
    job, plain, megabytes, limit = SUMS[name]
    source = inputs.workload("wordcount", megabytes * options.scale)
    field = {
        "hdpmanager": contenders.hdpmanager(job, source),
        "The plain loop": contenders.plain_loop(plain, source),
    }
    runs = race(name, field, contenders.reference(plain, source, json_fields), options.rounds)
    ours, loop = (run.seconds for run in runs.values())
    return runs, [report.at_most(f"{name}: time over the plain loop's", ours / loop, limit)]


def _rows(name: str, options: Options):
    """The filter with an ordinary mapper, beside the release in --earlier if one is named."""
    source = inputs.sales_table(int(4_000_000 * options.scale), "parquet")
    field = {"hdpmanager": contenders.hdpmanager("workloads.FILTER", source, parquet_rows)}
    if options.earlier:
        field["The earlier release"] = contenders.with_python(options.earlier, field["hdpmanager"])
    runs = race(name, field, _expected("filter", source), options.rounds)
    ours, *earlier = (run.seconds for run in runs.values())
    return runs, [
        report.at_most("rows: time over the earlier release's", ours / t, 0.6) for t in earlier
    ]


def _growth(name: str, options: Options):
    runs, targets = {}, []
    for job, (suffix, count, _) in JOBS.items():
        peaks = []
        for rows in int(count * options.scale) // 5, 2 * int(count * options.scale):
            source, title = inputs.sales_table(rows, suffix), f"{job}, {rows:,} rows"
            runs.update(race(name, {title: _ours(job, source)}, _expected(job, source), 1))
            peaks.append(runs[title].peak_mib)
        targets.append(
            report.at_most(f"{job}: memory for ten times the rows", peaks[1] / peaks[0], 1.25)
        )
    return runs, targets


_CASES = {"rows": _rows, "growth": _growth}
