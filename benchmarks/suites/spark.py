"""Three workloads in a warm Spark session: on hdpmanager, on RDDs and with DataFrames."""

from __future__ import annotations

import json
from pathlib import Path
from statistics import median

from .. import contenders, inputs, report
from ..measure import BenchmarkError, measure, scratch
from ..options import Options
from ..outputs import as_written, json_fields
from .peers import MEGABYTES

NAMES = list(MEGABYTES)
OVER_RDDS = {"wordcount": 0.75, "logs": 0.9, "join": 0.35}


def run(options: Options) -> None:
    rows, targets = [], []
    for workload in options.pick(NAMES):
        ours, rdds, frames = map(median, _times(workload, options).values())
        rows.append([workload, *(f"{seconds:.1f}" for seconds in (ours, rdds, frames))])
        targets.append(report.at_most(f"{workload} over RDDs", ours / rdds, OVER_RDDS[workload]))
    report.paragraph("## In one warm Spark session, with 2 cores")
    report.paragraph(f"Seconds of one job, the median of {options.rounds}. All were checked.")
    report.table(["Workload", "hdpmanager", "RDDs", "DataFrames"], rows)
    report.targets(targets)


def _times(workload: str, options: Options) -> dict[str, list[float]]:
    source = inputs.workload(workload, MEGABYTES[workload] * options.scale)
    expected = contenders.reference(f"workloads.{workload.upper()}", source, json_fields)
    program, times = contenders.PROGRAMS / "peers/warm_spark.py", {}
    with scratch() as folder:
        done = measure([contenders.PYTHON, program, workload, source, folder, options.rounds])
        for name, output, seconds in map(json.loads, done.stdout.splitlines()):
            if (json_fields if name == "ours" else as_written)(Path(output)) != expected:
                raise BenchmarkError(f"{workload}: the output of {name} is wrong")
            times.setdefault(name, []).append(seconds)
    return times
