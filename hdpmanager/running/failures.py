"""A task's `Failure`, in words for the user."""

from __future__ import annotations

from contextlib import closing, suppress

from hdpmanager.engines.base import Work
from hdpmanager.errors import HdpError, RecordError, TaskError
from hdpmanager.fs.store import Store
from hdpmanager.plan import JobPlan
from hdpmanager.records.codecs import codec_of
from hdpmanager.records.encodings import is_wide
from hdpmanager.records.lines import limited, read_chunks, with_lf
from hdpmanager.records.signatures import HEAD_BYTES, refuse_unless_lines
from hdpmanager.records.values import from_repr
from hdpmanager.running.input_checks import head_of
from hdpmanager.warning import warn
from hdpmanager.worker.outcome import Failure, Tally, too_many_counters

# Numbering a line means reading the file up to its split, which takes too long beyond this.
_MOST_BYTES_TO_COUNT = 2**29


def task_error(failure: Failure, store: Store) -> TaskError:
    line = _line_in_file(failure, store)
    details = {
        "phase": failure.phase,
        "input": _described(failure, line) if failure.phase == "map" else None,
        "key": failure.key,
        "first record" if failure.last_line else "record": failure.record,
        "last record": failure.last_record,
    }
    lines = [failure.error, *(f"  {name}: {text}" for name, text in details.items() if text)]
    if failure.advice:
        lines.append(failure.advice)
    if "\n" in failure.traceback.strip():  # A one-line traceback only repeats the error.
        lines += ["", failure.traceback.rstrip()]
    error = TaskError(
        "\n".join(lines),
        phase=failure.phase,
        input_path=failure.input_path,
        traceback=failure.traceback,
        line=line,
        key=None if failure.whole_key is None else from_repr(failure.whole_key),
        record=failure.whole_record,
    )
    error.cure = failure.cure
    return error


def root_cause(failure: Failure, work: Work, store: Store) -> Failure:
    """Return a failure that says the input is not text, if so, or else the given failure.

    Only the task with a file's start can see that it is not text, and another task may fail first.
    """
    if failure.phase != "map" or (failure.record and not failure.split_start):
        return failure
    for found in work.inputs.main:
        file = next((file for file in found.files if file.path == failure.input_path), None)
        source = work.plan.spec.inputs[found.index]
        if (
            file
            and source.bare_format.is_text
            and not (source.is_trusted or is_wide(source.encoding))
        ):
            try:
                refuse_unless_lines(head_of(file, store, HEAD_BYTES))
            except RecordError as error:
                return Failure(str(error), input_path=file.path, cure=error.cure)
    return failure


def place(failure: Failure, store: Store) -> str | None:
    return _described(failure, _line_in_file(failure, store))


def _described(failure: Failure, line: int | None) -> str | None:
    path, start = failure.input_path, failure.split_start
    if path is None or failure.line is None:
        return path
    first, unit = line or failure.line, failure.unit
    place = f"{unit} {first}"
    if failure.last_line:
        place = f"{unit}s {first} to {first + failure.last_line - failure.line}"
    return f"{path}, {place}" + ("" if line else f" of the split that starts at byte {start}")


def _line_in_file(failure: Failure, store: Store) -> int | None:
    path, start = failure.input_path, failure.split_start
    if path is None or failure.line is None:
        return None
    before = _lines_before_split(store, path, start) if start and failure.unit == "line" else 0
    return None if before is None else before + failure.line


def _lines_before_split(store: Store, path: str, start: int) -> int | None:
    """Return how many lines begin at or before byte `start`, or None if they cannot be counted."""
    if start > _MOST_BYTES_TO_COUNT or codec_of(path):
        return None
    with suppress(HdpError, OSError):
        if file := store.stat(path):
            with closing(store.read([file])) as streams:
                chunks = read_chunks(limited(next(streams).read, start + 1))
                return sum(with_lf(chunk).count(b"\n") for chunk in chunks)
    return None


def check_tally(tally: Tally, plan: JobPlan, store: Store) -> None:
    """Raise if the tasks together have passed a limit of the job, or else give their warnings."""
    if tally.counter_count > plan.spec.max_counters:
        limit = too_many_counters(plan.spec.max_counters)
        raise TaskError(f"the tasks made {tally.counter_count} counters, but {limit}")
    skipped, most = tally.skipped_records, plan.options.max_errors
    if skipped > most:
        first = next(iter(tally.skipped_examples), Failure("too many bad records"))
        advice = f"The job has {skipped} bad records, more than max_errors={most} allows."
        raise task_error(first._replace(advice=advice, cure=None), store)
    give_warnings(tally, store)
    for each in tally.skipped_examples:
        advice = f". {each.advice}" if each.advice else ""
        warn(f"skipped {place(each, store)}, {each.record}: {each.error}{advice}")
    if skipped:
        warn(
            f"skipped {skipped} of {tally.input_records} records as bad. "
            "job.cat_skipped() has them all."
        )


def give_warnings(tally: Tally, store: Store) -> None:
    texts = (": ".join(filter(None, [place(each, store), each.error])) for each in tally.warnings)
    for text in dict.fromkeys(texts):
        warn(text)
    has_places = any(each.input_path for each in tally.warnings)
    if has_places and (more := tally.warning_count - len(tally.warnings)):
        warn(f"the tasks gave {more} more warnings like those")
    if tally.dropped_returns:
        warn(
            f"the job's functions returned a value {tally.dropped_returns} times, and each was "
            "dropped. Write writer.emit(key, value) in place of return."
        )
