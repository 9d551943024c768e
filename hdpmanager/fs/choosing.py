"""Listing only the partition folders that an input's `where` chooses."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from hdpmanager import globs
from hdpmanager.errors import HadoopFileNotFoundError, InvalidJobError, RecordError
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.plan import Where
from hdpmanager.records.partitions import values_in
from hdpmanager.records.values import brief


class _Undecided(BaseException):
    """Says that `where` needs a value that only a deeper folder can give.

    It is a `BaseException`, so that an ``except Exception`` in the user's `where` cannot catch it.
    """


class _ValuesSoFar(dict[str, Any]):
    """Holds the partition values in a folder's path. Deeper folders may add more columns.

    Looking up a column that is here works as usual. Looking up another, or using the dict as a
    whole, raises `_Undecided`, since a deeper folder could change the result.
    """

    def _undecided(self, *_: Any, **__: Any) -> Any:
        raise _Undecided

    __missing__ = __iter__ = __len__ = __repr__ = __eq__ = __ne__ = _undecided
    keys = values = items = pop = setdefault = _undecided

    def get(self, column: str, default: Any = None) -> Any:
        return self[column]

    def __contains__(self, column: object) -> bool:
        return super().__contains__(column) or bool(self._undecided())


class Choice:
    """Asks `where` about folders."""

    def __init__(self, where: Where, types: Mapping[str, str]) -> None:
        self._where, self._types = where, types
        self._answers: dict[str, bool] = {}
        self._last_rejected: tuple[str, dict[str, Any]] | None = None

    def keeps(self, folder: str, values: dict[str, Any] | None = None) -> bool:
        """Tell whether `where` accepts a folder, so that its files are to be read.

        If `values` is given, it is used instead of the partition values in the folder's path.
        """
        if folder not in self._answers:
            values = self._values(folder) if values is None else values
            try:
                self._answers[folder] = self._ask(folder, values, dict(values))
            except Exception as error:
                raise InvalidJobError(
                    f"where raised {type(error).__name__}: {error} for {folder}, whose values are "
                    f"{brief(values)}. A value is text unless partitions gives its type, and may "
                    "be None."
                ) from error
        return self._answers[folder]

    def rules_out(self, folder: str) -> bool:
        """Tell whether the values in a path are enough for `where` to reject all below it."""
        if "=" not in base_name(folder):
            return False
        values = self._values(folder)
        try:
            return not self._ask(folder, values, _ValuesSoFar(values))
        except (_Undecided, Exception):  # If the error is real, `keeps` will meet it again.
            return False

    def _ask(self, folder: str, values: dict[str, Any], argument: Any) -> bool:
        if not (answer := bool(self._where(argument))):
            self._last_rejected = folder, values
        return answer

    def _values(self, folder: str) -> dict[str, Any]:
        try:
            return values_in(folder, self._types)
        except RecordError as error:
            raise InvalidJobError(str(error)) from None

    def error_if_none(self, pattern: str) -> HadoopFileNotFoundError | None:
        """Return the error for an input with no files, if `where` has rejected a folder."""
        if not self._last_rejected:
            return None
        folder, values = self._last_rejected
        return HadoopFileNotFoundError(
            f"where has rejected all files of the input {pattern}, such as those in {folder}, "
            f"whose values are {brief(values)}"
        )


def walk_chosen(store: Store, pattern: str, choice: Choice) -> list[File]:
    """List what a walk would, one level at a time, without entering the rejected folders."""
    origin, *names = globs.components(globs.shallow(pattern))
    fixed = next((n for n, name in enumerate(names) if globs.escape(name) != name), len(names) - 1)
    level = store.glob(["/".join([origin, *names[: fixed + 1]])])
    del names[: fixed + 1]
    found: list[File] = []
    while level:
        folders = [file for file in level if file.is_dir and not choice.rules_out(file.path)]
        if not names:
            # Rejected folders are left out, since callers take a listed folder to come with all its
            # entries, as it does from `Store.walk`.
            found += [file for file in level if not file.is_dir] + folders
            folders = [file for file in folders if _is_entered(store, file.path)]
        name = names.pop(0) if names else "*"
        level = store.glob([child(globs.escape(folder.path), name) for folder in folders])
    return found


def _is_entered(store: Store, folder: str) -> bool:
    leads_back = globs.is_within(store.resolve_links(parent(folder)), store.resolve_links(folder))
    return not (leads_back or globs.is_hidden(base_name(folder)))
