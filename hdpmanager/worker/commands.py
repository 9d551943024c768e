"""Tasks that are programs, by Streaming's rules."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO

from hdpmanager.errors import RecordError
from hdpmanager.worker.context import Context
from hdpmanager.worker.lines import Write, join_lines, read_chunks, split_lines, with_lf
from hdpmanager.worker.report import MAX_COUNTER_GROUP, MAX_COUNTER_NAME
from hdpmanager.worker.settings import Command
from hdpmanager.worker.sorting import LINE_COST, LineOrder, line_blocks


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
                context.step()
                write(with_lf(chunk))
        except BaseException:
            process.kill()
            raise
        for helper in helpers:
            helper.join()
    context.raise_if_broken()
    if process.returncode in (-signal.SIGKILL, -signal.SIGTERM):
        os.kill(os.getpid(), -process.returncode)  # a killed task is run again
    if process.returncode:
        said = f": {last_words[-1]}" if last_words else ""
        context.program_log = "\n".join(last_words)
        if "No such file" in said:
            said += ". If it is a file of yours, ship it with files=[...]."
        raise RecordError(f"{command!r} ended with status {process.returncode}{said}")


def _start(command: Command, context: Context) -> subprocess.Popen[bytes]:
    program, *arguments = command.arguments
    path = f"./{program}" if program in context.settings.links else program
    try:
        return subprocess.Popen(
            [path, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        if os.path.exists(path):
            advice = "Its first line must be #! and an interpreter that exists, with no CR after it"
        else:
            advice = "Ship it with files=[...], or install it on PATH"
        raise RecordError(f"cannot run {program}: {error.strerror}. {advice}.") from None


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
            context.step()
            with suppress(BrokenPipeError):
                stdin.write(block)


def _listen(context: Context, stderr: IO[bytes], last_words: deque[str]) -> None:
    for data in stderr:
        line = data.decode("utf-8", "replace").rstrip("\r\n")
        fields = line.removeprefix("reporter:counter:").strip().split(",")
        if line.startswith("reporter:status:"):
            context.status(line.removeprefix("reporter:status:").strip())
        elif line.startswith("reporter:counter:") and len(fields) == 3 and _is_number(fields[2]):
            group, name, amount = fields
            context.count(group[:MAX_COUNTER_GROUP], name[:MAX_COUNTER_NAME], int(amount))
        elif line.strip():
            last_words.append(line[:500])
            print(line, file=sys.stderr)


def _is_number(text: str) -> bool:
    return text.removeprefix("-").removeprefix("+").isdecimal()


def with_tabs(write: Write) -> Write:
    """A line with no tab is a key with an empty value, and reaches the reducer with a tab."""
    return lambda block: write(
        join_lines([line if b"\t" in line else line + b"\t" for line in split_lines(block)])
    )


class CombiningCommand:
    """Collects a mapper's lines, and passes them through the combiner in order when it is full."""

    def __init__(self, context: Context, write: Write) -> None:
        self._context = context
        self._write = write
        self._order = LineOrder(context.settings.sorts_whole_lines)
        self._lines: list[bytes] = []
        self._size = 0

    def write(self, block: bytes) -> None:
        lines = self._order.sortable(block)
        self._lines += lines
        self._size += len(block) + LINE_COST * len(lines)
        if self._size > self._context.settings.buffer_bytes:
            self.close()

    def close(self) -> None:
        lines, self._lines, self._size = self._lines, [], 0
        if lines:
            lines.sort()
            blocks = map(self._order.restored, line_blocks(lines))
            self._context.phase = "combine"
            pipe(self._context, self._context.settings.combiner, blocks, self._write)
            self._context.phase = "map"
