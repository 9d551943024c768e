"""Data that is in memory or in Spark, as an input."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hdpmanager.engines.base import Engine
from hdpmanager.errors import InvalidJobError, os_errors
from hdpmanager.fs.scratch import Scratch
from hdpmanager.globs import escape
from hdpmanager.handover.spark_frames import parquet_for
from hdpmanager.interpreter import integers_of_any_size
from hdpmanager.options import checks
from hdpmanager.options.input import Input
from hdpmanager.records.formats import make_format
from hdpmanager.records.formats.arrow.columns import rows_of
from hdpmanager.records.formats.arrow.frames import table_of_frame
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.base import RecordFormat, Writing
from hdpmanager.records.libraries import Library
from hdpmanager.records.values import brief, is_table

#: A row group is the least that a task reads, so small ones let all cores share a table.
_GROUP_ROWS = 50_000


def stored_as_input(data: Any, chosen: Any, mapper: Any, engine: Engine, scratch: Scratch) -> Input:
    scratch.make_outputs_folder()
    folder = scratch.new_output_path()
    if any(each.__module__.startswith("pyspark.") for each in type(data).__mro__):
        _refuse_unless_storable(data, chosen, engine)
        data.write.parquet(engine.paths.qualified(folder))
        return Input(escape(folder), parquet_for(data, engine.store, folder), mapper)
    local = scratch.new_folder("input")
    try:
        with os_errors("write the data"):
            serializer = _write(data, chosen, local / "data")
        engine.store.put(local, folder)
    finally:
        scratch.discard(local)
    return Input(escape(folder), serializer, mapper, encoding="utf-8")


def _refuse_unless_storable(frame: Any, chosen: Any, engine: Engine) -> None:
    if not hasattr(type(frame), "write"):
        raise InvalidJobError(
            f"input_from takes Spark's DataFrame, not a {type(frame).__name__} from "
            f"{type(frame).__module__}. Convert it first, as with toDF() or to_spark()."
        )
    if engine.spark is None:
        raise InvalidJobError(
            "input_from takes Spark's DataFrame only on the Spark engine. Make the manager with "
            "spark=session, or give frame.toPandas()."
        )
    if chosen not in (None, "parquet"):
        raise InvalidJobError("Spark's DataFrame is kept as Parquet, so leave out serializer")


def _write(data: Any, chosen: Any, path: Path) -> Any:
    """Write the data as one file, and return what reads it."""
    if is_table(type(data)):
        table = (
            ARROW.load().table(data) if hasattr(type(data), "num_rows") else table_of_frame(data)
        )
        if chosen is None:
            Library("pyarrow.parquet", "parquet").load().write_table(table, path, _GROUP_ROWS)
            return "parquet"
        data = rows_of(table)
    elif hasattr(type(data), "columns"):  # Such a table would be iterated by its columns.
        raise InvalidJobError(
            f"input_from takes pandas' and Arrow's tables, not one from {type(data).__module__}. "
            "Convert it first, as with compute() or to_arrow()."
        )
    elif isinstance(data, (str, bytes, Mapping)) or not isinstance(data, Iterable):
        raise InvalidJobError(
            f"input_from takes records or a table, not {brief(data)}. Give a text's splitlines(), "
            "or a dict's items(). A path goes straight into input_paths."
        )
    elif chosen is None:
        # As the one field of its line, any record comes back as it was, even an empty tuple.
        data, chosen = ((record,) for record in data), "pickle"
    chosen = checks.serializers("serializer", {"output": chosen})["output"]
    with path.open("wb") as file, integers_of_any_size():
        writer = make_format(chosen).writer(file.write, Writing())
        writer.consume(data)
        writer.close()
    return chosen.as_written() if isinstance(chosen, RecordFormat) else chosen
