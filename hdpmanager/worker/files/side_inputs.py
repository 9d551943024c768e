"""What `side_input` reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from hdpmanager.records.formats import read_records
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.splits import FileSplit
from hdpmanager.records.streams import chunks_of
from hdpmanager.worker.protocol.manifest import Entry
from hdpmanager.worker.protocol.settings import Settings

_FILES_FOR_ONE_CALL = 200


class SideInputs:
    def __init__(self, settings: Settings, on_progress: Callable[[], None]) -> None:
        self._settings = settings
        self._on_progress = on_progress
        #: Copies of the cluster's files, as many mappers may share this process.
        self._copies: dict[str, str] = {}

    def fetch(self, name: str) -> None:
        """Copy those of its files that are on the cluster, unless that is done."""
        if self._settings.has_hadoop_driver:
            entries = self._settings.side_files[name]
            remote = [each for each in entries if not each.uri.startswith("file:")]
            self._copy([each for each in remote if each.uri not in self._copies])

    def records(self, name: str, form: RecordFormat, warn: Callable[[str], None]) -> Iterator[Any]:
        settings = self._settings
        reading = settings.side_inputs[name].reading(settings.max_line_bytes)._replace(warn=warn)
        entries = settings.side_files[name]
        for piece, uri in entries:
            path = self._copies.get(uri) or uri.removeprefix("file://").removeprefix("file:")
            with settings.open_piece(piece._replace(path=path)) as file:
                for record in read_records(form, FileSplit(piece, file, on_read=int), reading):
                    self._on_progress()
                    yield record

    def _copy(self, entries: list[Entry]) -> None:
        for start in range(0, len(entries), _FILES_FOR_ONE_CALL):
            import tempfile

            from hdpmanager.worker.files.cluster import ClusterFiles

            files = [
                (uri, piece.file_size)
                for piece, uri in entries[start : start + _FILES_FOR_ONE_CALL]
            ]
            streams = ClusterFiles(self._settings, self._on_progress).read(files)
            for stream, (uri, _) in zip(streams, files):
                with tempfile.NamedTemporaryFile(
                    dir=self._settings.task_folder, prefix="_side", delete=False
                ) as copy:
                    copy.writelines(chunks_of(stream.read))
                self._copies[uri] = copy.name
