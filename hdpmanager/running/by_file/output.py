"""An output folder that has a ledger, and changes by a list of moves."""

from __future__ import annotations

from collections.abc import Mapping

from hdpmanager.errors import OutputExistsError
from hdpmanager.fs.moves import Mover, Moves, lasting_folders
from hdpmanager.fs.paths import base_name, child
from hdpmanager.fs.store import File, Store
from hdpmanager.globs import escape
from hdpmanager.plan import JobPlan
from hdpmanager.records.parts import MOVES_FOLDER, new_tag
from hdpmanager.running.by_file.ledger import Ledger, read_ledger
from hdpmanager.running.output import OutputFolder, folders_above, is_ledger


class FilesOutput(OutputFolder):
    def __init__(self, store: Store, plan: JobPlan) -> None:
        # `publish` deletes these folders. They are listed before the ledger is looked at, so that
        # none of them can be the staging folder of a run that started from a newer ledger.
        self._older_staging = lasting_folders(store, store.resolve_links(plan.output_path))
        super().__init__(store, plan.output_path, bool(plan.options.partition_by))

    def look(self) -> list[File]:
        found = super().look()
        #: This holds what is in the output, by its path below it, but for the lists of moves.
        self.entries = {
            name: file
            for file in self.files
            if (name := file.path[len(self.path) + 1 :]).partition("/")[0] != MOVES_FOLDER
        }
        self._ledgers = [name for name in self.entries if is_ledger(name)]
        # All runs that start from one ledger share a staging folder, and so their finished work.
        tags = [name.removesuffix(".json").rpartition("-")[2] for name in self._ledgers]
        self._mover = Mover(self._store, self.path, min(tags, default="first"))
        return found

    @property
    def lasting_staging(self) -> str:
        return self._mover.staging

    @property
    def is_resumable(self) -> bool:
        # A first run that was killed as it began to publish leaves a folder with no parts.
        return not self.entries or super().is_resumable

    def ledger(self) -> Ledger | None:
        if len(self._ledgers) != 1:
            return None
        return read_ledger(self._store.read_bytes(self.entries[self._ledgers[0]]))

    def plan_moves(
        self, ledger: Ledger, staged: Mapping[str, str], texts: dict[str, bytes]
    ) -> None:
        """Prepare to make the output what the ledger says.

        `staged` holds the path below the staging folder of each new file, by its name in the
        output. `texts` holds the files whose names are the same in every run.
        """
        name = f"_hdpmanager-files{new_tag()}.json"
        self._store.mkdir(self.lasting_staging)
        self._store.put_bytes(ledger.as_bytes(), child(self.lasting_staging, name))
        added = {path: name.rpartition("/")[0] for name, path in {**staged, name: name}.items()}
        names = ledger.names
        self._moves = Moves(
            base_name(self.lasting_staging),
            added,
            removed=sorted(self.entries.keys() - names - folders_above(names), reverse=True),
            locked=[""],
            written={name: text.decode() for name, text in texts.items()},
        )

    def publish(self) -> None:
        self._mover.commit(self._moves, self._check_unchanged)
        self._mover.finish(self._moves)
        self._store.remove(self._older_staging)

    def _check_unchanged(self) -> None:
        now = {base_name(file.path) for file in self._store.glob([child(escape(self.path), "*")])}
        if now - {MOVES_FOLDER} != {name for name in self.entries if "/" not in name}:
            raise OutputExistsError(
                f"something else wrote to the output {self.path} while this job ran"
            )

    def abandon(self) -> None:
        self._mover.abandon()
