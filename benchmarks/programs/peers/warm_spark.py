"""One workload, three ways, in one warm session. Arguments: WORKLOAD INPUT OUTPUT ROUNDS

It prints a line of JSON for each run, with the contender, its output's folder and its seconds.
"""

import json
import os
import sys
import time
from pathlib import Path

import with_spark
from pyspark.sql import DataFrame, SparkSession, functions

from hdpmanager import HadoopManager

sys.path.insert(0, str(Path(__file__).parent.parent / "hdp"))
import workloads

EVENT = "site string, geo struct<country: string>, response struct<bytes: long>"


def with_dataframes(session: SparkSession, workload: str, source: str) -> DataFrame:
    if workload == "wordcount":
        words = session.read.text(source).selectExpr("explode(split(value, ' ')) word")
        return words.where("word != ''").groupBy("word").count()
    if workload == "logs":
        events = session.read.json(source, EVENT)
        return events.groupBy("site", "geo.country").agg(functions.sum("response.bytes"))
    rows = session.read.csv(source, "person string, text string, amount long")
    place = functions.expr("coalesce(max(if(amount is null, text, null)), 'unknown')")
    return rows.groupBy("person").agg(place, functions.expr("coalesce(sum(amount), 0)"))


def main(workload: str, source: str, output: str, rounds: str) -> None:
    os.environ.update(SPARK_LOCAL_IP=with_spark.LOOPBACK, PYSPARK_PYTHON=sys.executable)
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # Spark's workers import with_spark.
    settings = {f"spark.driver.{name}": with_spark.LOOPBACK for name in ("host", "bindAddress")}
    settings.update({"spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"})
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()

    def ours(folder: str) -> None:
        with HadoopManager(spark=session) as manager:
            job = getattr(workloads, workload.upper())
            manager.create_job(input_paths=source, output_path=folder, num_reducers=2, **job).run()

    def rdds(folder: str) -> None:
        lines = session.sparkContext.textFile(f"file://{source}", 2)
        getattr(with_spark, workload)(lines).saveAsTextFile(f"file://{folder}")

    def dataframes(folder: str) -> None:
        frame = with_dataframes(session, workload, f"file://{source}")
        frame.write.csv(f"file://{folder}", sep="\t", quote="")

    for number in range(int(rounds) + 1):
        for contender in ours, rdds, dataframes:
            folder, start = f"{output}/{contender.__name__}-{number}", time.monotonic()
            contender(folder)
            if number:  # The first round only warms the session.
                print(json.dumps([contender.__name__, folder, time.monotonic() - start]))
    session.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
