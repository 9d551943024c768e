"""Showing a job as plain ``hadoop`` commands: as an argument list, or as a script."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

from hdpmanager import globs
from hdpmanager.egg.archive import archive
from hdpmanager.engines.base import Site
from hdpmanager.engines.streaming import command
from hdpmanager.errors import InvalidJobError, OutputExistsError, os_errors
from hdpmanager.fs.paths import child, parent
from hdpmanager.launch.shipped_files import copy_shipped
from hdpmanager.plan import JobPlan
from hdpmanager.records.codecs import CODECS, codec_of
from hdpmanager.records.encodings import is_wide
from hdpmanager.records.parts import JOB_FILE
from hdpmanager.worker.hosts.streaming.host import StreamingRun
from hdpmanager.worker.hosts.streaming.pipes import writes_own_parts
from hdpmanager.worker.spec import Source

# This stands for the script's $run until words are quoted. No argument can hold a NUL.
_RUN = "\0"
_TEMPORARY = f"/tmp/_hdpmanager-export-{_RUN}"

_HEADER = """\
#!/bin/sh
# Runs the jobs below on Hadoop, and stops at the first failure.
# Set HADOOP_HOME or STREAMING_JAR if they are not found.
set -eu
hadoop=$(command -v "${{HADOOP_HOME:-/none}}/bin/hadoop" || command -v {hadoop} \\
  || command -v hadoop || :)
jar=${{STREAMING_JAR:-$(ls {jar} "${{hadoop%/*}}"/../share/hadoop/tools/lib/hadoop-streaming*.jar \\
  /usr/lib/hadoop*/hadoop-streaming.jar 2>/dev/null | grep -Ev '(sources|tests).jar' | head -n 1)}}
: "${{hadoop:?not found: set HADOOP_HOME}}" "${{jar:?not found: set STREAMING_JAR}}"
export LC_ALL="${{LC_ALL:-C.UTF-8}}"

fs() {{ "$hadoop" fs {options}"$@"; }}
fail() {{ echo "$1" >&2; exit 1; }}
refuse_existing() {{ ! fs -test -e "$1" || fail "the output $1 already exists"; }}
refuse_foreign() {{
  fs -test -e "$1" || return 0
  names=$(fs -ls -C "$1")
  ! echo "$names" | grep -Ev {job_file} || fail "$1 holds more than job output"
}}
publish() {{
  fs -test -e "$1" || {{ fs -mv "$staging" "$1"; return; }}
  fs -mv "$1" "$staging.earlier"
  fs -mv "$staging" "$1" || {{ fs -mv "$staging.earlier" "$1"; fail "cannot replace $1"; }}
  fs -rm -r "$staging.earlier"
}}

