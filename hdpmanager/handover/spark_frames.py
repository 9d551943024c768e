"""Keeping the types of a table that goes from a job to Spark, or from Spark to a job."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.paths import child
from hdpmanager.fs.store import Store
from hdpmanager.fs.stored_columns import stored_columns
from hdpmanager.globs import escape
from hdpmanager.records.formats.arrow import schemas
from hdpmanager.records.formats.arrow.base import ArrowFormat
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.base import Reading
from hdpmanager.records.formats.parquet import Parquet

#: Spark has these names for the types of partition columns. Any other column stays text.
_SPARKS_TYPES = {"int": "long", "float": "double", "bool": "boolean", "date": "date"}


def format_name(written: Any) -> str:
    if not isinstance(written, ArrowFormat):
        raise InvalidJobError(
            "to_spark needs an output with typed columns. Write it with serialization="
            '{"output": "parquet"}, or as ORC.'
        )
    return (written.suffix or "").removeprefix(".")


def spark_frame(
    session: Any, name: str, pattern: str, folder: str, partitions: Mapping[str, str | None]
) -> Any:
    """Load the parts that `pattern` matches below `folder`."""
    # Spark would take the columns from one file, and a later partition may have gained a column.
    reader = session.read.format(name).options(basePath=folder, mergeSchema=bool(partitions))
    frame = reader.load(pattern)
    if not partitions:
        return frame
    # Spark would guess each partition column's type, and so take the text "007" for the number 7.
    types = import_module("pyspark.sql.types")
    texts = [types.StructField(column, types.StringType()) for column in partitions]
    stored = [field for field in frame.schema if field.name not in partitions]
    frame = reader.schema(types.StructType([*stored, *texts])).load(pattern)
    for column, kind in partitions.items():
        if kind in _SPARKS_TYPES:
            quoted = "`" + column.replace("`", "``") + "`"
            frame = frame.withColumn(column, frame[quoted].cast(_SPARKS_TYPES[kind]))
    return frame


def parquet_for(frame: Any, store: Store, folder: str) -> Parquet:
    """Return the format that reads what Spark has written of a DataFrame.

    Spark stores its usual timestamp with no zone. Read like that, it would go back as another type.
    """
    kinds = {field.name: field.dataType.jsonValue() for field in frame.schema}
    if "'timestamp'" not in str(kinds):
        return Parquet()
    [file, *_] = store.glob([child(escape(folder), "part-*")])
    stored = schemas.from_text(stored_columns(store, file, Parquet(), Reading()) or "")
    return Parquet(schema={each.name: _with_zones(each.type, kinds[each.name]) for each in stored})


def _with_zones(stored: Any, kind: Any) -> Any:
    """Return an Arrow type whose times are in UTC wherever Spark's type, in JSON, has instants."""
    arrow = ARROW.load()
    if not isinstance(kind, dict):
        return arrow.timestamp("us", "UTC") if kind == "timestamp" else stored
    if kind["type"] == "array":
        return arrow.list_(_with_zones(stored.value_type, kind["elementType"]))
    if kind["type"] == "map":
        key = _with_zones(stored.key_type, kind["keyType"])
        return arrow.map_(key, _with_zones(stored.item_type, kind["valueType"]))
    if kind["type"] == "struct":
        pairs = zip(stored, kind["fields"])
        return arrow.struct({each.name: _with_zones(each.type, own["type"]) for each, own in pairs})
    return stored
