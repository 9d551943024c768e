"""The public object for one output of a job."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from hdpmanager import globs
from hdpmanager.errors import (
    HadoopFileNotFoundError,
    InvalidJobError,
    OutputExistsError,
    RecordError,
)
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.files import HadoopFs
from hdpmanager.fs.listing import check_empty_output, check_empty_table, without_named
from hdpmanager.fs.matching import unambiguous, walk
from hdpmanager.fs.paths import LOCAL, PathLike, Paths, base_name, child
from hdpmanager.fs.stored_columns import read_table_file, written_table
from hdpmanager.records.formats import FormatLike, make_format
from hdpmanager.records.formats.base import Reading, RecordFormat, names_or_none
from hdpmanager.records.parts import JOB_FILE, LISTING_NAME, SKIPPED_FOLDER, TABLE_NAME
from hdpmanager.running.chain import Node
from hdpmanager.warning import warn

if TYPE_CHECKING:
    import pandas


class JobOutput:
    """Represents one output of a job, from `HadoopJob.output`. It can stand wherever a job can."""

    def __init__(self, fs: HadoopFs, node: Node, name: str, spark: Any = None) -> None:
        self._fs = fs
        self._spark = spark
        self._node = node
        self._plan = node.plan
        self._name = name

    def __repr__(self) -> str:
        return f"<JobOutput {self._name!r} of {self._plan.name}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, JobOutput) and (other._node, other._name) == (
            self._node,
            self._name,
        )

    def __hash__(self) -> int:
        return hash((self._node, self._name))

    def get_output_path(self) -> str:
        """Return the output's folder, which is known before the job runs."""
        return child(self._plan.output_path, self._name) if self._name else self._plan.output_path

    def cat_output(self) -> Iterator[Any]:
        """Lazily yield the output's records: a tuple for two or more fields, else the value."""
        plan = self._plan
        form = make_format(
            "json" if self._name == SKIPPED_FOLDER else plan.serializer_of(self._name)
        )
        return self._read(form, plan.spec.output_reading)

    def _stored_lines(self) -> Iterator[bytes]:
        """Yield the output's lines as stored. Latin-1 takes every byte to a character and back."""
        lines = self._read(make_format("raw"), Reading("latin-1", is_trusted=True))
        return (line.encode("latin-1") + b"\n" for line in lines)

    def _read(self, form: RecordFormat, reading: Reading) -> Iterator[Any]:
        plan, store = self._plan, self._fs._store
        place = plan.output_path, self._name
        try:
            pattern = without_named(store, plan.output_pattern(self._name), plan.output_path)
            table, if_none = None, partial(check_empty_output, store, *place)
            if plan.options.partition_by and not self._name:
                types = read_table_file(store, plan.output_path)
                table = written_table(types, plan.options.partition_by)
                if_none = partial(check_empty_table, store, plan.output_path)
            yield from self._fs._cat(pattern, form, reading, if_none, table)
        except HadoopFileNotFoundError:
            advice = "Run the job first."
            if plan.is_temporary:
                advice = (
                    "It is temporary, so it is there only after the job has run and until the "
                    "manager is closed. To keep it, set output_path."
                )
            raise HadoopFileNotFoundError(
                f"there is no output {plan.output_path}. {advice}"
            ) from None

    def save(
        self,
        path: PathLike,
        columns: Iterable[str] | None = None,
        *,
        escape_formulas: bool = True,
        serializer: FormatLike | None = None,
        encoding: str = "utf-8",
    ) -> None:
        """Write the output as one local file, in order, whole or not at all, replacing any old one.

        :param path: The file's suffix picks the format and the codec, as in ``totals.csv.gz``.
        :param columns: Names for the fields of a tuple, or the keys to take from a dict.
        :param escape_formulas: In CSV, put ``'`` before text that a spreadsheet would compute.
        :param serializer: A format with settings, in place of the one that the suffix picks.
        :param encoding: For Excel, which garbles accents without a BOM, give ``"utf-8-sig"``.
        """
        from hdpmanager.handover.saving import save

        target = Paths().absolute(path)
        self._refuse_own_files(target)
        names = names_or_none("save", columns)
        save(
            self.cat_output(),
            self._plan.spec.output,
            target,
            names,
            escape_formulas,
            serializer,
            encoding,
        )

    def _refuse_own_files(self, target: str) -> None:
        if os.path.exists(target):
            if not (os.path.isfile(target) or os.path.isdir(target)):
                raise OutputExistsError(f"{target} is a pipe or a device, and save writes files")
            for path in self._local_inputs():
                if os.path.exists(path) and os.path.samefile(path, target):
                    as_what = "" if path == target else f", as {path}"
                    raise OutputExistsError(
                        f"{target} is an input of the job{as_what}. Save under another name."
                    )
        real = os.path.realpath(target)
        for plan in (node.plan for node in self._node.graph()):
            output = self._on_disk(plan.output_path)
            if not (output and globs.is_within(real, os.path.realpath(output))):
                continue
            in_partition = plan.options.partition_by and "=" in base_name(os.path.dirname(real))
            if in_partition or re.fullmatch(
                f"part-.*|{re.escape(LISTING_NAME)}|{re.escape(TABLE_NAME)}|{JOB_FILE}",
                base_name(real),
            ):
                raise OutputExistsError(
                    f"{target} would be taken for a file of the job's output. Save it elsewhere."
                )
            warn(
                f"{target} lies in the output folder of {plan.name}. A later run will refuse to "
                "replace that folder, and a job that reads it by its path gets this file too."
            )

    def _local_inputs(self) -> Iterator[str]:
        """Yield each file on this machine that the job or any job before it in the chain reads."""
        plans = [node.plan for node in self._node.graph()]
        for source in (each for plan in plans for each in plan.spec.sources):
            if pattern := self._fs._uploads.get(source.pattern) or self._on_disk(source.pattern):
                pattern = unambiguous(DiskStore(), pattern)
                for file in walk(DiskStore(), [pattern], visible_only=True):
                    if globs.depth_below(pattern, file.path, visible_only=True) is not None:
                        yield file.path
        shipped = [
            path for plan in plans for path in (*plan.files.values(), *plan.archives.values())
        ]
        for file in DiskStore().walk([globs.escape(str(path)) for path in shipped]):
            yield file.path

    def _on_disk(self, path: str) -> str | None:
        origin, bare = globs.split_origin(self._fs._paths.qualified(path))
        return bare if origin == LOCAL else None

    def to_pandas(self, columns: Iterable[str] | None = None) -> pandas.DataFrame:
        """Return the output as a DataFrame. `columns` is as for `save`."""
        from hdpmanager.handover.rows import data_frame

        names = names_or_none("to_pandas", columns)
        frame: pandas.DataFrame = data_frame(self.cat_output(), self._plan.spec.output, names)
        return frame

    def to_spark(self) -> Any:
        """Return a Parquet or ORC output as a DataFrame in the manager's Spark session.

        The DataFrame reads the files when it is used, and a temporary output goes with the manager.
        """
        from hdpmanager.handover.spark_frames import format_name, spark_frame

        if self._spark is None:
            raise InvalidJobError("to_spark needs the Spark engine: HadoopManager(spark=session)")
        plan, store, qualified = self._plan, self._fs._store, self._fs._paths.qualified
        name, pattern = format_name(plan.spec.output), plan.output_pattern(self._name)
        # Reading a record raises if the output is missing, or is only half published.
        if not (list(islice(self.cat_output(), 1)) or store.glob([pattern])):
            raise RecordError(f"{self.get_output_path()} has no parts, so its columns are unknown")
        is_partitioned = plan.options.partition_by and not self._name
        partitions = read_table_file(store, plan.output_path) if is_partitioned else None
        folder = qualified(self.get_output_path())
        return spark_frame(self._spark, name, qualified(pattern), folder, partitions or {})
