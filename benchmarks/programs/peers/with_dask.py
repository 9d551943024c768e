"""The workloads on dask.bag, with 2 processes. Arguments: WORKLOAD INPUT OUTPUT"""

import json
import sys
from operator import add, itemgetter
from pathlib import Path

import dask
import dask.bag
from dask.bag import Bag


def wordcount(lines: Bag) -> Bag:
    counts = lines.map(str.split).flatten().frequencies()
    return counts.map(lambda item: f"{item[0]}\t{item[1]}")


def logs(lines: Bag) -> Bag:
    totals = lines.map(json.loads).foldby(
        lambda event: (event["site"], event["geo"]["country"]),
        lambda total, event: total + event["response"]["bytes"],
        initial=0,
        combine=add,
        combine_initial=0,
    )
    return totals.map(lambda item: f"{item[0][0]}\t{item[0][1]}\t{item[1]}")


def tag(line: str) -> tuple:
    fields = line.rstrip("\n").split(",")
    if len(fields) == 2:
        return fields[0], 0, fields[1]
    return fields[0], 1, fields[1], int(fields[2])


def spending(person: str, rows: list) -> str:
    place, total = "unknown", 0
    for row in sorted(rows):
        if row[1] == 0:
            place = row[2]
        else:
            total += row[3]
    return f"{person}\t{place}\t{total}"


def join(lines: Bag) -> Bag:
    return lines.map(tag).groupby(itemgetter(0), npartitions=2).starmap(spending)


def main(workload: str, source: str, output: str) -> None:
    files = sorted(Path(source).iterdir())
    # By default a file is one partition, and the scheduler hands one process six tasks at a time.
    # Either would leave the second process idle.
    blocksize = sum(file.stat().st_size for file in files) // 4 + 1
    with dask.config.set(scheduler="processes", num_workers=2, chunksize=1):
        lines = dask.bag.read_text([str(file) for file in files], blocksize, encoding="utf-8")
        result = {"wordcount": wordcount, "logs": logs, "join": join}[workload](lines)
        result.to_textfiles(f"{output}/part-*", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
