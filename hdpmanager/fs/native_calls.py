"""Calling hdfs-native: with a deadline, and with its errors in our words."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from hdpmanager.errors import HadoopFileNotFoundError, HadoopRunException, OutputExistsError
from hdpmanager.fs.kerberos import KINIT, lacks_ticket

T = TypeVar("T")

#: This finds a Java exception's class and first line in Rust's debug text.
_FROM_JAVA = re.compile(r'RPCError\("(?:\w+\.)*(\w+)", "((?:[^"\\]|\\[^n])*)')


class CannotServe(HadoopRunException):
    """Means that hdfs-native is at fault, not the cluster, so ``hadoop fs`` may do better."""


def call(action: str, seconds: int, function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` in a thread, as hdfs-native waits on a silent NameNode despite Ctrl-C."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except BaseException as error:  # A panic in Rust is not an Exception.
            future.set_exception(error)

    try:
        threading.Thread(target=run, daemon=True).start()
    except RuntimeError:  # Python 3.12 starts no thread during the clean-up at exit.
        run()
    if not wait([future], seconds).done:
        raise HadoopRunException(f"cannot {action}: no answer in {seconds} seconds")
    if error := future.exception():
        raise _in_our_words(action, error) from None
    return future.result()


def _in_our_words(action: str, error: BaseException) -> HadoopRunException:
    text = str(error)
    from_java = _FROM_JAVA.search(text)
    reason = f"{from_java[2]} ({from_java[1]})" if from_java else text.partition("\n")[0]
    reason = reason.replace('\\"', '"')
    if isinstance(error, FileNotFoundError) or "is not a directory" in reason:
        return HadoopFileNotFoundError(f"cannot {action}: no such file or folder")
    if isinstance(error, FileExistsError):
        return OutputExistsError(f"cannot {action}: the name is taken")
    if lacks_ticket(text):
        return CannotServe(f"cannot {action}: {KINIT}", text)
    is_the_clusters = isinstance(error, OSError) or (from_java and "Fatal" not in text[:5])
    kind = HadoopRunException if is_the_clusters else CannotServe
    return kind(f"cannot {action}: {reason}", text)
