"""The working directory and the environment, in which one split must leave nothing for the next."""

from __future__ import annotations

import os
from contextlib import suppress

from hdpmanager.records.splits import Piece
from hdpmanager.worker.host import input_variables

_PREFIX = "_hdpmanager_"
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
#: The host sets these variables anew for each split.
_INPUT_VARIABLES = [name.encode() for name in input_variables(Piece.whole(0, "", 0), "")]


class WorkingFolder:
    """Gives the user's code a working directory of its own, with links to the shipped files."""

    def __init__(self, start: str) -> None:
        self._start = start
        self._shipped = {name for name in os.listdir(start) if not name.startswith(_PREFIX)}
        self._folder = os.path.join(os.path.realpath(start), _PREFIX + os.urandom(6).hex())
        self._enter_new_folder()

    def _enter_new_folder(self) -> None:
        os.mkdir(self._folder)
        os.chdir(self._folder)
        for name in self._shipped:
            os.symlink(os.path.join(self._start, name), name)

    def has_changed(self) -> bool:
        try:
            return os.getcwd() != self._folder or self._shipped != set(os.listdir())
        except OSError:  # The user's code has removed its working directory.
            return True

    def restore(self) -> None:
        import shutil

        # The new folder keeps the path, which modules imported from shipped files remember.
        with suppress(FileNotFoundError):
            os.rename(self._folder, used := f"{self._folder}-{os.urandom(6).hex()}")
            shutil.rmtree(used, ignore_errors=True)
        self._enter_new_folder()


def current_variables() -> dict[bytes, bytes]:
    """Return the environment, without the variables that describe the split."""
    # Reading os.environ itself would take longer than mapping a small file.
    variables = dict(vars(os.environ)["_data"])
    for name in _INPUT_VARIABLES:
        variables.pop(name, None)
    return variables


def restore_variables(variables: dict[bytes, bytes]) -> None:
    for name in current_variables().keys() - variables.keys():
        del os.environb[name]
    os.environb.update(variables)


def thread_variables(cores: int) -> dict[str, str]:
    """Return the variables that hold numpy, Arrow and torch to `cores`, unless the user has."""
    if "OMP_NUM_THREADS" in os.environ:  # Most libraries fall back on this one.
        return {}
    return {name: str(cores) for name in _THREAD_VARIABLES if name not in os.environ}
