"""The lists that would be too long for Hadoop's command line: manifests, inputs and side files."""

from __future__ import annotations

import gzip
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from hdpmanager.errors import HadoopFileNotFoundError
from hdpmanager.fs.paths import LOCAL, Paths
from hdpmanager.fs.store import Store
from hdpmanager.records.splits import Piece
from hdpmanager.worker.hosts.streaming.pipes import MANIFEST, manifest_line

#: Each cached file is named in every container's launch, so the cache takes only the largest ones.
_MOST_CACHED = 500
#: Hadoop's releases disagree about any other character in the URI of a cached file.
_is_plain = re.compile(r"[-\w/:.=@]+", re.ASCII).fullmatch


def put_manifests(
    tasks: Sequence[Sequence[Piece]], in_one_file: bool, local: Path, folder: str, store: Store
) -> None:
    """Put a line for each task into a new folder on the store.

    In one file, Hadoop must read them by NLineInputFormat. A job has only one input format, so
    beside piped files each line gets a gzip file of its own, which Hadoop never splits.
    """
    local.mkdir()
    lines = map(manifest_line, tasks)
    if in_one_file:
        with (local / f"all{MANIFEST}").open("wb") as file:
            file.writelines(lines)
    else:
        for number, line in enumerate(lines):
            (local / f"{number:06d}{MANIFEST}.gz").write_bytes(gzip.compress(line))
    try:
        store.put(local, folder)
    except HadoopFileNotFoundError:  # The folder above is usually there, and a look takes a JVM.
        store.make_parents(folder)
        store.put(local, folder)


def cached_names(side_files: Iterable[Piece], paths: Paths) -> dict[str, str]:
    """Return a name in a task's folder, by URI, for each file that the distributed cache brings."""
    largest_first = sorted(side_files, key=lambda piece: -piece.file_size)
    uris = dict.fromkeys(paths.qualified(piece.path) for piece in largest_first)
    chosen = [uri for uri in uris if _is_plain(uri) and not uri.startswith(LOCAL)]
    return {uri: f"_hdpmanager_side{n}" for n, uri in enumerate(chosen[:_MOST_CACHED])}


def write_lists(path: Path, inputs: Sequence[str], cached: Mapping[str, str]) -> None:
    """Write a file for ``-conf``. Hadoop adds ``-input`` and ``-files`` to the lists in it."""
    lists = {
        "mapreduce.input.fileinputformat.inputdir": [
            re.sub(r"[\\,]", r"\\\g<0>", pattern) for pattern in inputs
        ],
        "mapreduce.job.cache.files": [f"{uri}#{name}" for uri, name in cached.items()],
    }
    root = ElementTree.Element("configuration")
    for name, items in lists.items():
        if items:
            element = ElementTree.SubElement(root, "property")
            ElementTree.SubElement(element, "name").text = name
            ElementTree.SubElement(element, "value").text = ",".join(items)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
