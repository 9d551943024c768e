"""What the engine asks of a Spark session, whether that is a classic one or Spark Connect."""

from __future__ import annotations

import getpass
import os
import re
import sys
from contextlib import suppress
from typing import Any

from hdpmanager.errors import HadoopRunException, InvalidJobError
from hdpmanager.records.libraries import Library
from hdpmanager.records.values import brief

_PYSPARK = Library("pyspark", "spark")
_OLDEST, _OLDEST_CONNECT = (3, 5), (4, 0)


class Session:
    def __init__(self, given: Any) -> None:
        if not _PYSPARK.is_installed:
            raise InvalidJobError(f"the Spark engine needs pyspark: {_PYSPARK.how_to_install}")
        if not (given is None or hasattr(type(given), "createDataFrame")):
            raise InvalidJobError(f"spark must be a SparkSession, not {brief(given)}")
        self._is_ours = False
        try:
            self.spark = self._active_or_new() if given is None else given
            self.is_connect = ".connect." in type(self.spark).__module__
            #: Connect has no context. It cannot tell the cluster's cores, nor Hadoop's settings.
            self._context = None if self.is_connect else self.spark.sparkContext
            self.version = tuple(map(int, re.findall(r"\d+", self.spark.version)[:2]))
            self.site = self._site()
            if self._is_ours and self.is_in_this_machine and "PYSPARK_PYTHON" not in os.environ:
                self.spark.sparkContext.pythonExec = sys.executable  # Spark would take python3.
        except Exception as error:  # Py4J, gRPC and pyspark each have errors of their own.
            raise HadoopRunException(
                f"cannot use Spark: {summary(error)}. Check that the session has not been stopped, "
                "or that Java is installed for a new one."
            ) from error
        if self.version < (_OLDEST_CONNECT if self.is_connect else _OLDEST):
            self.close()
            raise InvalidJobError(
                f"the Spark engine needs Spark 3.5 or newer, and through Connect 4.0, not "
                f"{'.'.join(map(str, self.version))}"
            )

    def _active_or_new(self) -> Any:
        sessions = Library("pyspark.sql", "spark").load().SparkSession
        with suppress(Exception):  # This raises if there is none.
            return sessions.active()
        # Stopping a session stops its context, so one over the user's context is never ours.
        self._is_ours = not _PYSPARK.load().SparkContext._active_spark_context
        builder = sessions.builder
        if self._is_ours:
            builder = builder.config("spark.ui.showConsoleProgress", "false")
        return builder.getOrCreate()

    def _site(self) -> dict[str, str] | None:
        if not self._context:
            return None
        found = self._context._jsc.hadoopConfiguration().getValByRegex(r"^(dfs|fs|hadoop)\.")
        # Py4J makes a call for each item, which a single text spares.
        names = self._context._jvm.String.join("\0", found.keySet())
        values = self._context._jvm.String.join("\0", found.values())
        return dict(zip(names.split("\0"), values.split("\0")))

    @property
    def default_file_system(self) -> str:
        if self.site is not None:
            return self.site.get("fs.defaultFS", "")
        return str(self.spark.conf.get("spark.hadoop.fs.defaultFS", ""))

    @property
    def user(self) -> str:
        return str(self._context.sparkUser()) if self._context else getpass.getuser()

    @property
    def master(self) -> str:
        return str(self._context.master) if self._context else "Spark Connect"

    @property
    def is_in_this_machine(self) -> bool:
        return self.master.startswith("local") and not self.master.startswith("local-cluster")

    @property
    def cores(self) -> int:
        return int(self._context.defaultParallelism) if self._context else 2

    @property
    def page(self) -> str | None:
        return self._context.uiWebUrl if self._context else None

    def label_this_thread(self, label: str, description: str) -> None:
        """Mark the Spark jobs that this thread starts, for `cancel`."""
        if self._context:
            self._context.setJobGroup(label, description)
        else:
            self.spark.addTag(label)

    def cancel(self, label: str) -> None:
        with suppress(Exception):  # A session that has ended has no jobs.
            if self._context:
                self._context.cancelJobGroup(label)
            else:
                self.spark.interruptTag(label)

    def close(self) -> None:
        if self._is_ours:
            self._is_ours = False
            self.spark.stop()


def summary(error: BaseException) -> str:
    """Return the lines of one of Spark's errors that say something, without the stacks."""
    lines = [line for line in str(error).splitlines() if line.strip() and not line[0].isspace()]
    return " ".join(dict.fromkeys(lines))[:1000] or type(error).__name__
