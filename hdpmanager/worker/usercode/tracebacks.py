"""An exception from the user's code, in words: what it was, where, and what may help."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Optional

from hdpmanager.errors import HdpError, InvalidJobError, RecordError
from hdpmanager.interpreter import EGG_ROOT, this_python
from hdpmanager.worker.usercode.code import Imports

if TYPE_CHECKING:
    from traceback import TracebackException

#: Advice says what to do, and which option it names, as in `HdpError.cure`.
Advice = tuple[str, Optional[tuple[str, str]]]


class BreakpointInTask(RecordError):
    pass


def describe_error(error: BaseException) -> str:
    if isinstance(error, (RecordError, InvalidJobError)):
        return _shortened(str(error))
    if isinstance(error, SystemExit):
        return f"SystemExit: the task called sys.exit({error.code!r}) before it had finished"
    lines = _summary(error).format_exception_only()
    return _shortened(next(line for line in lines if not line.startswith(" ")).strip())


def user_traceback(error: BaseException) -> str:
    """Return the traceback without the library's frames, with paths as they are inside the egg."""
    return _shortened("".join(_users_part(error).format()).replace(EGG_ROOT + os.sep, ""), 10_000)


def place_in_code(error: BaseException) -> str:
    """Return the file and line that ran last, preferring the user's code in the egg."""
    places = [(frame.filename, frame.lineno) for frame in _users_part(error).stack]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    if not places:
        return ""
    path, line = ([each for each in places if each[0].startswith(EGG_ROOT)] or places)[-1]
    return f"{path.removeprefix(EGG_ROOT + os.sep)}, line {line}"


def _users_part(error: BaseException) -> TracebackException:
    library = (os.path.join(EGG_ROOT, "hdpmanager", ""), "<frozen importlib")
    helpers = {sys.modules[name].__file__ for name in ("importlib", "contextlib")}
    summary = _summary(error)
    summary.stack[:] = [
        frame
        for frame in summary.stack
        if not frame.filename.startswith(library) and frame.filename not in helpers
    ]
    return summary


def _summary(error: BaseException) -> TracebackException:
    from traceback import TracebackException

    try:
        return TracebackException.from_exception(error)
    except Exception:  # In search of a hint, Python 3.15 imports a broken package again.
        return TracebackException(type(error), Exception(error), error.__traceback__)


def advice_for(error: BaseException, imports: Imports) -> Advice:
    if isinstance(error, ImportError) and imports.compiled and imports.built_for != this_python():
        return (
            f"The compiled parts of {', '.join(imports.compiled)} are for {imports.built_for}, "
            f"but the task runs {this_python()}. Set python= to a matching interpreter, or "
            "install the package on the nodes and leave it out of requires.",
            None,
        )
    if isinstance(error, BreakpointInTask) or type(error).__module__ == "bdb":
        text = "A task has no terminal. job.preview(100) runs it in this process, where it has."
        return (text, ("preview", "100"))
    if isinstance(error, TypeError) and "unhashable type: 'list'" in str(error):
        return (
            "A tuple that is yielded comes back as a list, in a reducer and in a later job. If "
            "this list was one, write tuple(value), or for many set(map(tuple, values)).",
            None,
        )
    if isinstance(error, ModuleNotFoundError):
        return (
            f"{error.name} is not in the job's egg. If it is a library, add it to "
            'job_env={"requires": [...]}; if it is yours, check root_package and job_env.',
            ("job_env", "requires=NAME"),
        )
    if isinstance(error, FileNotFoundError) and isinstance(error.filename, (str, os.PathLike)):
        path = os.fspath(error.filename)
        if path.startswith(f"{EGG_ROOT}/"):
            text = (
                'The egg holds only code. Add the file with job_env={"package_data": {"": [...]}}.'
            )
            return (text, ("job_env", "package_data=GLOB"))
        if not os.path.isabs(path) or path.startswith(_working_directory()):
            text = (
                "A task runs in a folder of its own. To put a file there, name it in files=[...]."
            )
            return (text, ("files", ""))
    return ("", error.cure if isinstance(error, HdpError) else None)


def _working_directory() -> str:
    try:
        return os.getcwd() + "/"
    except OSError:  # The user's code has removed its working directory.
        return "\0"


def takes_iterator_for_list(error: BaseException) -> bool:
    """Tell whether an iterator was used as a list. Only the error's text shows this."""
    names = ("'list_iterator'", "'itertools.chain'", "'map'")
    if isinstance(error, ValueError):  # This happens when min(values) follows max(values).
        return str(error).startswith(("min() ", "max() ")) and "empty" in str(error)
    return isinstance(error, TypeError) and any(name in str(error) for name in names)


def _shortened(text: str, limit: int = 2000) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]} ... {text[-limit // 2 :]}"
