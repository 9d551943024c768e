"""Finding out which input files need mapping, mapping them, and giving all parts one schema."""

from __future__ import annotations

import re
from dataclasses import replace

from hdpmanager.engines.base import FoundInputs
from hdpmanager.errors import HadoopFileNotFoundError, HadoopRunException, os_errors
from hdpmanager.fs.matching import quickest_globs
from hdpmanager.fs.paths import child
from hdpmanager.fs.scratch import is_temporary
from hdpmanager.fs.store import File
from hdpmanager.globs import escape
from hdpmanager.promise import JobResult
from hdpmanager.records.parts import is_tagged_part, new_tag
from hdpmanager.running import finishing, resume
from hdpmanager.running.basis import basis_of, counted
from hdpmanager.running.builds import Build, result_of
from hdpmanager.running.by_file import columns
from hdpmanager.running.by_file.ledger import Ledger, Mapped, Part, total_of
from hdpmanager.running.by_file.output import FilesOutput
from hdpmanager.running.by_file.waves import Waves, in_tenths
from hdpmanager.running.changes import InputWatch
from hdpmanager.running.failures import check_tally
from hdpmanager.running.fingerprint import stamps_of
from hdpmanager.running.one_schema import common_columns
from hdpmanager.running.passes import Passes
from hdpmanager.warning import warn, warnings_go_to
from hdpmanager.worker.host import SharedInputs
from hdpmanager.worker.outcome import Tally