run=$(date +%s)-$$ work=$(mktemp -d) staging=/tmp/_hdpmanager-export-$run
trap 'fs -rm -r -f -skipTrash "$staging" /tmp/_hdpmanager-export-$run >&2; rm -rf "$work"' EXIT
ln -s "$(cd "$(dirname "$0")" && pwd)" "$work/export"
cd "$work"
"""


def as_command(plan: JobPlan, site: Site) -> list[str]:
    _check_command(plan)
    inputs = [source.pattern for source in plan.spec.inputs]
    arguments = command.arguments(
        plan,
        site,
        inputs,
        plan.output_path,
        plan.egg.with_suffix(".zip").as_uri(),
        plan.egg.parent.as_uri(),
    )
    return [site.hadoop, "jar", site.jar, *arguments]


def write(plans: list[JobPlan], site: Site, folder: Path) -> None:
    """Write run.sh and its files to `folder`.

    The last of `plans` is the main job. The others make its input, and run first.
    """
    for plan in plans:
        _check(plan, plan.may_overwrite(as_input_job=plan is not plans[-1]))
    # The manager's temporary folder goes with the manager, so the script has its own.
    moved = {
        plan.output_pattern(): f"{_TEMPORARY}/job-{number}/part-*"
        for number, plan in enumerate(plans[:-1], 1)
        if plan.is_temporary
    }
    eggs = {
        egg: f"job{number if number > 1 else ''}"
        for number, egg in enumerate(dict.fromkeys(plan.egg for plan in plans), 1)
    }
    options = command.as_options(site.properties)
    lines = [
        _HEADER.format(
            hadoop=_quote(site.hadoop),
            jar=_quote(site.jar),
            job_file=_quote(f"^$|/({JOB_FILE})$"),
            options="".join(f"{_quote(word)} " for word in options),
        ).rstrip(),
        *(
            f"ln -s export/{name}.egg {name}.zip  # Hadoop unpacks by suffix"
            for name in eggs.values()
        ),
        *[f"fs -D fs.permissions.umask-mode=077 -mkdir -p {_quote(_TEMPORARY)}"] * bool(moved),
    ]
    with os_errors(f"export to {folder}"):
        _clear(folder)
        for egg, name in eggs.items():
            shutil.copyfile(archive(egg), folder / f"{name}.egg")
        for number, plan in enumerate(plans, 1):
            patterns = [moved.get(each.pattern, each.pattern) for each in plan.spec.inputs]
            run = StreamingRun(plan.spec, [pattern.replace(_RUN, "*") for pattern in patterns])
            command.write_shipped(plan, run, folder / f"job-{number}", copy_shipped)
            lines += _job_lines(plan, site, number, eggs[plan.egg], moved, plan is plans[-1])
        lines.append(f"echo {_quote(f'The output is in {plans[-1].output_path}')} >&2\n")
        (folder / "run.sh").write_bytes(os.fsencode("\n".join(lines)))
        (folder / "run.sh").chmod(0o755)


def _check_command(plan: JobPlan) -> None:
    command.check(plan)
    for feature in _features_of_the_driver(plan):
        raise InvalidJobError(f"{feature} needs the driver. Run the job with hdpmanager.")


def _features_of_the_driver(plan: JobPlan) -> Iterator[str]:
    spec = plan.spec
    if spec.side_inputs:
        yield "side_inputs"
    if spec.sampling:
        yield "sort_keys with several reducers"
    if plan.writes_named:
        yield "write_to"
    if plan.needs_arrow:
        yield "a batch_format other than list"
    if plan.options.partition_by or plan.options.part_mb:
        yield "partition_by" if plan.options.partition_by else "part_mb"
    if plan.filters:
        yield "where"
    if spec.bare_output_format.suffix:
        yield f"output as {type(spec.output).__name__}"
    if writes_own_parts(spec):
        yield f"output as {plan.options.compression}"
    for source in spec.inputs:
        if name := _beyond_hadoop(source):
            yield f"reading {source.pattern} as {name}"
        if source.partitions is not None:
            yield f"reading the partitions of {source.pattern}"
        if globs.is_deep(source.pattern):
            yield f"the ** in {source.pattern}"
        if source.job_output and source.job_output[1]:
            yield f"the named output {source.job_output[1]!r}"


def _beyond_hadoop(source: Source) -> str | None:
    if not source.bare_format.is_lines:
        return getattr(source.serializer, "path", type(source.serializer).__name__)
    if is_wide(source.encoding):
        return source.encoding
    return "xz" if codec_of(source.pattern) is CODECS["xz"] else None


def _check(plan: JobPlan, overwrite: bool) -> None:
    _check_command(plan)
    for name, option in plan.options.changed().items():
        if option.needs_driver:
            raise InvalidJobError(f"{plan.name} cannot be exported: {name} needs the driver")
    part = child(plan.output_path, "part-00000")
    for source in plan.spec.inputs:
        if overwrite and globs.depth_below(source.pattern, part, visible_only=True) is not None:
            raise InvalidJobError(
                f"{plan.name} cannot be exported: it would read the output that it replaces. "
                f"Move {plan.output_path} out of {source.pattern}."
            )


def _clear(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    is_export = (folder / "job-1" / command.RUN_LINK).exists()
    for entry in list(folder.iterdir()):
        if re.fullmatch(r"run\.sh|job\d*\.egg|job-\d+", entry.name):
            if not is_export:
                raise OutputExistsError(f"{entry} is in the way. Export to another folder.")
            if entry.is_dir():
                shutil.rmtree(entry)
            else:
                entry.unlink()


def _job_lines(
    plan: JobPlan, site: Site, number: int, egg: str, moved: dict[str, str], is_last: bool
) -> list[str]:
    temporary = parent(moved[plan.output_pattern()]) if plan.output_pattern() in moved else None
    staging = temporary or child(parent(plan.output_path), f".hdpmanager-export-{_RUN}")
    output = _quote(globs.escape(plan.output_path))
    before, after = [], []
    if not temporary:
        check = (
            "refuse_foreign" if plan.may_overwrite(as_input_job=not is_last) else "refuse_existing"
        )
        before = [f"{check} {output}", f"staging={_quote(globs.escape(staging))}"]
        after = [f"{check} {output}", f"publish {output}"]
    patterns = [moved.get(source.pattern, source.pattern) for source in plan.spec.inputs]
    optional = [pattern for pattern in patterns if pattern in plan.optional_inputs]
    before += ["set --"] * bool(optional) + [
        f"fs -ls -d {_quote(pattern)} 2>&1 | grep 'No such file or directory$' >&2 || "
        f'set -- "$@" -input {_quote(command.input_argument(pattern))}'
        for pattern in optional
    ]
    required = [pattern for pattern in patterns if pattern not in optional]
    words = command.arguments(plan, site, required, staging, f"{egg}.zip", f"export/job-{number}")
    arguments = "".join((" \\\n  " if w.startswith("-") else " ") + _quote(w) for w in words)
    call = f'"$hadoop" jar "$jar"{arguments}' + ' "$@"' * bool(optional)
    return ["", f"# {number}. {' '.join(plan.name.split())}", *before, call, *after]


def _quote(word: str) -> str:
    return '"$run"'.join(shlex.quote(part) if part else "" for part in word.split(_RUN)) or "''"
