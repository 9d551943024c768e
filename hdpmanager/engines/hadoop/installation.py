"""Finding Hadoop's programs, its Streaming jar and its site files."""

from __future__ import annotations

import glob
import locale
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.site_files import read_site

# These are relative to Hadoop's home, both as it was given and with links resolved.
_JAR_FOLDERS = (
    "share/hadoop/tools/lib",  # Apache
    "libexec/share/hadoop/tools/lib",  # Homebrew
    ".",  # EMR
    "tools/lib",  # Bigtop
    "../hadoop-mapreduce",  # Cloudera, EMR, Bigtop
    "lib/hadoop-mapreduce",  # the top of a Cloudera parcel, or /usr
    "contrib/streaming",
)
_CONF_FOLDERS = ("etc/hadoop", "libexec/etc/hadoop", "conf", "lib/hadoop/etc/hadoop")
_LOG4J = """\
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
"""


@dataclass(frozen=True)
class Installation:
    hadoop: Path

    @classmethod
    def find(cls, home: str | None) -> Installation:
        home = home or os.environ.get("HADOOP_HOME")
        program = os.path.join(home, "bin", "hadoop") if home else "hadoop"
        found = shutil.which(program)
        if not found:
            problem = f"there is no program {program}" if home else "HADOOP_HOME is not set"
            raise InvalidJobError(
                f"cannot find Hadoop: {problem}{'' if home else ', and no hadoop is on PATH'}. "
                "Set hadoop_home to the folder that holds bin/hadoop."
            )
        return cls(Path(os.path.abspath(found)))

    @property
    def _homes(self) -> list[Path]:
        return list(dict.fromkeys([self.hadoop.parents[1], self.hadoop.resolve().parents[1]]))

    def program(self, name: str) -> str | None:
        """Find ``mapred`` or ``yarn``, in Hadoop's home or else on the PATH."""
        beside = os.pathsep.join(str(home / "bin") for home in self._homes)
        return shutil.which(name, path=beside) or shutil.which(name)

    def streaming_jar(self) -> str:
        folders = [os.path.realpath(home / name) for home in self._homes for name in _JAR_FOLDERS]
        for folder in folders:
            for jar in sorted(glob.glob(f"{glob.escape(folder)}/hadoop*streaming*.jar")):
                if not re.search("sources|test|javadoc", os.path.basename(jar)):
                    return jar
        raise InvalidJobError(
            "cannot find Hadoop's Streaming jar. Name it with streaming_jar=. Looked for "
            f"hadoop-streaming*.jar in: {', '.join(dict.fromkeys(folders))}"
        )

    def site_properties(self) -> dict[str, str] | None:
        """Return the site files' properties, or None if only Hadoop itself can read them."""
        folders = [home / name for home in self._homes for name in _CONF_FOLDERS]
        if named := os.environ.get("HADOOP_CONF_DIR"):
            folders = [Path(named)]
        return next((read_site(folder) for folder in folders if folder.is_dir()), None)


def client_environment() -> dict[str, str]:
    """Return the environment for Hadoop's client, which garbles names unless it has UTF-8."""
    is_utf8 = locale.nl_langinfo(locale.CODESET) == "UTF-8"
    return {
        **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        "LC_ALL": locale.setlocale(locale.LC_CTYPE) if is_utf8 else "C.UTF-8",
        "HADOOP_ROOT_LOGGER": "INFO,console",
    }


def logging_environment(folder: Path) -> dict[str, str]:
    """Return an environment in which ``hadoop jar`` logs at INFO.

    Only that log tells a job's id, state and counters. A site's scripts can override any variable
    of Hadoop's, but the JVM reads _JAVA_OPTIONS last.
    """
    (config := folder / "log4j.properties").write_text(_LOG4J)
    options = f"-Dhadoop.root.logger=INFO,console -Dlog4j.configuration={config.as_uri()}"
    environment = client_environment()
    return {**environment, "_JAVA_OPTIONS": f"{environment.get('_JAVA_OPTIONS', '')} {options}"}
