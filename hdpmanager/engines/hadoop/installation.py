"""Finding Hadoop's programs, its Streaming jar and its site files."""

from __future__ import annotations

import glob
import locale
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from hdpmanager.errors import InvalidJobError

# Relative to the home, as it was given and with links resolved.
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
_INCLUDE = "{http://www.w3.org/2001/XInclude}include"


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
        """``mapred`` or ``yarn``."""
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
        """What the site files say about file systems. None if only Hadoop itself can tell."""
        folders = [home / name for home in self._homes for name in _CONF_FOLDERS]
        if named := os.environ.get("HADOOP_CONF_DIR"):
            folders = [Path(named)]
        folder = next((folder for folder in folders if folder.is_dir()), None)
        if folder is None:
            return None
        properties = {}
        for path in filter(Path.exists, [folder / "core-site.xml", folder / "hdfs-site.xml"]):
            try:
                root = ElementTree.parse(path).getroot()
            except (OSError, ElementTree.ParseError):
                return None
            if root.find(f".//{_INCLUDE}") is not None:
                return None
            for each in root.iter("property"):
                properties[each.findtext("name", "").strip()] = each.findtext("value", "").strip()
        addresses = ("fs.default", "dfs.namenode.rpc-address", "dfs.nameservices", "dfs.ha.name")
        if any("${" in value for name, value in properties.items() if name.startswith(addresses)):
            return None
        return properties


def client_environment() -> dict[str, str]:
    """The client must log at INFO, and needs UTF-8 or it turns names into question marks."""
    is_utf8 = locale.nl_langinfo(locale.CODESET) == "UTF-8"
    return {
        **{name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        "LC_ALL": locale.setlocale(locale.LC_CTYPE) if is_utf8 else "C.UTF-8",
        "HADOOP_ROOT_LOGGER": "INFO,console",
    }
