"""What the driver does for a job over a made-up listing, with no Hadoop and no data.

Usage: python -m tests.cluster_runs.simulation FILES TERABYTES FORMAT

The store counts its requests and answers at once. In place of Hadoop, empty parts appear.
"""

import io
import json
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

from hdpmanager import File, HadoopManager
from hdpmanager.engines.hadoop.engine import HadoopEngine
from hdpmanager.engines.hadoop.file_systems import FileSystems
from hdpmanager.fs.paths import parent
from hdpmanager.fs.ranges import open_by_ranges
from hdpmanager.fs.store import DirectStore
from tests.support import write_files

FILES_IN_A_FOLDER = 100
HADOOPS_BLOCK = 2**27


class CountingStore(DirectStore):
    def __init__(self):
        self.requests, self.fetched = [], []
        self._folders = defaultdict(dict)

    def add(self, path, size=None):
        mode = "drwxr-xr-x" if size is None else "-rw-r--r--"
        if parent(path) not in self._folders and parent(path) != "/":
            self.add(parent(path))
        self._folders[parent(path)][path] = File(mode, 1, "", "", size or 0, datetime.min, path)

    def stat(self, path):
        self.requests.append("look")
        return self._folders.get(parent(path), {}).get(path)

    def children(self, folder, matches=bool):
        self.requests.append("list")
        files = self._folders.get(folder, {}).values()
        return [file for file in files if matches(file.path.rpartition("/")[2])]

    def open_sized(self, path, size):
        def fetch(start, end):
            self.requests.append("read")
            self.fetched.append(end - start)
            return bytes(end - start)

        self.requests.append("open")
        return open_by_ranges(fetch, size)

    @contextmanager
    def create(self, path):
        self.requests.append("write")
        yield io.BytesIO()

    def mkdir(self, path, private=False):
        self.requests.append("write")

    def rename(self, source, target):
        self.requests.append("write")

    def remove(self, paths, trash=False):
        self.requests += ["write"] * len(paths)


def simulate(count, terabytes, form, folder):
    store, found = CountingStore(), {}
    size = int(terabytes * 10**12 / count)
    for number in range(count):
        store.add(f"/table/day={number // FILES_IN_A_FOLDER}/{number}.data", size)

    def in_place_of_hadoop(engine, work, submission, log, files):
        words = " ".join(submission.prepare())
        smallest = re.search(r"split\.minsize=(\d+)", words)
        split = int(smallest[1]) if smallest else HADOOPS_BLOCK
        routes = submission.routes
        found["tasks"] = len(routes.listed) + sum(-(-f.size // split) for f in routes.piped)
        found["command_bytes"] = len(words)
        listed = (piece for pieces in routes.listed for piece in pieces)
        found["bytes_given_out"] = sum(p.end - p.start for p in listed) + size * len(routes.piped)

    site = "<configuration><property><name>fs.defaultFS</name><value>hdfs://nowhere:1</value>"
    write_files(folder, {"etc/hadoop/core-site.xml": f"{site}</property></configuration>"})
    write_files(folder, {"bin/hadoop": "", "hadoop-streaming.jar": ""})
    Path(folder, "bin/hadoop").chmod(0o755)
    with (
        patch.object(FileSystems, "_store_of", lambda *_: store),
        patch.object(HadoopEngine, "_run_job", in_place_of_hadoop),
        # As if tasks ran here, since zipping libraries takes the same time for any input.
        HadoopManager(folder, hadoop_job_tracker="local", python=sys.executable) as manager,
    ):
        job = manager.create_job(
            input_paths="/table/**/*.data", serialization={"input": form}, output_path="/out"
        )
        start = time.monotonic()
        job.run()
        found["seconds"] = round(time.monotonic() - start, 1)
    # The peak in getrusage would be that of the process that started this one, if it was larger.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return {
        **found,
        "requests": Counter(store.requests),
        "fetched_mib": sum(store.fetched) // 2**20,
        "peak_mib": int(peak[1]) // 2**10,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        print(json.dumps(simulate(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3], home)))
