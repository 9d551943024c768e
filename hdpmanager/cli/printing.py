"""Printing files and records on standard output."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Any

import simplejson

from hdpmanager import Csv, HadoopJob, HadoopManager
from hdpmanager.errors import HdpError, RecordError, TaskError
from hdpmanager.records.formats.base import Writing
from hdpmanager.worker.outcome import described
from hdpmanager.worker.usercode.tracebacks import user_traceback

# Latin-1 takes every byte to a character and back, so the bytes go out as they are.
_AS_BYTES = "latin-1"


def print_output(job: HadoopJob) -> None:
    form = job._plan.spec.bare_output_format
    if _prints_stored_lines(job):
        sys.stdout.buffer.writelines(job.output()._stored_lines())
    elif isinstance(form, Csv):  # All parts share one header.
        writer = form.writer(sys.stdout.buffer.write, Writing())
        writer.consume(job.cat_output())
        writer.close()
    else:
        print_records(job.cat_output())
    sys.stdout.buffer.flush()


def _prints_stored_lines(job: HadoopJob) -> bool:
    """Tell whether the parts show all of the output. A table's lack its partition columns."""
    return job._plan.spec.bare_output_format.is_lines and not job._plan.options.partition_by


def print_preview(job: HadoopJob, count: int) -> None:
    try:
        with redirect_stdout(sys.stderr):  # What the job prints is not its output.
            simulation, written = job._preview(count)
    except Exception as error:
        if isinstance(error, HdpError) and not isinstance(error, RecordError):
            raise
        notes = "" if sys.version_info >= (3, 11) else "\n".join(getattr(error, "__notes__", ()))
        raise TaskError(f"{user_traceback(error)}{notes}".rstrip()) from None
    if _prints_stored_lines(job):
        sys.stdout.buffer.writelines(written[""].parts.values())
    else:
        print_records(simulation.output)
    sys.stdout.flush()
    lines = [f"Preview: {len(simulation.output):,} records out, and nothing is written"]
    lines += [f"  {name}: {len(each):,} records" for name, each in simulation.outputs.items()]
    lines += [f"  skipped {each['record']!r}: {each['error']}" for each in simulation.skipped[:5]]
    print("\n".join([*lines, *described(simulation.counters)]), file=sys.stderr)


def print_file(manager: HadoopManager, pattern: str, serializer: Any, encoding: str | None) -> None:
    if serializer:
        print_records(manager.fs.cat(pattern, serializer, encoding=encoding or "utf-8"))
    elif encoding:
        print_lines(manager.fs.cat(pattern, encoding=encoding), "utf-8")
    else:
        print_lines(manager.fs.cat(pattern, encoding=_AS_BYTES))


def print_lines(lines: Iterable[str], encoding: str = _AS_BYTES) -> None:
    sys.stdout.buffer.writelines(line.encode(encoding) + b"\n" for line in lines)


def print_records(records: Iterable[Any]) -> None:
    """Print records as JSON Lines. A value that JSON lacks, such as a date, is shown as text."""
    settings: dict[str, Any] = {"ensure_ascii": False, "allow_nan": True, "encoding": None}
    lines = map(simplejson.JSONEncoder(default=str, **settings).encode, records)
    sys.stdout.buffer.writelines(f"{line}\n".encode("utf-8", "backslashreplace") for line in lines)
