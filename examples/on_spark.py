"""A table of Spark's catalog goes through a job, and back into the catalog.

Run it with python, or with spark-submit.
"""

from hdpmanager import HadoopManager, Parquet


def by_city(order):
    yield order["city"], order["amount"]


if __name__ == "__main__":
    from pyspark.sql import SparkSession

    session = SparkSession.builder.enableHiveSupport().getOrCreate()
    rows = [("Haifa", 4.5), ("Malmö", 12.0), ("Haifa", 8.0)]
    orders = session.createDataFrame(rows, "city string, amount double")
    orders.write.saveAsTable("orders", format="hive", mode="overwrite")

    with HadoopManager(spark=session) as manager:
        job = manager.create_job(
            input_paths=manager.input_from(session.table("orders")),
            mapper=by_city,
            reducer=len,
            serialization={"output": Parquet(["city", "orders"])},
        )
        job.run()
        job.to_spark().write.saveAsTable("counts", mode="overwrite")
    print(sorted(map(tuple, session.table("counts").collect())))
