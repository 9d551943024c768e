"""Copying local inputs to the cluster, for `HadoopManager.upload`."""

from __future__ import annotations

from pathlib import Path

from hdpmanager import globs
from hdpmanager.errors import HadoopFileNotFoundError, InvalidJobError
from hdpmanager.fs.disk import DiskStore
from hdpmanager.fs.matching import matches, unambiguous
from hdpmanager.fs.paths import LOCAL, PathLike, Paths, base_name
from hdpmanager.fs.scratch import Scratch
from hdpmanager.fs.store import Store


def upload(path: PathLike, store: Store, paths: Paths, scratch: Scratch) -> tuple[str, str]:
    """Upload files if needed. Return their local glob, and the glob by which a job reads them."""
    pattern = unambiguous(DiskStore(), Paths().absolute_glob(path))
    found = matches(DiskStore(), pattern)
    if not found:
        raise HadoopFileNotFoundError(f"the input {pattern} matches no file on this machine")
    if paths.origin == LOCAL:
        return pattern, pattern
    visible = [file for file in found if globs.depth_below(pattern, file.path, True) is not None]
    folders = {file.path for file in visible if file.is_dir}
    visible = [each for each in visible if folders.isdisjoint(map(str, Path(each.path).parents))]
    if not visible:
        raise InvalidJobError(f"no job reads {found[0].path}, as its name starts with _ or .")
    scratch.make_outputs_folder()
    folder = scratch.new_output_path()
    names = [base_name(file.path) for file in visible]
    # If names clash, each file gets its own folder. The links let one call upload them all.
    links = scratch.new_folder("upload")
    is_clashing = len(set(names)) < len(names)
    for number, (file, name) in enumerate(zip(visible, names)):
        link = links / (f"{number:06d}" if is_clashing else "") / name
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(file.path)
    store.put(links, folder)
    return pattern, globs.escape(folder)
