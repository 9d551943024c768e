"""A job's files and archives, laid out for tasks on this machine."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from hdpmanager.errors import InvalidJobError
from hdpmanager.fs.paths import Paths
from hdpmanager.globs import split_origin

ARCHIVE_SUFFIXES = (".zip", ".jar", ".tar.gz", ".tgz", ".tar")


def linked(items: Iterable[str], folder: str, is_archive: bool = False) -> list[str]:
    """Return a link to each ``path#name``, called `name` or else by the file's own name."""
    paths = []
    for item in items:
        path, _, name = split_origin(item)[1].partition("#")
        if not os.path.exists(path):
            raise InvalidJobError(f"cannot ship {path}: it is not a local file")
        suffix = next(filter(path.endswith, ARCHIVE_SUFFIXES), "") if is_archive else ""
        name = os.path.basename(os.path.normpath(name or path))
        paths.append(os.path.join(tempfile.mkdtemp(dir=folder), name + suffix))
        os.symlink(os.path.abspath(path), paths[-1])
    return paths


def unpack_shipped(
    files: Mapping[str, Path], archives: Mapping[str, Path], folder: Path
) -> dict[str, str]:
    """Copy files and unpack archives below `folder`. Return the path for each name in a task."""
    shipped = folder / "shipped"
    shipped.mkdir()
    for name, path in files.items():
        copy_shipped(path, shipped / name, _copy_read_only)
    for name, path in archives.items():
        _unpack(path, shipped / name)
    return {name: str(shipped / name) for name in (*files, *archives)}


def copy_shipped(
    source: Path, target: Path, copy_file: Callable[[Path, Path], object] = shutil.copyfile
) -> None:
    if not source.is_dir():
        copy_file(source, target)
        return
    if target.resolve().is_relative_to(source.resolve()):
        raise InvalidJobError(
            f"files names the folder {source}, which holds the job's own {target}"
        )
    target.mkdir()
    for entry in source.iterdir():
        copy_shipped(entry, target / entry.name, copy_file)


def _copy_read_only(source: Path, target: Path) -> None:
    shutil.copyfile(source, target)
    target.chmod(0o500)  # As in Hadoop's cache, the file can be run but not written.


def _unpack(path: Path, target: Path) -> None:
    import tarfile
    import zipfile

    try:
        if path.name.endswith((".zip", ".jar")):
            with zipfile.ZipFile(path) as zipped:
                for info in zipped.infolist():
                    Path(zipped.extract(info, target)).chmod(0o700)
        else:
            with tarfile.open(path) as tar:
                tar.extraction_filter = getattr(tarfile, "tar_filter", None)
                tar.extractall(target)
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        raise InvalidJobError(f"cannot unpack the archive {path}: {error}") from error


def find_shipped(
    file_names: Iterable[str], archive_names: Iterable[str]
) -> tuple[dict[str, Path], dict[str, Path]]:
    files: dict[str, Path] = {}
    archives: dict[str, Path] = {}
    for argument, chosen, names in (
        ("files", files, file_names),
        ("archives", archives, archive_names),
    ):
        for path in (Path(Paths().absolute(text)) for text in names):
            if not (path.is_file() or (path.is_dir() and chosen is files)):
                raise InvalidJobError(f"{argument} names {path}, which is not a local file")
            name = path.name if chosen is files else _archive_name(path)
            if {**files, **archives}.get(name, path) != path:
                raise InvalidJobError(f"two files would both be {name} in a task's folder")
            chosen[name] = path
    return files, archives


def _archive_name(path: Path) -> str:
    for suffix in filter(path.name.endswith, ARCHIVE_SUFFIXES):
        return path.name.removesuffix(suffix)
    raise InvalidJobError(f"the archive {path} must end in one of {', '.join(ARCHIVE_SUFFIXES)}")
