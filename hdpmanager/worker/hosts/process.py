"""The base of the hosts whose task runs from the egg, in a process of its own."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

from hdpmanager import core
from hdpmanager.interpreter import integers_of_any_size
from hdpmanager.records.libraries import LIBRARIES_LINK
from hdpmanager.records.parts import NOTES_PREFIX
from hdpmanager.records.splits import Piece
from hdpmanager.worker.context import Context
from hdpmanager.worker.host import Host, SharedInputs
from hdpmanager.worker.hosts.channel import Channel, Status
from hdpmanager.worker.hosts.surroundings import WorkingFolder, current_variables, restore_variables
from hdpmanager.worker.outcome import Outcome, Tally
from hdpmanager.worker.spec import Spec
from hdpmanager.worker.usercode import loading
from hdpmanager.worker.usercode.code import Code
from hdpmanager.worker.usercode.tracebacks import BreakpointInTask, describe_error

if TYPE_CHECKING:
    from hdpmanager.worker.hosts.user_state import UserState

_SECONDS_TO_EXIT = 5
_LONGEST_PAUSE = 60
_show_thread_error = threading.excepthook


class ProcessHost(Host):
    scratch: str
    #: The channel leads to whoever started the process.
    channel: Channel
    #: The local folder that holds the attempt's files until it is committed.
    attempt_folder: str
    #: If true, other tasks may begin in the same folder, so the task needs one of its own below it.
    shares_folder = False
    _last_status: str | None = None
    _user_state: UserState | None = None
    #: If true, this process has run an earlier task, from which this one has taken over.
    _is_continued = False

    def __init__(
        self, spec: Spec, phase: str, number: int, shared: SharedInputs, failures: int
    ) -> None:
        """`failures` is the number of earlier attempts in which the user's code has raised."""
        super().__init__(spec, phase, number, shared)
        retries = spec.options.retries or 0
        self.may_be_retried = failures < retries
        self._pause = min(2 ** (failures - 1), _LONGEST_PAUSE) if failures and retries else 0
        self._new_files: list[str] = []

    def run(self, work: Callable[[Context], Any]) -> None:
        """Do `work` as a task, and commit its outcome. A failure ends the process."""
        time.sleep(self._pause)
        # Buffers hold many objects and no cycles, so frequent collections would only rescan them.
        gc.set_threshold(200_000, 20, 100)
        if not self._is_continued:
            gc.freeze()  # The modules loaded so far need no scanning either, not even at exit.
        gc.enable()
        context, process_id = Context(self), os.getpid()
        try:
            with integers_of_any_size():
                self._prepare(context)
                result = work(context)
            context.raise_if_broken()
            context.tally.tasks_with_c = int(core.USES_C)
            context.tally.tasks_without_c = int(not core.USES_C)
            _flush_prints()
            self.commit(Outcome(context.tally, result=result))
        except BaseException as error:
            if os.getpid() != process_id:  # A child that the user's code forked is exiting.
                raise
            _flush_prints()
            self.commit(Outcome(Tally(), context.failure(error)))
            os._exit(1)  # This does not wait for the user's threads.

    def take_over(self, earlier: ProcessHost, variables: Mapping[str, str]) -> None:
        """Follow another task in its process. Only what `once` has kept may show of that task."""
        self.channel, self.kept, self._is_continued = earlier.channel, earlier.kept, True
        self._loaded, self._user_state = earlier._loaded, earlier._user_state
        state = self._user_state
        is_changed = not state or state.has_changed() or state.mentions("mapreduce_task_")
        if is_changed or earlier._folder.has_changed():
            self._forget_code()
        restore_variables(earlier._variables)
        os.environ.update(variables)
        gc.collect()  # The earlier task's buffers are held in cycles.

    def _prepare(self, context: Context) -> None:
        imports = self.spec.imports
        for name, target in self.links.items():
            with suppress(FileExistsError):  # The tasks of Hadoop's local runner share a folder.
                os.symlink(target, name)
        if LIBRARIES_LINK in self.links and not self._is_continued:
            sys.path.append(os.path.abspath(LIBRARIES_LINK))
        if self.shares_folder or self._is_reused:
            self._folder = WorkingFolder(os.getcwd())
        threading.excepthook = partial(_warn_of_thread, context)
        if "PYTHONBREAKPOINT" not in os.environ:
            sys.breakpointhook = partial(_refuse_breakpoint, context)
        sys.argv = list(imports.argv)
        if imports.withholds_arguments:
            sys.argv = loading.WithheldArguments(imports.argv[0], context.critical)  # type: ignore[assignment]
        if not self._is_continued:
            loading.prepare(imports)
        self._import_code()

    @property
    def _is_reused(self) -> bool:
        """Whether another mapper or task may follow the first in this process."""
        has_several_splits = self.phase == "map" and len(self.pieces()) > 1
        return has_several_splits or self.spec.calls_once or self._is_continued

    def _import_code(self) -> None:
        loading.import_script(self.spec.imports)
        for _, job_code in self.spec.roles:
            # The pickle may define the classes of records.
            if isinstance(job_code, Code) and job_code.pickled:
                self.load(job_code)
        if self._is_reused and not self._user_state:
            from hdpmanager.worker.hosts.user_state import UserState

            codes = dict.fromkeys(each for each in self.spec.references if isinstance(each, Code))
            self._user_state = UserState(self.spec.imports, list(map(self.load, codes)))
        # A library may need the variables that its import has set.
        self._variables = current_variables()

    def _load_code(self, code: Code) -> Any:
        return loading.load(code, self.spec.imports)

    def has_leftovers(self) -> bool:
        assert self._user_state
        has_new_variables = current_variables() != self._variables
        return self._user_state.has_changed() or has_new_variables or self._folder.has_changed()

    def start_afresh(self) -> None:
        self._forget_code()
        if self._folder.has_changed():
            self._folder.restore()
        restore_variables(self._variables)
        self._import_code()

    def _forget_code(self) -> None:
        from hdpmanager.worker.hosts.user_state import forget_modules

        self._loaded, self._user_state = {}, None
        modules = forget_modules(self.spec.imports)
        if self.kept:
            self.kept.drop_those_from(modules)
        gc.collect(1)  # Otherwise the old modules' open files would pile up.

    def create(self, name: str) -> BinaryIO:
        path = os.path.join(self.attempt_folder, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._new_files.append(name)
        # With resume="files", an earlier attempt may have left the start of this file.
        return open(path, "wb" if self.spec.options.resumes_files else "xb")

    @property
    def _notes_path(self) -> str:
        return os.path.join(self.attempt_folder, f"{NOTES_PREFIX}{self.number:05d}")

    def finished_splits(self) -> Collection[tuple[str, int]]:
        from hdpmanager.worker.split_notes import read_notes

        with suppress(FileNotFoundError), open(self._notes_path, "rb") as file:
            return {(note.path, note.start) for note in read_notes(file.read())}
        return ()

    def finish_split(self, piece: Piece, tally: Tally) -> None:
        from hdpmanager.worker.split_notes import SplitNote

        folder = self.attempt_folder
        sizes = {name: os.path.getsize(os.path.join(folder, name)) for name in self._new_files}
        self._new_files.clear()
        os.makedirs(folder, exist_ok=True)
        with open(self._notes_path, "ab") as file:
            file.write(SplitNote(piece.path, piece.start, piece.end, sizes, tally).as_line())

    def status(self, text: str) -> None:
        if text != self._last_status:
            self._last_status = text
            self.channel.send(Status(text[:500]))


def limit_exit() -> None:
    """End the process soon, even if a thread of the user's never ends. Its work is done."""
    signal.alarm(_SECONDS_TO_EXIT)


def merge_folder(folder: str, target: str) -> None:
    """Move the contents of `folder` into `target`, which keeps its own permissions."""
    import shutil

    os.makedirs(target, exist_ok=True)
    for entry in list(os.scandir(folder)):
        move = merge_folder if entry.is_dir() else shutil.move
        move(entry.path, os.path.join(target, entry.name))
    os.rmdir(folder)


def _flush_prints() -> None:
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError, ValueError):
            stream.flush()


def _warn_of_thread(context: Context, ending: Any) -> None:
    _show_thread_error(ending)
    if not isinstance(ending.exc_value, SystemExit):
        context.warn(
            f"a thread ended with {describe_error(ending.exc_value)}, so records may be missing. "
            "To fail the job in that case, use a ThreadPoolExecutor, and ask for each result()."
        )


def _refuse_breakpoint(context: Context, *_: Any, **__: Any) -> None:
    with context.critical():
        raise BreakpointInTask("breakpoint() was called in a task")
