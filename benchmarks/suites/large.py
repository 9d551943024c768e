"""What a job on HDFS reads, and the driver's own time. Run it as the yarn suite is run."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

from hdpmanager import HadoopManager, Parquet

from .. import report
from ..contenders import PYTHON
from ..measure import BenchmarkError, scratch
from ..options import Options
from .yarn import hadoop_home

NAMES = ["columns", "files"]
LARGEST_SPLIT = "mapreduce.input.fileinputformat.split.maxsize"
COLUMNS, TASKS, ROWS_IN_A_GROUP = 10, 8, 125_000


def run(options: Options) -> None:
    # On YARN, HDFS would also serve the job's own jars and libraries.
    with HadoopManager(hadoop_home(), hadoop_job_tracker="local", python=PYTHON) as manager:
        for name in options.pick(NAMES):
            with scratch() as folder:
                {"columns": _columns, "files": _files}[name](manager, folder, options.scale)


def _columns(manager: HadoopManager, folder: Path, scale: float) -> None:
    import pyarrow.parquet

    from tests.cluster.daemons import bytes_served

    rows, file = int(5_000_000 * scale), folder / "table.parquet"

    def column() -> Any:
        values = pyarrow.py_buffer(os.urandom(8 * rows))
        return pyarrow.Array.from_buffers(pyarrow.int64(), rows, [None, values])

    table = pyarrow.table({f"c{number}": column() for number in range(COLUMNS)})
    pyarrow.parquet.write_table(table, file, ROWS_IN_A_GROUP, use_dictionary=False)
    size = file.stat().st_size
    job = manager.create_job(
        input_paths=manager.upload(file),
        mapper=lambda row: iter(()),
        serialization={"input": Parquet(["c2", "c7"])},
        properties={LARGEST_SPLIT: size // TASKS},
    )
    before = bytes_served()
    if job.run().stats["input_records"] != rows:
        raise BenchmarkError("the job has not read every row")
    served, parts = bytes_served() - before, manager.fs.ls(f"{job.get_output_path()}/part-*")
    report.paragraph(f"## 2 of 10 columns of {size / 10**6:.0f} MB, in {len(list(parts))} tasks")
    report.targets([report.at_most("bytes served, over the columns'", served / (size / 5), 1.3)])


def _files(manager: HadoopManager, folder: Path, scale: float) -> None:
    rows, seconds = [], []
    for count in int(1000 * scale), int(10_000 * scale):
        for number in range(count):
            path = folder / f"{count}/{number // 100}/{number}.csv"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("n\n1\n")
        start = time.monotonic()
        uploaded = manager.upload(folder / str(count))
        upload = time.monotonic() - start
        job = manager.create_job(
            input_paths=f"{uploaded}/**/*.csv",
            mapper=lambda row: (0, int(row["n"])),
            reducer=sum,
            serialization={"input": "csv"},
        )
        phases = job.run().report.seconds
        if list(job.cat_output()) != [(0, count)]:
            raise BenchmarkError(f"the sum over {count} files is wrong")
        seconds.append(phases["prepare"] + phases["publish"])
        rows.append([f"{count:,}", f"{upload:.1f}", f"{seconds[-1]:.1f}"])
    report.paragraph("## Many files")
    report.paragraph("The driver's time includes the start of Hadoop's client.")
    report.table(["Files", "Upload, seconds", "Driver, seconds"], rows)
    growth = report.at_most("growth for ten times the files", seconds[1] / seconds[0], 10)
    report.targets([report.at_most("the driver's seconds", seconds[1], 10), growth])
