"""What runs in Spark's own Python worker. It travels by value, and imports nothing of ours.

Spark reuses a worker for jobs with different eggs. So the shim only unpacks the egg, starts
`executor` from it in a new process, and passes rows between that process and Spark.
"""

from __future__ import annotations

import fcntl
import io
import os
import pickle
import shutil
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any

#: A row holds some bytes of one sorted segment. Spark compares the rows of a map task that it runs
#: again with the first ones, so no row may hold an attempt's name, a time or a path.
COLUMNS = {
    "slot": "int32",
    "reducer": "int32",
    "map": "int32",
    "spill": "int32",
    "line_limit": "int64",
    "size": "int64",
    "offset": "int64",
    "data": "binary",
}
#: In an exception's text, a message for the user stands between two of these.
QUOTE = "<hdpmanager>"
#: A run's files leave an executor when none of its tasks has started there for this long.
_IDLE_SECONDS = 60


def task_function(
    job_id: str, archives: Mapping[str, bytes], ticket: bytes, shares: Sequence[bytes] | None
) -> Callable[[Any], Iterator[Any]]:
    """Return a function for ``mapInArrow``. It maps `shares`, or with None it reduces."""

    def run(batches: Any) -> Iterator[Any]:
        if shares is None:
            messages = (batch.to_pydict() for batch in batches)
            yield from _run_executor(job_id, archives, ticket, "reduce", messages)
            return
        for batch in batches:
            for number in batch.column(0).to_pylist():
                share = iter([(number, shares[number])])
                yield from _run_executor(job_id, archives, ticket, "map", share)

    return run


def _run_executor(
    job_id: str, archives: Mapping[str, bytes], ticket: bytes, phase: str, messages: Iterator[Any]
) -> Iterator[Any]:
    arrow = import_module("pyarrow")
    schema = arrow.schema(COLUMNS)
    folder = Path(os.environ["SPARK_LOCAL_DIRS"].split(",")[0], "hdpmanager", job_id)
    with _unpacked(folder, archives) as lock:
        process = subprocess.Popen(
            [sys.executable, str(folder / "egg/__main__.py"), "spark", phase, str(lock.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=folder,
            env=_environment(),
            pass_fds=[lock.fileno()],
            start_new_session=True,  # It must outlive a killed worker, to clear up.
        )
    assert process.stdin and process.stdout
    try:
        with suppress(BrokenPipeError):  # The reply says why.
            pickle.dump(ticket, process.stdin)
            for message in messages:
                pickle.dump(message, process.stdin)
            pickle.dump(None, process.stdin)
            process.stdin.flush()
        while isinstance(reply := _reply(process.stdout), dict):
            yield arrow.RecordBatch.from_pydict(reply, schema)
    finally:
        for pipe in process.stdin, process.stdout:  # The end of its input tells it to stop.
            with suppress(BrokenPipeError):
                pipe.close()
        process.wait()
    if reply is not None:
        raise RuntimeError(QUOTE + reply + QUOTE)


def _reply(pipe: IO[bytes]) -> Any:
    """Return the next rows, or None at the end, or else a text that says what has gone wrong."""
    try:
        return pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        return "a task's process has ended with no word. The executor's log may say why."


def _environment() -> dict[str, str]:
    sparks_secrets = ("PYTHON_WORKER_FACTORY_SECRET", "_SPARK_AUTH_SECRET")
    variables = {name: value for name, value in os.environ.items() if name not in sparks_secrets}
    if "SPARK_USER" in variables:  # A container runs as YARN's user, which HDFS would go by.
        variables.setdefault("HADOOP_USER_NAME", variables["SPARK_USER"])
    return variables


def _unpacked(folder: Path, archives: Mapping[str, bytes]) -> IO[bytes]:
    """Unpack the archives once for each executor. The returned file keeps them while it is open."""
    folder.parent.mkdir(0o700, exist_ok=True)
    with open(folder.parent / ".gate", "wb") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        for other in set(folder.parent.glob("job_*")) - {folder}:
            with suppress(OSError), open(other / "lock", "rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock.fileno()).st_mtime < time.time() - _IDLE_SECONDS:
                    shutil.rmtree(other)
        if not (folder / "lock").exists():
            for name, content in archives.items():
                with zipfile.ZipFile(io.BytesIO(content)) as zipped:
                    for info in zipped.infolist():
                        os.chmod(zipped.extract(info, folder / name), 0o700)
        own = (folder / "lock").open("wb")
        fcntl.flock(own, fcntl.LOCK_SH)
        return own
