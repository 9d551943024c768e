"""The same records as a file of each format, written without hdpmanager."""

import csv
import io
import json

import fastavro
import pyarrow
import pyarrow.orc
import pyarrow.parquet

ROWS = [
    {"id": str(number), "text": text}
    for number, text in enumerate(["a", 'b,"c"', "\r\n1,x\r", "日本", ""] * 4)
]
AVRO_SCHEMA = {
    "type": "record",
    "name": "Row",
    "fields": [{"name": name, "type": "string"} for name in ROWS[0]],
}


def as_csv(rows, **dialect):
    file = io.StringIO(newline="")
    writer = csv.DictWriter(file, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue().encode()


def as_json(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def as_parquet(rows, **options):
    file = io.BytesIO()
    table = rows if isinstance(rows, pyarrow.Table) else pyarrow.Table.from_pylist(rows)
    pyarrow.parquet.write_table(table, file, **{"row_group_size": 3, **options})
    return file.getvalue()


def as_orc(rows):
    """Each few rows make a stripe."""
    file = io.BytesIO()
    table = rows if isinstance(rows, pyarrow.Table) else pyarrow.Table.from_pylist(rows)
    pyarrow.orc.write_table(table, file, stripe_size=1, batch_size=3)
    return file.getvalue()


def as_avro(rows, codec="snappy", schema=AVRO_SCHEMA):
    file = io.BytesIO()
    fastavro.writer(file, schema, rows, codec, sync_interval=20)
    return file.getvalue()
