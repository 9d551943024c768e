"""Any file system that Hadoop knows, through ``hadoop fs``. Each call starts a JVM."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

from hdpmanager.errors import HadoopFileNotFoundError, HadoopRunException, OutputExistsError
from hdpmanager.fs.kerberos import KINIT, lacks_ticket
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store, mode_of
from hdpmanager.globs import escape
from hdpmanager.records.streams import cut_by_sizes

_ENTRY = re.compile(
    r"([-dl][-rwxsStT]{9})\+? +(-|\d+) (.*?) +(\d+) (\d{4}-\d\d-\d\d \d\d:\d\d) (.+)", re.DOTALL
)
_MISSING = re.compile(r"': No such file or directory$|[iI]s not a directory\)?$")
_ARGUMENT_BYTES = 500_000


class ShellStore(Store):
    def __init__(
        self, hadoop_fs: list[str], environment: Mapping[str, str], normalise: Callable[[str], str]
    ) -> None:
        self._hadoop_fs = hadoop_fs
        self._environment = environment
        self._normalise = normalise

    def glob(self, patterns: Sequence[str]) -> list[File]:
        return self._list("-d", patterns)

    def walk(self, patterns: Sequence[str], visible_only: bool = False) -> list[File]:
        return self._list("-R", patterns)

    def _list(self, flag: str, patterns: Sequence[str]) -> list[File]:
        lines = [
            line
            for batch in _batches(patterns)
            for line in self.call("-ls", flag, *batch, missing_ok=True).split("\n")
        ]
        entries = filter(None, map(_ENTRY.fullmatch, lines))
        return list({file.path: file for file in map(self._file, entries)}.values())

    def _file(self, entry: re.Match[str]) -> File:
        permissions, replicas, owners, size, modified, path = entry.groups()
        # Columns are padded, and a name may hold single spaces.
        user, _, group = owners.strip().partition("  ")
        if not group:
            user, _, group = user.rpartition(" ")
        return File(
            permissions,
            0 if replicas == "-" else int(replicas),
            user,
            group.strip(),
            0 if permissions[0] == "d" else int(size),
            datetime.strptime(modified, "%Y-%m-%d %H:%M"),
            self._normalise(path),
        )

    def milliseconds(self, files: Sequence[File]) -> list[int]:
        batches = _batches([escape(file.path) for file in files])
        lines = [line for batch in batches for line in self.call("-stat", "%Y", *batch).split("\n")]
        return [int(line) for line in lines if line.isdecimal()]

    def read(self, files: Sequence[File]) -> Generator[Any, None, None]:
        rest = iter(files)
        for batch in _batches([escape(file.path) for file in files]):
            sizes = [(file.path, file.size) for _, file in zip(batch, rest)]
            with tempfile.TemporaryFile() as log, self._start(["-cat", *batch], log) as process:
                assert process.stdout
                try:
                    yield from cut_by_sizes(
                        process.stdout.read, sizes, partial(_cat_error, process, log)
                    )
                    if process.wait():
                        raise _cat_error(process, log, sizes[-1][0])
                finally:
                    process.kill()

    def lines_of(self, pattern: str) -> Generator[bytes, None, None]:
        with tempfile.TemporaryFile() as log, self._start(["-cat", pattern], log) as process:
            assert process.stdout
            try:
                yield from process.stdout
                if process.wait():
                    log.seek(0)
                    error = _error(["-cat"], log.read())
                    if not isinstance(error, HadoopFileNotFoundError):
                        raise error
            finally:
                process.kill()

    def put(self, local: Path, path: str) -> None:
        self.call("-put", local.as_uri(), escape(path))

    def mkdir(self, path: str, private: bool = False) -> None:
        if not private:
            self.call("-mkdir", "-p", escape(path))
            return
        make = ("-D", "fs.permissions.umask-mode=077", "-mkdir", escape(path))
        try:
            self.call(*make)
        except HadoopFileNotFoundError:  # Parents are made separately, as they must not be private.
            self.mkdir(parent(path))
            self.call(*make)

    def copy_access(self, model: File, path: str) -> None:
        if self.has_rename(path):
            self.call("-chmod", f"{mode_of(model):03o}", escape(path))

    def rename(self, source: str, target: str) -> None:
        # Callers have seen that the target is free: -mv would put the source inside a folder.
        self.call("-mv", escape(source), escape(target))

    def move_into(self, paths: Sequence[str], folder: str) -> None:
        for batch in _batches(list(map(escape, paths))):
            self.call("-mv", *batch, escape(folder))

    def remove_if_empty(self, folder: str) -> None:
        self.call("-rmdir", "--ignore-fail-on-non-empty", escape(folder), missing_ok=True)

    def publish(self, staging: str, target: str) -> None:
        self.rename(staging, target)
        if self.stat(inside := child(target, base_name(staging))):
            self.rename(inside, staging)
            raise OutputExistsError(f"{target} already exists")

    def remove(self, paths: Sequence[str], trash: bool = False) -> None:
        for batch in _batches(list(map(escape, paths))):
            self.call("-rm", "-r", "-f", *([] if trash else ["-skipTrash"]), *batch)

    def call(self, *arguments: str, missing_ok: bool = False) -> str:
        """Run ``hadoop fs`` and return what it printed."""
        with self._start(arguments, subprocess.PIPE) as process:
            try:
                output, log = process.communicate()
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            error = _error(arguments, log)
            if not (missing_ok and isinstance(error, HadoopFileNotFoundError)):
                raise error
        return output.decode("utf-8", "surrogateescape")

    def _start(self, arguments: Sequence[str], log: int | IO[bytes]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*self._hadoop_fs, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=self._environment,
            start_new_session=True,  # Ctrl-C must not cut a rename or a clean-up short.
        )


def _cat_error(process: subprocess.Popen[bytes], log: IO[bytes], path: str) -> HadoopRunException:
    assert process.stdout
    if process.stdout.read(1) or not process.wait():
        return HadoopRunException(f"{path}, or a file before it, changed while it was read")
    log.seek(0)
    return _error(["-cat"], log.read())


def _error(arguments: Sequence[str], log: bytes) -> HadoopRunException:
    """Return the exception for a failed ``hadoop fs``, whose errors differ only in their text."""
    text = log.decode("utf-8", "replace").strip()
    verb = next(word[1:] for word in arguments if word.startswith("-") and word != "-D")
    complaints = [line for line in text.split("\n") if line.startswith(f"{verb}: ")]
    unexpected = [line for line in complaints if not _MISSING.search(line)]
    kind = HadoopRunException
    if complaints and not unexpected:
        kind = HadoopFileNotFoundError
    elif unexpected and unexpected[0].endswith("': File exists"):
        kind = OutputExistsError
    reason = (unexpected or complaints or [text[-2000:]])[0].removeprefix(f"{verb}: ")
    if kind is HadoopRunException and lacks_ticket(text):
        reason = KINIT
    return kind(f"hadoop fs -{verb} failed: {reason}", text[-10_000:])


def _batches(arguments: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for argument in arguments:
        if batch and size + len(argument) > _ARGUMENT_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(argument)
        size += len(argument) + 1
    if batch:
        yield batch
