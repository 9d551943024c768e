"""Delta Lake's data files. The driver asks the table's log which of them to read."""

from __future__ import annotations

from collections.abc import Iterable

from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.records.formats.arrow import schemas
from hdpmanager.records.formats.arrow.values import ARROW
from hdpmanager.records.formats.base import (
    Batches,
    Cutter,
    Reading,
    RecordFormat,
    anywhere,
    names_or_none,
)
from hdpmanager.records.formats.parquet import Parquet
from hdpmanager.records.position import Position
from hdpmanager.records.splits import OpenPiece, Piece, Split


class Delta(RecordFormat):
    """Reads the format ``"delta"``: one version of the Delta Lake table at the input's path.

    :param columns: The columns to read, beside the partition columns, which a record always has.
    :param version: Default: the latest, when the job starts.
    """

    has_log = True
    libraries = (ARROW,)

    def __init__(self, columns: Iterable[str] | None = None, version: int | None = None) -> None:
        if version is not None and (type(version) is not int or version < 0):
            raise InvalidJobError(f"Delta takes a version from 0 up, not {version!r}")
        self.columns = names_or_none("Delta", columns)
        self.version = version

    def cutter(self, file: Piece, reading: Reading, open_piece: OpenPiece | None) -> Cutter | None:
        return anywhere

    def read(self, split: Split, reading: Reading, position: Position) -> Batches:
        if reading.schema is None:
            raise RecordError("a Delta Lake table is read by its folder, and not as a stream")
        files = Parquet(self.columns, schemas.from_bytes(reading.schema))
        return files.read(split, reading, position)
