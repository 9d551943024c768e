"""Fixed costs and growth: a tiny job, a task's start, ten times the input, many files."""

from __future__ import annotations

import shutil
import venv
from collections.abc import Callable
from statistics import median

from .. import contenders, inputs, report
from ..contenders import PROGRAMS, PYTHON
from ..measure import BenchmarkError, measure, scratch
from ..options import Options
from ..outputs import json_fields
from ..race import race

OPEN_FILES = 256
WORDCOUNT = "workloads.WORDCOUNT"

#: Seconds by what took them, and rows of targets.
Findings = tuple[dict[str, float], list[report.Row]]


def hello(options: Options) -> Findings:
    with scratch() as folder:
        (folder / "lines.txt").write_text("a b\nb c\nc c\n")
        command = [PYTHON, PROGRAMS / "hello/job.py", folder / "lines.txt"]
        measure(command)  # Python compiles the library on its first use.
        runs = [measure(command) for _ in range(options.rounds)]
    for each in runs:
        if each.stdout != "a 1\nb 2\nc 3\n":
            raise BenchmarkError(f"the three-line job printed {each.stdout!r}")
    seconds = median(each.seconds for each in runs)
    return {"three-line job": seconds}, [report.at_most("three-line job, seconds", seconds, 1)]


def seconds_between_tasks(driver: object, python: object) -> list[float]:
    job = measure([driver, PROGRAMS / "task_start/job.py", python])
    moments = sorted(map(float, job.stdout.split()))
    return [later - earlier for earlier, later in zip(moments, moments[1:])]


def task_start(options: Options) -> Findings:
    """From one empty task to the next on one worker, so its end and the scheduling count too."""
    tasks, bare = [], []
    with scratch() as folder:
        # With nothing installed: .pth files would add the same time to both, and flatter the ratio.
        venv.create(folder / "venv", symlinks=True)
        python = folder / "venv/bin/python"
        for _ in range(options.rounds):
            tasks += seconds_between_tasks(PYTHON, python)
            bare += [measure([python, "-c", "pass"]).seconds for _ in range(10)]
    times = {"one empty task, start to next start": median(tasks), "`python -c pass`": median(bare)}
    return times, [report.at_most("a task over `python -c pass`", median(tasks) / median(bare), 4)]


def growth(options: Options) -> Findings:
    times, targets = {}, []
    for workload in ("wordcount", "join"):
        job, seconds = f"workloads.{workload.upper()}", []
        for megabytes in (20 * options.scale, 200 * options.scale):
            source, title = inputs.workload(workload, megabytes), f"{workload}, {megabytes:g} MB"
            field = {"hdpmanager": contenders.hdpmanager(job, source)}
            expected = contenders.reference(job, source, json_fields)
            times[title] = race(title, field, expected, options.rounds)["hdpmanager"].seconds
            seconds.append(times[title])
        what = f"{workload}: time for ten times the input"
        targets.append(report.at_most(what, seconds[1] / seconds[0], 12))
    return times, targets


def many_files(options: Options) -> Findings:
    megabytes, count = 10 * options.scale, max(1, round(10_000 * options.scale))
    whole = inputs.workload("wordcount", megabytes)
    pieces = inputs.small_files(whole, count)
    field = {
        "one file": contenders.hdpmanager(WORDCOUNT, whole, open_files=OPEN_FILES),
        f"{count:,} files": contenders.hdpmanager(WORDCOUNT, pieces, open_files=OPEN_FILES),
        "200 reducers": contenders.hdpmanager(
            WORDCOUNT, whole, open_files=OPEN_FILES, num_reducers=200
        ),
    }
    title = f"wordcount, {megabytes:g} MB"
    runs = race(title, field, contenders.reference(WORDCOUNT, whole, json_fields), options.rounds)
    one, many, _ = (each.seconds for each in runs.values())
    return {f"{title}, {name}": each.seconds for name, each in runs.items()}, [
        report.at_most(f"{count:,} files, seconds (twice one file's, plus 1)", many, 2 * one + 1),
        # A run that fails under the limit ends the suite before this.
        [f"{count:,} files, and 200 reducers", "both ran", f"{OPEN_FILES} open files", "met"],
    ]


def one_more_file(options: Options) -> Findings:
    """With resume="files": all files at first, and then one new file. Each has 100 KB of logs."""
    count = max(2, round(10_000 * options.scale))
    [sample] = inputs.small_files(inputs.workload("logs", 0.1), 1).iterdir()
    with scratch() as folder:
        (logs := folder / "logs").mkdir()
        job = contenders.hdpmanager("workloads.LOG_PAIRS", logs, resume="files")
        seconds = []
        for numbers in range(count), [count]:
            for number in numbers:
                shutil.copy(sample, logs / f"{number:05d}")
            seconds.append(measure(job.command(folder / "output")).seconds)
        parts = [path.read_bytes() for path in (folder / "output").glob("part-*")]
    if len(parts) != count + 1 or len(set(parts)) != 1:
        raise BenchmarkError("the files, which are all alike, have not each given the same part")
    times = dict(zip([f"{count:,} files of logs", "the same and one more, resumed"], seconds))
    return times, [report.at_most("one more file over all files", seconds[1] / seconds[0], 0.05)]


CASES: dict[str, Callable[[Options], Findings]] = {
    "hello": hello,
    "task": task_start,
    "growth": growth,
    "files": many_files,
    "resume": one_more_file,
}
NAMES = list(CASES)


def run(options: Options) -> None:
    findings = [CASES[name](options) for name in options.pick(CASES)]
    report.heading("Start and growth", options.rounds)
    rows = [[what, f"{seconds:.3f}"] for times, _ in findings for what, seconds in times.items()]
    report.table(["Case", "Seconds"], rows)
    report.targets(row for _, targets in findings for row in targets)
