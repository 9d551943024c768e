"""The query that Spark runs, and the archives that travel inside it."""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

from hdpmanager.egg.archive import archive
from hdpmanager.engines.base import Work
from hdpmanager.engines.spark import shim
from hdpmanager.engines.spark.session import Session
from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.paths import Paths
from hdpmanager.fs.without_hadoop import HDFS_NATIVE
from hdpmanager.interpreter import PICKLE_PROTOCOL
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.libraries import LIBRARIES_LINK
from hdpmanager.records.lines import MB
from hdpmanager.records.splits import Piece

#: Both stages hold the archives, and Spark Connect takes a plan of 128 MB at most.
_MOST_ARCHIVE_BYTES = 60 * MB
_SPARKS_TYPES = {"int32": "int", "int64": "long", "binary": "binary"}


def archives_for(
    work: Work, session: Session, paths: Paths, python: str | None
) -> dict[str, bytes]:
    """Return the egg and the libraries that executors may lack, zipped, by their folders' names.

    Spark's own ways to ship files last for the whole session, whose jobs have different eggs.
    """
    pieces, folders = work.pieces + work.side_pieces, {"egg": work.plan.egg}
    if python or not session.is_in_this_machine:
        libraries = work.libraries(pieces) - {ARROW}  # Spark's executors need that themselves.
        used = map(paths.qualified, [work.staging, *(piece.path for piece in pieces)])
        if any(path.startswith("hdfs:") for path in used):
            libraries.add(HDFS_NATIVE)
        if gathered := work.gather(libraries):
            folders[LIBRARIES_LINK] = gathered
    archives = {name: archive(folder).read_bytes() for name, folder in folders.items()}
    if (size := sum(map(len, archives.values()))) > _MOST_ARCHIVE_BYTES:
        raise InvalidJobError(
            f"the job's code and libraries take {size // MB} MB, and the Spark engine ships at "
            f"most {_MOST_ARCHIVE_BYTES // MB}. Install large libraries on the executors and leave "
            "them out of requires, and name large data in files."
        )
    return archives


def query_for(
    spark: Any,
    job_id: str,
    archives: Mapping[str, bytes],
    ticket: bytes,
    shares: Sequence[Sequence[Piece]],
    reducers: int,
) -> Any:
    import_module("pyspark.cloudpickle").register_pickle_by_value(shim)
    schema = ", ".join(f"`{name}` {_SPARKS_TYPES[kind]}" for name, kind in shim.COLUMNS.items())
    pickled = [pickle.dumps(share, PICKLE_PROTOCOL) for share in shares]
    tasks = spark.range(0, len(shares), 1, len(shares))
    rows = tasks.mapInArrow(shim.task_function(job_id, archives, ticket, pickled), schema)
    if not reducers:
        return rows
    reduce = shim.task_function(job_id, archives, ticket, None)
    return rows.repartition(reducers, "slot").mapInArrow(reduce, schema)
