"""The Arrow code that every contender of the batches suite runs on each batch."""

import pyarrow as pa
import pyarrow.compute as pc

COLUMNS = ["city", "qty", "cents"]


def kept(table: pa.Table) -> pa.Table:
    return table.filter(pc.greater(table["qty"], 2))


def totals(table: pa.Table) -> pa.Table:
    table = kept(table)
    amounts = pa.table({"city": table["city"], "amount": pc.multiply(table["qty"], table["cents"])})
    return amounts.group_by("city", use_threads=False).aggregate([("amount", "sum")])
