"""``overwrite="partitions"``: a run replaces the partitions that it has written, and no others."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from hdpmanager.engines.base import FoundInputs
from hdpmanager.errors import OutputExistsError
from hdpmanager.fs.marked_publishing import publisher_for
from hdpmanager.fs.moves import Mover, Moves
from hdpmanager.fs.paths import base_name, child, parent
from hdpmanager.fs.store import File, Store
from hdpmanager.fs.stored_columns import PartitionTypes, read_table_file, table_file
from hdpmanager.globs import escape, is_hidden
from hdpmanager.plan import JobPlan
from hdpmanager.records.formats import make_format
from hdpmanager.records.formats.tables import TableFormat
from hdpmanager.records.parts import (
    JOB_FILE,
    LEDGER,
    RECORD_NAME,
    SKIPPED_FOLDER,
    TABLE_NAME,
    new_tag,
)
from hdpmanager.running.output import Output
from hdpmanager.running.own_input import OwnInput
from hdpmanager.running.partition_matching import PartitionIndex
from hdpmanager.running.table_files import TableFiles
from hdpmanager.worker.host import SharedInputs


class TableOutput(Output):
    """Inspects a table, and publishes partitions in it. It first finishes a killed run's moves."""

    def __init__(self, store: Store, plan: JobPlan) -> None:
        self._store, self._spec = store, plan.spec
        self._columns = plan.options.partition_by
        self._writer = plan.spec.bare_output_format.without(self._columns)
        self._form = make_format(plan.serializer_of())
        self.path = store.resolve_links(plan.output_path)
        whole = publisher_for(store, self.path)
        whole.mend(store.glob([escape(self.path), whole.leftovers]))
        self._mover = Mover(store, self.path)
        self._mover.mend()
        self.staging = self._mover.staging
        self._tag = new_tag()
        self._before = self._files_in(self.path)
        self.existing = self._before.folder
        self.replaced = []

    def _files_in(self, folder: str) -> TableFiles:
        return TableFiles(self._store, folder, self._columns, self._form)

    def look(self) -> None:
        """Do nothing, so that the listing from the start of the run stays in use.

        A newer one could hold files that the run never read, and those must not be removed.
        """

    def check(self, overwrite: bool) -> None:
        self._before.check()
        _ = self._stored_columns

    @cached_property
    def _stored_columns(self) -> str | None:
        return self._before.stored_columns()

    def prepare(self, inputs: FoundInputs) -> SharedInputs:
        columns, form = self._stored_columns, self._writer
        names = self._column_types(columns) or ()
        self._own_input = OwnInput(self._spec, inputs, self._before, names, self._store)
        if columns and isinstance(form, TableFormat):
            stored = {name.casefold(): name for name in form.column_types(columns)}
            for name in form.named_columns or ():
                if name not in stored.values() and name.casefold() in stored:
                    raise OutputExistsError(
                        f"the table {self.path} spells the column {name!r} as "
                        f"{stored[name.casefold()]!r}. Spell it like that."
                    )
            columns = form.extended(columns)
        return SharedInputs(table_columns=columns, part_tag=self._tag)

    # A run stores its record for `resume` in one of the partitions that it wrote, so that replacing
    # that partition removes the record too.

    def find_record(self, made_from: str) -> tuple[File, Any] | None:
        prefix, table = _record_prefix(made_from), self._before
        for file in table.entries:
            if (name := base_name(file.path)).startswith(prefix):
                tag = name.removeprefix(prefix).removesuffix(".json")
                own = {parent(each.path) for each in table.entries if tag in base_name(each.path)}
                return file, _sizes(
                    table, [each for each in table.partitions if child(self.path, each) in own]
                )
        return None

    def place_record(self, made_from: str) -> tuple[str, Any] | None:
        staged = self._files_in(self.staging)
        if not staged.partitions:
            return None
        name = f"{min(staged.partitions)}/{_record_prefix(made_from)}{self._tag}.json"
        return child(self.staging, name), _sizes(staged, staged.partitions)

    def publish(self) -> None:
        if not self.existing and self._store.has_rename(self.path):
            with suppress(OutputExistsError):  # Another run may have made the table by now.
                self._store.publish(self.staging, self.path)
                return
        staged, of_table = self._files_in(self.staging), read_table_file(self._store, self.path)
        has_data = bool(self._before.partitions)
        index = PartitionIndex(
            self._before.leaf_folders, of_table, read_table_file(self._store, self.staging) or {}
        )
        moves = self._moves(staged, index)
        self._own_input.check(moves.locked)
        if not has_data:
            moves = moves._replace(
                founds=[self._column_types(staged.stored_columns()), index.types]
            )
        self._mover.commit(
            moves, lambda: self._check_unchanged(moves, staged, of_table, index.types)
        )
        self._mover.finish(moves)
        self.replaced = [name for name in moves.locked if name in self._before.partitions]

    def _moves(self, staged: TableFiles, index: PartitionIndex) -> Moves:
        before = self._before
        targets = {name: index.folders_for(name) for name in sorted(staged.partitions)}
        locked = sorted({folder for folders in targets.values() for folder in folders})
        for partition in locked:
            before.check_replaceable(partition)
        added: dict[str, str] = {}
        taken: set[str] = set()
        for name, (folder, *_) in {**targets, SKIPPED_FOLDER: [SKIPPED_FOLDER]}.items():
            files = staged.by_folder.get(name, [])
            paths = [file.path for file in files if not base_name(file.path).startswith(".")]
            # Values such as 2 and 2.0 are staged in two folders but go into one. Their files may
            # have the same names, so the later ones are renamed.
            if folder in taken:
                paths = self._retagged(paths)
            taken.add(folder)
            added.update(dict.fromkeys(map(staged.name_of, paths), folder))
        old = [file for name in locked for file in before.by_folder.get(name, ())]
        # Remove the skipped records of earlier runs. Also remove the `resume` record of a run that
        # wrote the whole table, since it would let that job overwrite the whole table again.
        for folder, pattern in (
            (SKIPPED_FOLDER, JOB_FILE),
            ("", f"{re.escape(RECORD_NAME)}|{LEDGER}"),
        ):
            files = before.by_folder.get(folder, [])
            old += [f for f in files if re.fullmatch(pattern, base_name(f.path)) and not f.is_dir]
        at_the_top = {base_name(file.path) for file in staged.by_folder[""]}
        added |= dict.fromkeys(sorted(at_the_top & {TABLE_NAME, "_SUCCESS"}), "")
        return Moves(base_name(self.staging), added, [before.name_of(f.path) for f in old], locked)

    def _retagged(self, paths: list[str]) -> list[str]:
        tag = new_tag()
        renamed = [child(parent(path), base_name(path).replace(self._tag, tag)) for path in paths]
        for path, new_path in zip(paths, renamed):
            self._store.rename(path, new_path)
        return renamed

    def _column_types(self, columns: str | None) -> dict[str, str] | None:
        form = self._form
        return form.column_types(columns) if columns and isinstance(form, TableFormat) else None

    def _check_unchanged(
        self,
        moves: Moves,
        staged: TableFiles,
        of_table: PartitionTypes | None,
        types: PartitionTypes,
    ) -> None:
        patterns = [child(escape(child(self.path, name)), "*") for name in moves.locked]
        before = {file for name in moves.locked for file in self._before.by_folder.get(name, ())}
        for file in before.symmetric_difference(self._store.glob(patterns)):
            raise OutputExistsError(
                f"something else wrote to {parent(file.path)} while this job ran, so this run has "
                "replaced nothing"
            )
        model = self._before.model
        if not (model and self._store.stat(model.path) == model):
            self._check_same_table(staged)
        if read_table_file(self._store, self.path) not in (of_table, types):
            raise self._changed_columns()
        if of_table and of_table != types:  # A column that was all None has a type now.
            self._store.put_bytes(table_file(types), new := child(self.staging, "_types"))
            self._store.replace(new, child(self.path, TABLE_NAME))

    def _check_same_table(self, staged: TableFiles) -> None:
        """Raise if the table has been made, or made anew, with other columns than the run has."""
        now = self._files_in(self.path)
        now.check()
        theirs, ours = (self._column_types(each.stored_columns()) for each in (now, staged))
        if ours and theirs not in (None, ours, self._column_types(self._stored_columns)):
            raise self._changed_columns()

    def _changed_columns(self) -> OutputExistsError:
        return OutputExistsError(
            f"another run has given the table {self.path} other columns while this job ran. Run "
            "the job again, and it will take the table's."
        )

    def abandon(self) -> None:
        self._mover.abandon()


def _record_prefix(made_from: str) -> str:
    return f"_hdpmanager-{made_from[:16]}"


def _sizes(table: TableFiles, partitions: list[str]) -> list[list[Any]]:
    """Return the name and size of each data file.

    Folders are left out, since a staged ``month=1`` may be published as the table's ``month=01``.
    """
    files = [file for name in partitions for file in table.by_folder[name]]
    names = [[base_name(file.path), file.size] for file in files]
    return sorted(each for each in names if not is_hidden(str(each[0])))
