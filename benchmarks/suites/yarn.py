"""Two workloads on YARN, and HDFS calls. Run it inside `python -m tests.cluster shell --`."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from .. import contenders, inputs, report
from ..contenders import PROGRAMS, PYTHON
from ..measure import BenchmarkError, measure
from ..options import Options
from ..outputs import Digest, as_written, json_fields
from ..race import Contender, race

MEGABYTES = {"wordcount": 200, "join": 60}
CASES = [*MEGABYTES, "fs"]
PEERS = {"scripts": "scripts with no combiner", "mrjob": "mrjob's hadoop runner"}
#: The most of each peer's time that hdpmanager may take.
OVER_PEERS = {"wordcount": {"scripts": 0.4, "mrjob": 0.2}, "join": {"scripts": 1, "mrjob": 1}}
NAMES = [*CASES, *PEERS]
FASTER_THAN_HADOOP_FS = 50
LISTED_FILES = 20


def run(options: Options) -> None:
    home = hadoop_home()
    cases = options.pick(CASES)
    for case, module in (("wordcount", "mrjob"), ("fs", "hdfs_native")):
        if case in cases and not find_spec(module):
            raise BenchmarkError(
                f"{module} is missing: pip install -e '.[hdfs]' -r benchmarks/requirements.txt"
            )
    folder = f"/benchmark-{os.getpid()}"
    _fs(home, "-mkdir", folder)
    try:
        if "fs" in cases:
            _file_system(home, folder, options)
        for workload in filter(MEGABYTES.__contains__, cases):
            _workload(workload, home, f"{folder}/{workload}", options)
    finally:
        _fs(home, "-rm", "-r", "-skipTrash", folder)


def hadoop_home() -> Path:
    from tests.cluster import namespace  # The other suites do without the tests.

    # HADOOP_HOME alone might name a cluster that other people depend on.
    if not (namespace.inside() and os.environ.get("HADOOP_HOME")):
        raise BenchmarkError(
            "this suite runs only on the test cluster: "
            "python -m tests.cluster shell -- python -m benchmarks yarn"
        )
    return Path(os.environ["HADOOP_HOME"])


def _fs(home: Path, *arguments: object) -> None:
    measure([home / "bin/hadoop", "fs", *arguments])


def _workload(workload: str, home: Path, folder: str, options: Options) -> None:
    megabytes, job = MEGABYTES[workload] * options.scale, f"workloads.{workload.upper()}"
    source = inputs.workload(workload, megabytes)
    _fs(home, "-put", source, f"{folder}-input")
    everyone = _contenders(workload, home, f"{folder}-input", f"{folder}-output")
    field = {name: everyone[name] for name in ("hdpmanager", *options.pick(PEERS))}
    expected = contenders.reference(job, source, json_fields)
    runs = race(f"{workload} on YARN", field, expected, options.rounds)

    ours = runs.pop("hdpmanager").seconds
    rows, targets = [["hdpmanager", f"{ours:.1f}", "1.00"]], []
    for name, each in runs.items():
        label, limit = PEERS[name], OVER_PEERS[workload][name]
        rows.append([label, f"{each.seconds:.1f}", f"{each.seconds / ours:.2f}"])
        targets.append(report.at_most(f"time over that of {label}", ours / each.seconds, limit))
    report.heading(f"{workload} on YARN, {megabytes:g} MB, 2 reducers", options.rounds)
    report.table(["Contender", "Seconds", "÷ hdpmanager"], rows)
    report.targets(targets)


def _contenders(workload: str, home: Path, source: str, output: str) -> dict[str, Contender]:
    def on_hdfs(command: Sequence[object], read: Callable[[Path], Digest]) -> Contender:
        def fetch(local: Path) -> Digest:
            _fs(home, "-get", output, local)
            _fs(home, "-rm", "-r", "-skipTrash", output)
            return read(local)

        return Contender(lambda _: command, fetch)

    hadoop = home / "bin/hadoop"
    jar = next(home.glob("share/hadoop/tools/lib/hadoop-streaming-*.jar"))
    # All tasks get the same interpreter.
    manager = json.dumps({"hadoop_home": str(home), "python": PYTHON})
    ours = [*contenders.RUN, f"workloads.{workload.upper()}", source, output, "{}", manager]
    scripts = [
        *(hadoop, "jar", jar, "-files", contenders.SCRIPTS / f"{workload}.py"),
        *("-input", source, "-output", output, "-numReduceTasks", 2),
        *("-mapper", f"{PYTHON} {workload}.py map", "-reducer", f"{PYTHON} {workload}.py reduce"),
    ]
    mrjob = [
        *contenders.mrjob_command(workload, "hadoop"),
        *("--hadoop-bin", hadoop, "--hadoop-streaming-jar", jar),
        *("--output-dir", f"hdfs://{output}", f"hdfs://{source}"),
    ]
    return {
        "hdpmanager": on_hdfs(ours, json_fields),
        "scripts": on_hdfs(scripts, as_written),
        "mrjob": on_hdfs(mrjob, json_fields),
    }


def _file_system(home: Path, folder: str, options: Options) -> None:
    listed = f"{folder}/listed"
    paths = [f"{listed}/{number:02d}.txt" for number in range(LISTED_FILES)]
    _fs(home, "-mkdir", listed)
    _fs(home, "-touchz", *paths)
    expected = {"exists": True, "ls": paths}
    times: dict[tuple[str, str], list[float]] = {}
    for _ in range(options.rounds):
        for client in ("native", "shell"):
            child = measure([PYTHON, PROGRAMS / "fs_calls.py", client, home, listed])
            for call, answer, seconds in map(json.loads, child.stdout.splitlines()):
                if answer != expected[call]:
                    raise BenchmarkError(f"{call} through the {client} client gave {answer}")
                times.setdefault((call, client), []).append(seconds)

    rows, targets = [], []
    for call in expected:
        native, shell = median(times[call, "native"]), median(times[call, "shell"])
        rows.append([f"`{call}`", f"{native * 1000:.2f}", f"{shell * 1000:.0f}"])
        what = f"`{call}`: times faster than `hadoop fs`"
        targets.append(report.at_least(what, shell / native, FASTER_THAN_HADOOP_FS))
    report.paragraph("## HDFS calls")
    report.paragraph(f"The median call of one manager, on a folder of {LISTED_FILES} files.")
    report.table(["Call", "hdfs-native, ms", "`hadoop fs`, ms"], rows)
    report.targets(targets)
