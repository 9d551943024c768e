"""The jobs of the batches suite on other tools. Arguments: TOOL JOB INPUT OUTPUT

A sum is written as lines of a city and its total, and the filter's rows as Parquet.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from glob import glob

HDP_PROGRAMS = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "hdp")
sys.path.append(HDP_PROGRAMS)


def write_totals(totals: Iterable[tuple[str, int]], output: str) -> None:
    os.mkdir(output)
    with open(f"{output}/part-00000", "w", encoding="utf-8") as out:
        out.writelines(f"{city}\t{total}\n" for city, total in totals)


def duckdb(job: str, source: str, output: str) -> None:
    import duckdb

    connection = duckdb.connect(config={"threads": 2, "preserve_insertion_order": False})
    read = connection.read_csv if job == "sum_csv" else connection.read_parquet
    rows = read(f"{source}/*").filter("qty > 2")
    if job == "filter":
        os.mkdir(output)
        rows.write_parquet(f"{output}/part-00000.parquet")
    else:
        write_totals(rows.aggregate("city, sum(qty * cents)", "city").fetchall(), output)


def one_file(job: str, path: str, target: str) -> Counter:
    import arrow_code
    import pyarrow as pa
    from pyarrow import csv, parquet

    pa.set_cpu_count(1)
    totals = Counter()
    if job == "sum_csv":
        options = csv.ConvertOptions(include_columns=arrow_code.COLUMNS)
        batches = csv.open_csv(
            path, csv.ReadOptions(use_threads=False, block_size=2**24), convert_options=options
        )
    else:
        file = parquet.ParquetFile(path)
        columns = None if job == "filter" else arrow_code.COLUMNS
        batches = file.iter_batches(500_000, columns=columns, use_threads=False)
    if job == "filter":
        with parquet.ParquetWriter(target, file.schema_arrow) as out:
            for batch in batches:
                out.write(arrow_code.kept(batch))
        return totals
    for batch in batches:
        some = arrow_code.totals(batch)
        totals.update(dict(zip(some["city"].to_pylist(), some["amount_sum"].to_pylist())))
    return totals


def pool(job: str, source: str, output: str) -> None:
    from multiprocessing import get_context

    paths = sorted(glob(f"{source}/*"))
    calls = [(job, path, f"{output}/part-{n:05d}.parquet") for n, path in enumerate(paths)]
    if job == "filter":
        os.mkdir(output)
    with get_context("fork").Pool(2) as workers:
        totals = sum(workers.starmap(one_file, calls, 1), Counter())
    if job != "filter":
        write_totals(totals.items(), output)


def dask(job: str, source: str, output: str) -> None:
    from dask import dataframe

    columns = ["city", "qty", "cents"]
    if job == "sum_csv":
        rows = dataframe.read_csv(f"{source}/*", usecols=columns, keep_default_na=False)
    else:
        rows = dataframe.read_parquet(source, columns=None if job == "filter" else columns)
    rows = rows[rows.qty > 2]
    if job == "filter":
        rows.to_parquet(output, write_index=False, name_function="part-{}.parquet".format)
    else:
        amounts = rows.assign(amount=rows.qty * rows.cents)
        write_totals(amounts.groupby("city").amount.sum().compute().items(), output)


def spark(job: str, source: str, output: str) -> None:
    os.environ.update(PYSPARK_PYTHON=sys.executable, PYTHONPATH=HDP_PROGRAMS)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    import arrow_code
    from pyspark.sql import SparkSession

    session = SparkSession.builder.master("local[2]").config(map=_SPARK_SETTINGS).getOrCreate()
    if job == "sum_csv":
        schema = "id long, city string, user long, qty long, cents long, day date"
        rows = session.read.csv(source, schema, header=True)
    else:
        rows = session.read.parquet(source)
    if job == "filter":
        rows.mapInArrow(lambda batches: map(arrow_code.kept, batches), rows.schema).write.parquet(
            output
        )
    else:
        totals = rows.select(*arrow_code.COLUMNS).mapInArrow(
            lambda batches: (each for b in batches for each in arrow_code.totals(b).to_batches()),
            "city string, amount_sum long",
        )
        write_totals(totals.groupBy("city").sum("amount_sum").collect(), output)
    session.stop()


_SPARK_SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "500000",
}

if __name__ == "__main__":
    {"duckdb": duckdb, "pool": pool, "dask": dask, "spark": spark}[sys.argv[1]](*sys.argv[2:])