class FileByFile(Build):
    def __init__(self, passes: Passes, output: FilesOutput, inputs: FoundInputs) -> None:
        self._passes, self._output, self._inputs = passes, output, inputs
        self._plan, self._store = passes.plan, passes.store
        self._files = {file.path: file for found in inputs.main for file in found.files}
        self._basis = basis_of(self._plan, inputs, stamps_of(self._plan, inputs, self._store))
        self._ledger = output.ledger()
        self._waves = Waves(self._store, output.lasting_staging, self._basis)
        #: This holds each input file that needs no more mapping, whether published or staged.
        self._done = self._still_published()
        #: These are the tallies of the staged files, whose warnings the user has yet to see.
        self._staged: dict[str, Tally] = {}
        self._adopt_finished()

    def _still_published(self) -> dict[str, Mapped]:
        if not self._ledger or self._ledger.facts != self._basis.facts:
            return {}
        sizes = {name: file.size for name, file in self._output.entries.items()}
        return {
            path: each
            for path, each in self._ledger.files.items()
            if self._basis.inputs.get(path) == each.version
            and all(sizes.get(part.name) == part.size for part in each.parts)
        }

    def _adopt_finished(self) -> None:
        sizes = {path: file.size for path, file in self._files.items()}
        for path, (mapped, tally) in self._waves.finished(sizes).items():
            self._done[path], self._staged[path] = mapped, tally

    def judge(self) -> JobResult | str:
        ledger = self._ledger
        if (expected := self._expected_files()) and self._files.keys().isdisjoint(expected):
            raise HadoopFileNotFoundError(
                f"none of the files that {self._plan.output_path} was made from is among the "
                f"inputs, such as {expected[0]}. Is their disk mounted? If they are gone for "
                "good, remove the output and run the job again."
            )
        if reason := self._reason():
            if not self._staged:
                return reason
            return f"{reason}, but earlier runs have finished {len(self._staged):,} of the files"
        assert ledger
        result = result_of(self._passes, total_of(ledger.files.values()))
        return replace(result, job_id=ledger.job_id, resumed=True)

    def _reason(self) -> str | None:
        if not (ledger := self._ledger):
            return resume.NO_RECORD if self._output.entries else resume.NO_OUTPUT
        versions = {path: each.version for path, each in ledger.files.items()}
        if changed := self._basis.changed_fact(ledger.facts) or self._basis.changed_inputs(
            versions
        ):
            return changed
        parts = {name for name in self._output.entries if re.search("(^|/)part-[^/]*$", name)}
        is_whole = (
            len(self._done) == len(versions)
            and parts <= ledger.names <= self._output.entries.keys()
        )
        return None if is_whole and not self._staged else resume.NOT_WHOLE

    def stage(self) -> Tally:
        if removed := [path for path in self._expected_files() if path not in self._files]:
            warn(f"the output loses what came from {counted(removed, 'removed')}")
        self._map([path for path in self._files if path not in self._done])
        tally = self._total()
        # A file that is gone may have been the only reason for a wide type in the other parts.
        while too_wide := self._too_wide(tally):
            self._map(too_wide)
            tally = self._total()
        if tally.skipped_records > self._plan.options.max_errors:  # Their cause may soon be gone.
            self._waves.withdraw(
                {path for path, each in self._staged.items() if each.skipped_records}
            )
        check_tally(tally, self._plan, self._store)
        with os_errors("finish the output"):
            self._widen(common_columns(self._plan.spec, tally))
            self._plan_moves(tally)
        return tally

    def _expected_files(self) -> list[str]:
        """Return the earlier input files that were the user's own, and so should still be there."""
        outputs = [each.job_output[0] for each in self._plan.spec.inputs if each.job_output]
        made = tuple(f"{folder}/" for folder in outputs)
        earlier = list(self._ledger.files if self._ledger else ())
        # Another job's output may be read by its path. Its parts get new names when it runs.
        if any(map(is_tagged_part, self._files)):
            earlier = [path for path in earlier if not is_tagged_part(path)]
        return [path for path in earlier if not (path.startswith(made) or is_temporary(path))]

    def _map(self, paths: list[str]) -> None:
        self._passes.monitor.announce(f"maps {len(paths):,} of {len(self._files):,} files")
        if not paths:
            return
        files, staging = [self._files[path] for path in paths], self._output.lasting_staging
        numbers = {path: number for number, path in enumerate(self._files)}
        waves = [files] if self._passes.engine.writes_directly(staging) else in_tenths(files)
        # All are watched from now on, since a file may be replaced long before its wave begins.
        watches = [InputWatch(self._only(wave), self._store) for wave in waves]
        for wave, watch in zip(waves, watches):
            tag, own_numbers = new_tag(), {file.path: numbers[file.path] for file in wave}
            shared = SharedInputs(part_tag=tag, file_numbers=own_numbers)
            try:
                self._passes.run_job(watch, shared, self._waves.begin(tag[1:], wave))
            finally:
                if replaced := set(watch.replaced):
                    # A side input that was replaced has a share in all of the wave's files.
                    self._waves.withdraw(
                        replaced if replaced <= own_numbers.keys() else own_numbers
                    )
        self._adopt_finished()
        if lost := [path for path in paths if path not in self._staged]:
            raise HadoopRunException(
                f"what came from {lost[0]} is gone from {staging}. Is another run at work on "
                f"{self._plan.output_path}? Nothing has been published."
            )

    def _only(self, files: list[File]) -> FoundInputs:
        """Return the inputs with only these files, and all the side inputs."""
        wanted, main = {file.path for file in files}, []
        for found in self._inputs.main:
            own = [file for file in found.files if file.path in wanted]
            main.append(replace(found, files=own, patterns=[escape(file.path) for file in own]))
        inputs = replace(self._inputs, main=main)
        return replace(inputs, walked=quickest_globs([file.path for file in inputs.files]))

    def _total(self) -> Tally:
        total, news = total_of(self._done[path] for path in self._files), Tally()
        for tally in self._staged.values():
            news.add(tally)
        for name in "warnings", "warning_count", "skipped_examples", "dropped_returns":
            setattr(total, name, getattr(news, name))
        return total

    def _too_wide(self, tally: Tally) -> list[str]:
        with warnings_go_to(lambda _: None):  # The final look at the columns gives these.
            common = common_columns(self._plan.spec, tally)
        return columns.too_wide(self._plan.spec.bare_output_format, self._done, common)

    def _widen(self, common: dict[str, str]) -> None:
        """Replace each part that lacks the output's columns by a staged copy that has them."""
        folder = new_tag()[1:]
        if not (copies := columns.copies_for(self._done.values(), common, folder)):
            return
        target = child(self._output.lasting_staging, folder)
        rewrites = {
            self._file_of(old): (new.name, common[new.output]) for old, new in copies.items()
        }
        self._passes.rewrite(rewrites, target)
        sizes = {file.path: file.size for file in self._store.walk([escape(target)])}
        for old, new in copies.items():
            copies[old] = new._replace(size=sizes[child(target, new.name)])
        for path, each in self._done.items():
            self._done[path] = each._replace(parts=[copies.get(part, part) for part in each.parts])

    def _file_of(self, part: Part) -> File:
        if part.staged_in:
            return self._waves.files[f"{part.staged_in}/{part.name}"]
        return self._output.entries[part.name]

    def _plan_moves(self, tally: Tally) -> None:
        spec, staging = self._plan.spec, self._output.lasting_staging
        files = {path: self._done[path] for path in self._files}
        parts = [part for each in files.values() for part in each.parts]
        staged = {part.name: f"{part.staged_in}/{part.name}" for part in parts if part.staged_in}
        texts = finishing.describing_files(spec, tally, (part.name for part in parts))
        texts["_SUCCESS"] = b""
        others = list(texts)
        if finishing.needs_empty_part(spec, tally):
            self._store.mkdir(staging)
            others.append(name := finishing.put_empty_part(spec, staging, self._store, new_tag()))
            staged[name] = name
        job_id = self._passes.monitor.job_id
        ledger = Ledger(self._basis.facts, files, others, job_id)
        self._output.plan_moves(ledger, staged, texts)
