"""Sending lines through a program, by Streaming's rules."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

from hdpmanager.errors import HdpError, RecordError
from hdpmanager.options.streaming import EXIT_IS_FAILURE
from hdpmanager.records.lines import Write, read_chunks, with_lf
from hdpmanager.worker.command import Command
from hdpmanager.worker.context import Context
from hdpmanager.worker.outcome import MAX_COUNTER_GROUP, MAX_COUNTER_NAME

_SHELL_SIGNS = ("|", "||", "&&", ";", "<", ">", ">>")


def pipe(context: Context, command: Command | None, blocks: Iterable[bytes], write: Write) -> None:
    """Send lines through a program. With no program they pass unchanged."""
    if command is None:
        for block in blocks:
            write(block)
        return
    last_words: deque[str] = deque(maxlen=20)
    with _start(command, context) as process:
        assert process.stdin and process.stdout and process.stderr
        stdin, stderr = process.stdin, process.stderr
        helpers = [
            _helper(context, process, lambda: _feed(context, blocks, stdin)),
            _helper(context, process, lambda: _listen(context, stderr, last_words)),
        ]
        try:
            for chunk in read_chunks(process.stdout.read):
                context.note_progress()
                write(with_lf(chunk))
        except BaseException:
            process.kill()
            raise
        for helper in helpers:
            helper.join()
    context.raise_if_broken()
    if process.returncode in (-signal.SIGKILL, -signal.SIGTERM):
        os.kill(os.getpid(), -process.returncode)  # a killed task is run again
    if process.returncode and context.spec.streaming.truth(EXIT_IS_FAILURE, True):
        context.program_log = "\n".join(last_words)
        raise _failure(command, process.returncode, last_words[-1] if last_words else "")


def _failure(command: Command, status: int, said: str) -> HdpError:
    problem = f"{command!r} ended with status {status}{': ' * bool(said)}{said}"
    if signs := [word for word in command.arguments if word in _SHELL_SIGNS]:
        return RecordError(
            f"{problem}. No shell reads a command, so {signs[0]} was one of its arguments. "
            "For a pipeline, write: sh -c 'first | second'"
        )
    if status == 1 and not said and any("grep" in word for word in command.arguments[:3]):
        return RecordError(
            f"{problem}, as grep does when nothing matches. To allow that, and any other status "
            f"too, set the property {EXIT_IS_FAILURE}=false."
        )
    if "No such file" in said:  # a program has only words to tell why it failed
        advice = "If it is a file of yours, ship it with files=[...]."
        return RecordError(f"{problem}. {advice}").cured_by("files")
    return RecordError(problem)


def _start(command: Command, context: Context) -> subprocess.Popen[bytes]:
    program, *arguments = command.arguments
    name = program if os.path.exists(program) else os.path.basename(program)
    path = f"./{name}" if name in context.host.links else program
    try:
        return subprocess.Popen(
            [path, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        problem = f"cannot run {program}: {error.strerror}"
        if os.path.exists(path):
            advice = "Its first line must be #! and an interpreter that exists, with no CR after it"
            raise RecordError(f"{problem}. {advice}.") from None
        advice = "Ship it with files=[...], or install it on PATH"
        raise RecordError(f"{problem}. {advice}.").cured_by("files") from None


def _helper(
    context: Context, process: subprocess.Popen[bytes], work: Callable[[], None]
) -> threading.Thread:
    def run() -> None:
        try:
            with context.critical():
                work()
        except Exception:
            process.kill()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


def _feed(context: Context, blocks: Iterable[bytes], stdin: IO[bytes]) -> None:
    # A program may stop reading, as head does. Its exit status says whether that was meant.
    with suppress(BrokenPipeError), stdin:
        for block in blocks:
            context.note_progress()
            with suppress(BrokenPipeError):
                stdin.write(block)


def _listen(context: Context, stderr: IO[bytes], last_words: deque[str]) -> None:
    for data in stderr:
        line = data.decode("utf-8", "replace").rstrip("\r\n")
        if line.startswith("reporter:status:"):
            context.status(line.removeprefix("reporter:status:").strip())
        elif counter := re.fullmatch(r"reporter:counter:\s*([^,]+),([^,]+),([-+]?\d+)\s*", line):
            group, name, amount = counter.groups()
            context.count(group[:MAX_COUNTER_GROUP], name[:MAX_COUNTER_NAME], int(amount))
        elif line.strip():
            last_words.append(line[:500])
            print(line, file=sys.stderr)
