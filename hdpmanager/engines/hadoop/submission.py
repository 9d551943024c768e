"""All that one ``hadoop jar`` call is given: its arguments, and the files that they name."""

from __future__ import annotations

import os
import sys
from dataclasses import replace
from itertools import chain

from hdpmanager import globs
from hdpmanager.egg.archive import archive
from hdpmanager.engines.base import Site, Work
from hdpmanager.engines.hadoop.file_systems import FileSystems
from hdpmanager.engines.hadoop.job_files import cached_names, put_manifests, write_lists
from hdpmanager.engines.hadoop.routes import find_routes
from hdpmanager.engines.streaming import command as streaming
from hdpmanager.fs.paths import LOCAL
from hdpmanager.fs.without_hadoop import HDFS_NATIVE
from hdpmanager.options.streaming import N_LINE_INPUT
from hdpmanager.plan import JobPlan
from hdpmanager.records.libraries import LIBRARIES_LINK
from hdpmanager.worker.hosts.streaming.files import Reach
from hdpmanager.worker.hosts.streaming.host import StreamingRun
from hdpmanager.worker.hosts.streaming.pipes import is_piped, writes_own_parts

_TOKENS_FOR = "mapreduce.job.hdfs-servers"
#: Beyond this much input, shipping hdfs-native costs too little to ask whether tasks will use it.
_LARGE_JOB_BYTES = 2**30


class Submission:
    def __init__(
        self, work: Work, file_systems: FileSystems, site: Site, failures_folder: str
    ) -> None:
        self._work, self._spec, self._site = work, work.plan.spec, site
        self._file_systems, self._paths = file_systems, file_systems.paths
        self._failures_folder = self._paths.qualified(failures_folder)
        self.routes = find_routes(self._spec, work.inputs.main, file_systems.has_ranges)
        #: `prepare` makes these folders on the store. Each name extends the staging folder's, so
        #: that a later run clears away what a killed one has left.
        self.folders: list[str] = []
        used = [work.staging, *(file.path for file in work.inputs.files)]
        origins = {globs.split_origin(self._paths.qualified(path))[0] for path in used}
        self._origins = sorted(origins - {LOCAL})

    def prepare(self) -> list[str]:
        """Write the files, and return the arguments that follow the jar."""
        work, routes = self._work, self.routes
        reach = self._reach()
        plan, inputs, last = self._with_libraries(reach), list(routes.patterns), []
        if routes.listed:
            in_one_file = not routes.patterns and len(routes.listed) > 1
            self.folders.append(folder := f"{work.staging}.manifests")
            store = self._file_systems.store
            put_manifests(routes.listed, in_one_file, work.folder / "manifests", folder, store)
            inputs.append(globs.escape(f"{folder}/") + "*")
            last = ["-inputformat", N_LINE_INPUT] if in_one_file else []
        shipped, lists = work.folder / "shipped", work.folder / "lists.xml"
        streaming.write_shipped(plan, self._streaming_run(reach), shipped, os.symlink)
        write_lists(lists, inputs[:-1], reach.cached)
        arguments = streaming.arguments(
            plan,
            replace(self._site, properties={**self._site.properties, **self._properties()}),
            inputs[-1:],
            work.staging,
            archive(plan.egg).as_uri(),
            shipped.as_uri(),
            any(file.path.endswith(".bz2") for file in routes.piped),
        )
        return ["-conf", str(lists), *arguments, *last]

    def _properties(self) -> dict[str, str]:
        # start.sh reads the first of these.
        properties = {"hdpmanager.reports": globs.escape(self._failures_folder)}
        # Hadoop fetches tokens only for its own input and output, and the default file system.
        if set(self._origins) - {self._paths.origin}:
            origins = sorted({self._paths.origin, *self._origins})
            properties[_TOKENS_FOR] = ",".join(f"{origin}/" for origin in origins)
        return {**self.routes.properties, **properties}

    def _reach(self) -> Reach:
        """Decide how tasks reach the files that Streaming's pipes do not carry."""
        work, direct = self._work, []
        for origin in self._origins if self._may_open_files() else ():
            if self._file_systems.has_ranges(f"{origin}/"):
                direct.append(origin)
                work.monitor.announce(f"tasks reach {origin} by hdfs-native, in byte ranges")
            else:
                work.monitor.announce(f"tasks reach {origin} by hadoop fs, in whole files")
        return Reach(
            self._paths.origin,
            (self._site.hadoop, "fs", *streaming.as_options(self._site.properties)),
            self._file_systems.for_tasks() if direct else None,
            tuple(direct),
            cached_names(work.side_pieces, self._paths),
        )

    def _may_open_files(self) -> bool:
        """Tell whether tasks are likely to. Those of a small job over lines need only the pipes."""
        plan, spec, piped = self._work.plan, self._spec, self.routes.piped
        reads = (
            self.routes.listed or spec.side_inputs or any(f.path.endswith(".bz2") for f in piped)
        )
        reads_headers = not all(source.bare_format.is_lines for source in spec.inputs)
        writes = writes_own_parts(spec) or plan.writes_named or spec.keeps_skipped
        is_large = sum(file.size for file in piped) > _LARGE_JOB_BYTES
        return bool(reads or reads_headers or writes or is_large)

    def _with_libraries(self, reach: Reach) -> JobPlan:
        """Return the plan with one more archive, if tasks need libraries that they may lack."""
        work, plan = self._work, self._work.plan
        is_here = self._site.properties.get("mapreduce.framework.name") == "local"
        if is_here and self._site.python == sys.executable:
            return plan
        libraries = work.libraries(chain(*self.routes.listed, work.side_pieces))
        if not (folder := work.gather([*libraries, HDFS_NATIVE] if reach.stores else libraries)):
            return plan
        return replace(plan, archives={**plan.archives, LIBRARIES_LINK: archive(folder)})

    def _streaming_run(self, reach: Reach) -> StreamingRun:
        work, spec = self._work, self._spec
        filters, patterns = work.plan.filters, work.inputs.patterns[: len(spec.inputs)]
        return StreamingRun(
            spec,
            ["" if index in filters else pattern for index, pattern in enumerate(patterns)],
            chosen={
                piece.path: piece.input_index
                for piece in work.pieces
                if piece.input_index in filters
                and is_piped(spec, spec.inputs[piece.input_index], piece.path)
            },
            shared=work.shared_inputs,
            reach=reach,
            failures_folder=self._failures_folder,
        )
