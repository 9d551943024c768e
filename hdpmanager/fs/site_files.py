"""What a folder of Hadoop's configuration says about file systems."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

UMASK = "fs.permissions.umask-mode"

_INCLUDE = "{http://www.w3.org/2001/XInclude}include"
#: These properties are of no use to us if they hold a ``${variable}``.
_VITAL = (
    *("fs.default", "fs.trash", UMASK, "hadoop.security.authentication"),
    *("dfs.namenode.rpc-address", "dfs.nameservices", "dfs.ha.name"),
)
_MOVES_FOLDER = re.compile(rb"""(?m)^[^#\n]*\bHADOOP_CONF_DIR=(?!["']?\$\{HADOOP_CONF_DIR:?-)""")


def read_site(folder: Path) -> dict[str, str] | None:
    """Return the properties in a folder's site files, or None if only Hadoop can read them."""
    if any(map(_moves_folder, [folder / "hadoop-env.sh", Path.home() / ".hadoop-env"])):
        return None
    properties: dict[str, str] = {}
    final: dict[str, str] = {}
    for path in filter(Path.exists, [folder / "core-site.xml", folder / "hdfs-site.xml"]):
        try:
            root = ElementTree.parse(path).getroot()
        except (OSError, ElementTree.ParseError):
            return None
        if root.find(f".//{_INCLUDE}") is not None:
            return None
        for each in root.iter("property"):
            name, value = _field(each, "name"), _field(each, "value")
            properties[name] = value
            if _field(each, "final") == "true":
                final.setdefault(name, value)
    properties.update(final)
    if any("${" in value for name, value in properties.items() if name.startswith(_VITAL)):
        return None
    return properties


def _moves_folder(script: Path) -> bool:
    with suppress(OSError):
        return bool(_MOVES_FOLDER.search(script.read_bytes()))
    return False


def _field(element: ElementTree.Element, name: str) -> str:
    return (element.findtext(name) or element.get(name, "")).strip()
