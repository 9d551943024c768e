"""The workloads on PySpark's RDDs, with 2 cores. Arguments: WORKLOAD INPUT OUTPUT"""

import json
import os
import sys
from operator import add

from pyspark import RDD, SparkConf, SparkContext

LOOPBACK = "127.0.0.1"


def wordcount(lines: RDD) -> RDD:
    counts = lines.flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(add, 2)
    return counts.map(lambda item: f"{item[0]}\t{item[1]}")


def traffic(line: str) -> tuple:
    event = json.loads(line)
    return (event["site"], event["geo"]["country"]), event["response"]["bytes"]


def logs(lines: RDD) -> RDD:
    totals = lines.map(traffic).reduceByKey(add, 2)
    return totals.map(lambda item: f"{item[0][0]}\t{item[0][1]}\t{item[1]}")


def tag(line: str) -> tuple:
    fields = line.split(",")
    if len(fields) == 2:
        return fields[0], (0, fields[1])
    return fields[0], (1, fields[1], int(fields[2]))


def spending(group: tuple) -> str:
    person, values = group
    place, total = "unknown", 0
    for value in sorted(values):
        if value[0] == 0:
            place = value[1]
        else:
            total += value[2]
    return f"{person}\t{place}\t{total}"


def join(lines: RDD) -> RDD:
    return lines.map(tag).groupByKey(2).map(spending)


def main(workload: str, source: str, output: str) -> None:
    os.environ.update(SPARK_LOCAL_IP=LOOPBACK, PYSPARK_PYTHON=sys.executable)
    conf = SparkConf().setMaster("local[2]").setAppName(workload)
    conf.set("spark.driver.bindAddress", LOOPBACK).set("spark.driver.host", LOOPBACK)
    conf.set("spark.ui.enabled", "false")
    with SparkContext(conf=conf) as spark:
        # With a scheme, or a Hadoop configuration on this machine could send them to its cluster.
        lines = spark.textFile(f"file://{source}", 2)
        result = {"wordcount": wordcount, "logs": logs, "join": join}[workload](lines)
        result.saveAsTextFile(f"file://{output}")


if __name__ == "__main__":
    main(*sys.argv[1:])
