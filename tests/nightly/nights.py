"""Input files that change, and a job that keeps up with them although its driver is killed."""

import itertools
import json
import logging
import math
import multiprocessing
import os
import signal
import sys
import threading
from collections import Counter
from pathlib import Path

from hdpmanager import HadoopManager, HadoopRunException
from tests.nightly.jobs import Noting, Sorts

NAMES = ["by/0", "by/1", "by/2"]
_CHILDREN = multiprocessing.get_context("forkserver")
_CHILDREN.set_forkserver_preload(["hdpmanager.job", "tests.nightly.nights"])


def arguments(folder, mode, form="jsonl"):
    common = {
        "input_paths": f"{folder}/in",
        "output_path": f"{folder}/out",
        "conf": f"{folder}/notes",
        "serialization": {"output": form},
    }
    if mode == "partitions":
        return {**common, "mapper": Noting, "partition_by": "day", "overwrite": "partitions"}
    return {**common, "mapper": Sorts, "max_errors": math.inf, "resume": "files"}


def ordered(records):
    return sorted(json.dumps(each, sort_keys=True) for each in records)


def run_and_die(folder, mode, form, moment):
    """Run the job, and die after `moment` seconds, or if it is whole, before that many changes."""
    logging.getLogger("hdpmanager").setLevel("ERROR")
    changes = itertools.count()

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def watch(event, details):
        is_change = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
        if is_change and f"{folder}/out" in str(details) and next(changes) == moment:
            die()

    with HadoopManager(workers=2, split_mb=0.001, tmp_dir=f"{folder}/tmp") as manager:
        job = manager.create_job(**arguments(folder, mode, form))
        sys.addaudithook(watch)
        if isinstance(moment, float):
            timer = threading.Timer(moment, die)
            timer.daemon = True
            timer.start()
        job.run()


class Nights:
    def __init__(self, manager, folder, mode, form="jsonl"):
        self.folder, self.mode, self.form = Path(folder), mode, form
        for name in "in", "notes", "tmp":
            (self.folder / name).mkdir(parents=True)
        self.job = manager.create_job(**arguments(folder, mode, form))
        self.files, self._clock = {}, itertools.count(10**9)
        self.write("first", [{"n": 1, "day": 0}])

    def write(self, name, rows):
        self.files[name] = rows
        path = self.folder / "in" / name
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        os.utime(path, (0, next(self._clock)))

    def remove(self, name):
        if self.files.pop(name, None) is not None:
            (self.folder / "in" / name).unlink()

    def kill(self, moment):
        """Start a run, and return whether it was killed before its end."""
        run = _CHILDREN.Process(
            target=run_and_die, args=(self.folder, self.mode, self.form, moment)
        )
        run.start(), run.join()
        assert run.exitcode in (0, -signal.SIGKILL)
        return bool(run.exitcode)

    def read(self):
        """What a reader gets from each output, which is None if it is refused."""
        found = {}
        for name in [None, *NAMES] if self.mode == "files" else [None]:
            try:
                found[name] = ordered(self.job.cat_output(name))
            except HadoopRunException as error:
                assert "is not whole" in str(error) or "there is no" in str(error), error
                found[name] = None
        return found

    def expected(self, before):
        """What a finished run makes of the outputs `before`, worked out with no job."""
        rows = [row for each in self.files.values() for row in each]
        if self.mode == "partitions":
            days = {row["day"] for row in rows}
            kept = [row for row in map(json.loads, before[None] or ()) if row["day"] not in days]
            return {None: ordered(kept + rows)}
        good = [row for row in rows if row["n"] % 7]
        named = {n: ordered({"n": r["n"]} for r in good if n == f"by/{r['n'] % 3}") for n in NAMES}
        return {None: ordered({**row, "share": 7 // (row["n"] % 7)} for row in good), **named}


def kill_at_random(nights, kills, chance):
    """Return how often a kill has left the old output, the new one, or one that is refused."""
    seen, numbers = Counter(), itertools.count(2)
    before = nights.read()
    while sum(seen.values()) < kills:
        for name in chance.sample("abcdefghijkl", chance.randint(1, 6)):
            rows = [
                {"n": next(numbers), "day": chance.randrange(4)} for _ in range(chance.randrange(6))
            ]
            nights.write(name, rows) if chance.random() < 0.75 else nights.remove(name)
        wanted, was_killed = nights.expected(before), True
        while was_killed and sum(seen.values()) < kills and chance.random() < 0.85:
            moment = chance.uniform(0, 0.25) if chance.random() < 0.5 else chance.randrange(25)
            was_killed, now = nights.kill(moment), nights.read()
            assert all(now[name] in (before[name], wanted[name], None) for name in now), moment
            if was_killed:
                seen["new" if now == wanted else "old" if now == before else "refused"] += 1
        result = nights.job.run()
        before = nights.read()
        assert before == wanted
        if nights.mode == "files":
            good = sum(count for name, count in result.counters["Sorts"].items() if "day" in name)
            assert good == result.stats["output_records"] == len(wanted[None])
    return seen
