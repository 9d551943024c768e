"""Hadoop's own shell in a task. It needs nothing installed, and serves every file system."""

from __future__ import annotations

import os
import select
import subprocess
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import IO, BinaryIO
from urllib.parse import quote

from hdpmanager import globs
from hdpmanager.errors import RecordError
from hdpmanager.records.lines import MB
from hdpmanager.records.streams import as_stream, cut_by_sizes


def is_in_a_container(folder: str) -> bool:
    """Tell whether the task that began in `folder` runs on YARN."""
    return "CONTAINER_ID" in os.environ and os.path.exists(os.path.join(folder, "job.xml"))


class HadoopShell:
    def __init__(self, hadoop_fs: Sequence[str], folder: str) -> None:
        """Use the driver's `hadoop_fs` command, unless the task is in a YARN container."""
        #: These count the JVMs that were started, and the signs of life that they have given.
        self.calls = self.steps = 0
        self._environment = {**os.environ, "LC_ALL": "C.UTF-8"}
        self._shell = list(hadoop_fs)
        if is_in_a_container(folder):
            java = os.path.join(os.environ.get("JAVA_HOME", "/usr"), "bin", "java")
            shell = ["org.apache.hadoop.fs.FsShell", "-conf", os.path.join(folder, "job.xml")]
            self._shell = [java, "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", *shell]

    def read(self, files: list[tuple[str, int]]) -> Iterator[BinaryIO]:
        """Yield a stream for each pair of URI and size.

        One ``-cat`` prints all the files, to start only one JVM. Its output is cut into files by
        their sizes, so those must be exact.
        """
        changed = RecordError("the file, or one before it, has changed since the job began")
        with closing(self._output("-cat", *(globs.escape(uri) for uri, _ in files))) as chunks:
            yield from cut_by_sizes(as_stream(chunks).read, files, lambda _: changed)

    @contextmanager
    def top_of(self, uri: str) -> Iterator[BinaryIO]:
        with closing(self._output("-cat", globs.escape(uri))) as chunks:
            yield as_stream(chunks)

    def tail(self, uri: str) -> bytes:
        """Return a file's last kilobyte. This command takes no glob."""
        return b"".join(self._output("-tail", uri))

    def put_folder(self, folder: str, target: str) -> None:
        # Renamed like the target, the folder goes in one upload, however many files it holds.
        parent, _, name = target.rpartition("/")
        renamed = os.path.join(os.path.dirname(folder), name)
        os.rename(folder, renamed)
        list(self._output("-mkdir", "-p", globs.escape(target)))
        list(self._output("-put", "-f", "-d", f"file://{quote(renamed)}", globs.escape(parent)))

    def leave(self, name: str, text: str, folder: str) -> None:
        """Upload `text` as a file that only its owner may read, with one call of the shell.

        The file lands in `folder` if that is new, and otherwise in a subfolder of it.
        """
        with tempfile.TemporaryDirectory(dir=os.getcwd()) as local:
            with open(os.path.join(local, name), "w", encoding="utf-8") as file:
                file.write(text)
            put = ("-put", "-d", f"file://{quote(local)}", globs.escape(folder))
            list(self._output("-D", "fs.permissions.umask-mode=077", *put))

    def _output(self, *arguments: str) -> Generator[bytes, None, None]:
        command = [*self._shell, *arguments]
        self.calls += 1
        with (
            tempfile.TemporaryFile() as log,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, env=self._environment
            ) as process,
        ):
            assert process.stdout
            try:
                yield from self._while_waiting(process.stdout)
                if process.wait():
                    log.seek(0)
                    said = log.read().decode(errors="replace").strip()[-1000:]
                    raise RecordError(f"hadoop fs failed in the task: {said}")
            finally:
                process.kill()

    def _while_waiting(self, output: IO[bytes]) -> Iterator[bytes]:
        """Yield the output, and report progress so that a silent upload does not look hung."""
        while True:
            self.steps += 1
            if select.select([output], [], [], 5)[0]:
                if not (data := os.read(output.fileno(), MB)):
                    return
                yield data
