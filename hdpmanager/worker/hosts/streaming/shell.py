"""A task's access to the cluster's files, for what Streaming's pipes cannot carry.

Hadoop's own shell needs nothing installed, and serves every file system with the task's token.
"""

from __future__ import annotations

import os
import select
import subprocess
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import IO, BinaryIO
from urllib.parse import quote

from hdpmanager import globs
from hdpmanager.errors import RecordError
from hdpmanager.records.lines import MB
from hdpmanager.records.streams import as_stream, cut_by_sizes
from hdpmanager.worker.hosts.process import merge_folder


def is_in_a_container(folder: str) -> bool:
    """Tell whether the task that began in `folder` runs on YARN."""
    return "CONTAINER_ID" in os.environ and os.path.exists(os.path.join(folder, "job.xml"))


class HadoopShell:
    def __init__(
        self, hadoop_fs: Sequence[str], folder: str, on_progress: Callable[[], None]
    ) -> None:
        """Use the driver's `hadoop_fs` command, unless the task is in a YARN container."""
        self._on_progress = on_progress
        self._environment = {**os.environ, "LC_ALL": "C.UTF-8"}
        self._shell = list(hadoop_fs)
        if is_in_a_container(folder):
            # Without Kerberos, a container runs as YARN's own user, which the shell would act as.
            if user := os.environ.get("mapreduce_job_user_name"):
                self._environment["HADOOP_USER_NAME"] = user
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

    def publish(self, folder: str) -> None:
        """Hand a local folder's files to Hadoop, which keeps them if this attempt succeeds."""
        target = os.environ["mapreduce_task_output_dir"]
        origin, path = globs.split_origin(target)
        if origin == "file://":
            merge_folder(folder, path)
            return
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
            self._on_progress()
            if select.select([output], [], [], 5)[0]:
                if not (data := os.read(output.fileno(), MB)):
                    return
                yield data
