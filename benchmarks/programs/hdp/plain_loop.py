"""The yardstick: a job's own map and reduce around a dict of lists, in one process.

Arguments: MODULE.JOB INPUT [OUTPUT_FILE]. Timed runs name no output, so they serialize nothing and
write nothing.
"""

import gc
import json
import os
import sys
from collections import defaultdict
from importlib import import_module


def main(name: str, source: str, output: str = "") -> None:
    gc.disable()
    module, name = name.split(".")
    job = getattr(import_module(module), name)
    map_, reduce = job["mapper"]().map, job["reducer"]().reduce
    is_raw = job.get("serialization", {}).get("input") == "raw"

    groups = defaultdict(list)
    for file in sorted(os.listdir(source)):
        with open(os.path.join(source, file), encoding="utf-8") as lines:
            for line in lines:
                for key, value in map_(line[:-1] if is_raw else json.loads(line)):
                    groups[key].append(value)
    if job.get("sort_values"):
        for values in groups.values():
            values.sort()

    if output:
        encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
        with open(output, "w", encoding="utf-8") as out:
            for key, values in groups.items():
                for record in reduce(key, iter(values)):
                    out.write("\t".join(map(encode, record)) + "\n")
    else:
        for key, values in groups.items():
            for _ in reduce(key, iter(values)):
                pass


if __name__ == "__main__":
    main(*sys.argv[1:])
