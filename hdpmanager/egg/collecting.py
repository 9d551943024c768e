"""Asking setuptools which of a folder's files belong in the egg.

Importing setuptools takes longer than running a small job. So the answer is kept in the user's
cache, for as long as the folder has files of the same names.
"""

from __future__ import annotations

import glob
import json
import os
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from hdpmanager.egg.contents import Root
from hdpmanager.errors import HadoopRunException, InvalidJobError
from hdpmanager.version import __version__

_KEPT_ANSWERS = 500


class Collected(NamedTuple):
    #: This maps each path below the root's place in the egg to the file's source.
    files: dict[str, str]
    #: The answer holds for as long as these globs match the same files.
    watched: list[str]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "hdpmanager")


def collect(root: Root, empty_folder: Path) -> Collected:
    question = json.dumps([__version__, asdict(root)])
    kept = cache_folder() / f"files-{zlib.crc32(question.encode()) % _KEPT_ANSWERS}.json"
    with suppress(OSError, ValueError, TypeError):
        asked, names, answer = json.loads(kept.read_bytes())
        found = Collected(*answer)
        if asked == question and names == matching_files(found.watched):
            return found
    asked_at = time.time()
    found = _ask_setuptools(root, empty_folder)
    with suppress(OSError):
        names = matching_files(found.watched)
        # Setuptools may have missed a file that appeared while it ran.
        if all(os.stat(name).st_ctime < asked_at for name in names):
            kept.parent.mkdir(0o700, parents=True, exist_ok=True)
            kept.write_text(json.dumps([question, names, found]))
    return found


def matching_files(patterns: list[str]) -> list[str]:
    paths = {path for pattern in patterns for path in glob.glob(pattern, recursive=True)}
    return sorted(path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK))


def _ask_setuptools(root: Root, empty_folder: Path) -> Collected:
    done = subprocess.run(
        [sys.executable, "-W", "ignore", str(Path(__file__).with_name("setuptools_build.py"))],
        input=json.dumps(asdict(root)).encode(),
        capture_output=True,
        cwd=empty_folder,
        check=False,
    )
    if done.returncode < 0:
        raise HadoopRunException(
            f"the process that builds the job's egg was killed by signal {-done.returncode}. "
            "The usual cause is a lack of memory."
        )
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InvalidJobError(f"setuptools cannot package the job's code: {reason}")
    return Collected(**json.loads(done.stdout))
