"""The jobs of the batches suite."""

from __future__ import annotations

from collections.abc import Iterator

import arrow_code
import pyarrow as pa

from hdpmanager import BatchMapper, Csv, Parquet


class Totals(BatchMapper):
    batch_format = "arrow"

    def map_batch(self, table: pa.Table) -> Iterator[tuple[str, int]]:
        totals = arrow_code.totals(table)
        yield from zip(totals["city"].to_pylist(), totals["amount_sum"].to_pylist())


class Kept(BatchMapper):
    batch_format = "arrow"

    def map_batch(self, table: pa.Table) -> pa.Table:
        return arrow_code.kept(table)


_SUM = {"mapper": Totals, "combiner": sum, "reducer": sum, "num_reducers": 1}
_CSV = Csv(columns=arrow_code.COLUMNS, types={"qty": int, "cents": int})
SUM_PARQUET = {**_SUM, "serialization": {"input": Parquet(arrow_code.COLUMNS), "output": "raw"}}
SUM_CSV = {**_SUM, "serialization": {"input": _CSV, "output": "raw"}}
FILTER = {
    "mapper": Kept,
    "num_reducers": 0,
    "serialization": {"input": "parquet", "output": "parquet"},
}
