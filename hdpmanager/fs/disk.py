"""The local disk."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import BinaryIO

from hdpmanager.errors import (
    OutputExistsError,
    os_errors,
)
from hdpmanager.fs.store import DirectStore, File


class DiskStore(DirectStore):
    at_once = 1

    def stat(self, path: str) -> File | None:
        with os_errors(f"look at {path}"), suppress(FileNotFoundError, NotADirectoryError):
            try:
                status = os.stat(path)
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ELOOP):
                    raise
                status = os.lstat(path)  # A link to nothing, or to itself, still exists.
            is_dir = stat.S_ISDIR(status.st_mode)
            return File(
                stat.filemode(status.st_mode),
                0 if is_dir else 1,
                *owner_names(status.st_uid, status.st_gid),
                0 if is_dir else status.st_size,
                datetime.fromtimestamp(status.st_mtime),
                path,
            )
        return None

    def children(self, folder: str, matches: Callable[[str], object] = bool) -> list[File]:
        with os_errors(f"list {folder}"):
            names = filter(matches, os.listdir(folder))
        return [file for name in names if (file := self.stat(os.path.join(folder, name)))]

    def open_sized(self, path: str, size: int) -> BinaryIO:
        with os_errors(f"open {path}"):
            return open(path, "rb")

    def create(self, path: str) -> BinaryIO:
        with os_errors(f"open {path}"):
            return open(path, "xb")

    def put(self, local: Path, path: str) -> None:
        with os_errors(f"copy {local}"):
            super().put(local, path)

    def mkdir(self, path: str, private: bool = False) -> None:
        with os_errors(f"make the folder {path}"):
            os.makedirs(path, 0o700 if private else 0o777, exist_ok=not private)

    def rename(self, source: str, target: str) -> None:
        # If a folder with files appears after this check, os.rename still will not replace it.
        if os.path.lexists(target):
            raise OutputExistsError(f"{target} already exists")
        with os_errors(f"rename {source} to {target}"):
            os.rename(source, target)

    def replace(self, source: str, target: str) -> None:
        with os_errors(f"rename {source} to {target}"):
            os.replace(source, target)

    def remove(self, paths: Sequence[str], trash: bool = False) -> None:
        for path in paths:
            with os_errors(f"remove {path}"), suppress(FileNotFoundError):
                if os.path.isdir(path) and not os.path.islink(path):
                    shutil.rmtree(path)
                else:
                    os.unlink(path)

    def copy_access(self, model: File, path: str) -> None:
        with suppress(OSError):  # Only a member may give a file to a group.
            os.chown(path, -1, os.stat(model.path).st_gid)
        with suppress(OSError):  # Some disks have no permissions.
            shutil.copymode(model.path, path)

    def leads_back(self, folder: str) -> bool:
        return os.path.islink(folder) and any(map(Path(folder).samefile, Path(folder).parents))

    def identity(self, path: str) -> object:
        with suppress(OSError):
            return os.stat(path).st_ino
        return None

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def resolve_links(self, path: str) -> str:
        return os.path.realpath(path)


@cache
def owner_names(user_id: int, group_id: int) -> tuple[str, str]:
    import grp  # Windows lacks these two modules, and must be able to import this one.
    import pwd

    user, group = str(user_id), str(group_id)
    with suppress(KeyError):
        user = pwd.getpwuid(user_id).pw_name
    with suppress(KeyError):
        group = grp.getgrgid(group_id).gr_name
    return user, group
