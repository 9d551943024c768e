"""An egg as a zip and as a digest. The same code always gives the same bytes."""

from __future__ import annotations

import hashlib
import marshal
import os
import re
import secrets
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from hdpmanager.egg import unpacker
from hdpmanager.egg.collecting import cache_folder

# Hadoop unpacks the egg into a read-only folder, where tasks could not cache what they compile.
_COMPILE = ["-m", "compileall", "-qq", "-f", "--invalidation-mode", "checked-hash", "-x"]
#: The modules of each of these packages travel in one file.
_PACKED = ("hdpmanager", "simplejson")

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

    _compile(egg.parent, egg.name, f"/tests/|^{re.escape(egg.name)}/({'|'.join(_PACKED)})/")
    with zipfile.ZipFile(target, "w") as zipped:
        for name, content, mode in _entries(egg):
            info = zipfile.ZipInfo(name)
            info.external_attr = mode << 16
            zipped.writestr(info, content, zipfile.ZIP_DEFLATED, 1)


def _entries(egg: Path) -> Iterator[tuple[str, bytes, int]]:
    """Yield the name, the content and the mode of all that goes into the zip."""
    for path in sorted(egg.rglob("*")):
        name = path.relative_to(egg).as_posix()
        if name in _PACKED:
            yield f"{name}/__init__.py", Path(unpacker.__file__).read_bytes(), 0o100644
            yield f"{name}/{unpacker.PACKED_NAME}", _packed(path), 0o100644
        elif name.partition("/")[0] in _PACKED and (path.is_dir() or ".py" in path.suffix):
            continue
        elif path.is_dir():
            yield f"{name}/", b"", 0o40755
        else:
            yield name, path.read_bytes(), 0o100755 if os.access(path, os.X_OK) else 0o100644


def _packed(package: Path) -> bytes:
    """Return a package's sources and bytecode. Compiling takes a second, so the result is kept."""
    sources = sorted(package.rglob("*.py"))
    files = {str(path.relative_to(package)): path.read_bytes() for path in sources}
    digest = hashlib.sha256(MAGIC_NUMBER + marshal.dumps(files, 2)).digest()
    kept = cache_folder() / f"modules-{package.name}-{sys.implementation.cache_tag}"
    with suppress(OSError):
        if (content := kept.read_bytes()).startswith(digest):
            return content.removeprefix(digest)
    _compile(package.parent, package.name, "/tests/")
    for path in sources:
        compiled = path.parent / "__pycache__" / f"{path.stem}.{sys.implementation.cache_tag}.pyc"
        with suppress(FileNotFoundError):
            files[str(compiled.relative_to(package))] = compiled.read_bytes()
    content = marshal.dumps(files, 2)  # Every Python reads this version.
    with suppress(OSError):
        kept.parent.mkdir(0o700, parents=True, exist_ok=True)
        partial = kept.with_suffix(f".{secrets.token_hex(4)}")
        partial.write_bytes(digest + content)
        partial.replace(kept)
    return content


def _compile(parent: Path, name: str, left_out: str) -> None:
    subprocess.run(
        [sys.executable, "-S", "-W", "ignore", *_COMPILE, left_out, name],
        cwd=parent,
        # Before Python 3.11, the hash seed decides the order of the sets in a .pyc.
        env={**os.environ, "PYTHONHASHSEED": "0"},
        capture_output=True,
        check=False,  # A module that does not compile matters only if a task imports it.
    )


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
