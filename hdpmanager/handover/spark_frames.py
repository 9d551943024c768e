"""A table that a job has written, as a DataFrame of Spark's."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.records.formats.arrow.base import ArrowFormat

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
