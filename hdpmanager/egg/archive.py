"""An egg as a zip and as a digest. The same code always gives the same bytes."""

from __future__ import annotations

import hashlib
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

# Hadoop unpacks the egg into a read-only folder, where tasks could not cache what they compile.
_COMPILE = ["-m", "compileall", "-qq", "-f", "--invalidation-mode", "checked-hash", "-x"]
_NOT_IN_TASKS = "/hdpmanager/(cli|egg|engines|fs|handover|launch|planning|running|simulation)/"

_lock = threading.Lock()


def archive(egg: Path) -> Path:
    """Return the egg as a zip file beside its folder, and make the file on first use."""
    target = egg.with_suffix(".zip")
    with _lock:
        if not target.exists():
            partial = target.with_suffix(".partial")
            _write(egg, partial)
            partial.rename(target)
    return target


def _write(egg: Path, target: Path) -> None:
    import zipfile

    subprocess.run(
        [sys.executable, "-S", "-W", "ignore", *_COMPILE, f"/tests/|{_NOT_IN_TASKS}", egg.name],
        cwd=egg.parent,
        # Before Python 3.11, the hash seed decides the order of the sets in a .pyc.
        env={**os.environ, "PYTHONHASHSEED": "0"},
        capture_output=True,
        check=False,  # A module that does not compile matters only if a task imports it.
    )
    with zipfile.ZipFile(target, "w") as zipped:
        for path in sorted(egg.rglob("*")):
            if "__pycache__" in path.parts and re.search(
                _NOT_IN_TASKS, f"/{path.relative_to(egg)}"
            ):
                continue  # This .pyc was not compiled afresh, so it holds a timestamp.
            is_dir = path.is_dir()
            info = zipfile.ZipInfo(path.relative_to(egg).as_posix() + "/" * is_dir)
            mode = 0o40755 if is_dir else 0o100755 if os.access(path, os.X_OK) else 0o100644
            info.external_attr = mode << 16
            zipped.writestr(info, b"" if is_dir else path.read_bytes(), zipfile.ZIP_DEFLATED, 1)


def joined_digest(digests: list[tuple[str, str]]) -> str:
    return hashlib.sha256(repr(digests).encode()).hexdigest()


def file_digests(egg: Path) -> list[tuple[str, str]]:
    files = sorted(path for path in egg.rglob("*") if "__pycache__" not in path.parts)
    return [(str(f.relative_to(egg)), file_digest(f)) for f in files if f.is_file()]


def file_digest(path: Path) -> str:
    if path.is_dir():
        return joined_digest(file_digests(path))
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        while data := file.read(2**20):
            hasher.update(data)
    return hasher.hexdigest()
