"""The Streaming command line for a plan. The Hadoop engine runs it, and any engine can show it."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hdpmanager import globs
from hdpmanager.engines.base import Site
from hdpmanager.errors import InvalidJobError
from hdpmanager.interpreter import PICKLE_PROTOCOL
from hdpmanager.options import streaming as names
from hdpmanager.options.properties import SMALLEST_SPLIT
from hdpmanager.options.streaming import EXIT_IS_FAILURE, NEW_NAMES
from hdpmanager.plan import JobPlan
from hdpmanager.records.codecs import CODECS
from hdpmanager.worker.hosts.streaming.host import StreamingRun
from hdpmanager.worker.hosts.streaming.pipes import pipes_offsets, writes_own_parts
from hdpmanager.worker.kinds.registry import kind_named

# These are names in a task's folder. Users' own names never pass through Hadoop's launch script.
EGG_LINK = "_hdpmanager_egg"
RUN_LINK = "_hdpmanager_settings"

_OWN_OPTIONS = ("-output", "-mapper", "-reducer", "-combiner", "-numReduceTasks")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
#: Hadoop itself must see these properties, and accepts tabs and line ends in their values.
_SEPARATORS = (
    "stream.map.output.field.separator",
    names.FIELD_SEPARATOR,
    names.KEY_VALUE_SEPARATOR,
    names.MAP_INPUT_SEPARATOR,
    names.RECORD_DELIMITER,
    names.REDUCE_INPUT_SEPARATOR,
)
_MOST_INPUT_BYTES = 500_000


def as_options(properties: Mapping[str, str]) -> list[str]:
    return [word for name, value in properties.items() for word in ("-D", f"{name}={value}")]


def shipped_files(plan: JobPlan) -> dict[str, Path]:
    return {f"_hdpmanager_file{n}": path for n, path in enumerate(plan.files.values())}


def shipped_archives(plan: JobPlan) -> dict[str, Path]:
    """Return the archives by their shipped names, which keep the suffix that Hadoop unpacks by."""
    return {
        f"_hdpmanager_archive{n}{path.name.removeprefix(name)}": path
        for n, (name, path) in enumerate(plan.archives.items())
    }


def write_shipped(
    plan: JobPlan, run: StreamingRun, folder: Path, copy: Callable[[Path, Path], object]
) -> None:
    """Fill a new folder with all that travels by the distributed cache, but for the egg."""
    shipped = {**shipped_files(plan), **shipped_archives(plan)}
    run = run._replace(links=dict(zip([*plan.files, *plan.archives], shipped)))
    folder.mkdir()
    (folder / RUN_LINK).write_bytes(pickle.dumps(run, PICKLE_PROTOCOL))
    for name, path in shipped.items():
        path.stat()  # A link to a missing file would otherwise fail later, and obscurely.
        copy(path, folder / name)


def check(plan: JobPlan) -> None:
    for option in _OWN_OPTIONS:
        if option in plan.spec.streaming:
            raise InvalidJobError(
                f"{option} cannot be in streaming_args: use create_job's argument"
            )
    for name, value in plan.options.properties.items():
        if _is_hadoops_separator(name) and _CONTROL.search(re.sub("[\t\n\r]", "", value)):
            raise InvalidJobError(f"Hadoop cannot take a control character in {name}={value!r}")
    if any(EXIT_IS_FAILURE in word for word in plan.options.streaming_args):
        raise InvalidJobError(f"{EXIT_IS_FAILURE} cannot be in streaming_args: use properties")
    for path in plan.output_path, *(source.pattern for source in plan.spec.inputs):
        if _CONTROL.search(path) or "${" in path:
            raise InvalidJobError(
                f"Hadoop cannot take a path with a control character or ${{ in it: {path!r}"
            )


def arguments(
    plan: JobPlan,
    site: Site,
    inputs: Sequence[str],
    output: str,
    egg_uri: str,
    shipped_uri: str,
    has_bzip2: bool = False,
) -> list[str]:
    """Return the arguments after the jar. `shipped_uri` is the folder `write_shipped` filled."""
    spec = plan.spec
    # Hadoop's generic options must come before Streaming's own.
    generic = [each for each in spec.streaming.arguments if each.option in names.GENERIC_OPTIONS]
    rest = [word for each in spec.streaming.arguments if each not in generic for word in each.words]
    shipped = {
        "-files": [f"{shipped_uri}/{name}" for name in (RUN_LINK, *shipped_files(plan))],
        "-archives": [
            f"{egg_uri}#{EGG_LINK}",
            *(f"{shipped_uri}/{name}" for name in shipped_archives(plan)),
        ],
    }
    has_bzip2 = has_bzip2 or any(source.pattern.endswith(".bz2") for source in spec.inputs)
    words = as_options(_properties(plan, site, has_bzip2))
    for each in generic:
        if each.option in shipped:  # Hadoop would heed only the first -files or -archives.
            shipped[each.option] += each.values
        else:
            words += each.words
    for option, uris in shipped.items():
        words += [option, ",".join(uris)]
    if sum(map(len, inputs)) > _MOST_INPUT_BYTES:
        raise InvalidJobError(
            f"{len(inputs)} inputs are too many for a command line. Name their folders, "
            "and keep the output outside of them."
        )
    for pattern in inputs:
        words += ["-input", input_argument(pattern)]
    words += ["-output", output, "-mapper", _task_command(site, "map")]
    if spec.shuffle.reducers:
        words += ["-reducer", _task_command(site, "reduce")]
    if writes_own_parts(spec):
        words.append("-lazyOutput")  # Hadoop would otherwise add empty parts to the tasks' own.
    return [*words, *spec.shuffle.hadoop_options(), *rest]


def _properties(plan: JobPlan, site: Site, has_bzip2: bool) -> dict[str, str]:
    spec = plan.spec
    last_phase = "reduce" if spec.shuffle.reducers else "map"
    compression = None if writes_own_parts(spec) else plan.options.compression
    own = {
        "mapreduce.job.name": _CONTROL.sub(" ", plan.name).replace("${", "$ {"),
        "mapreduce.input.fileinputformat.input.dir.recursive": "true",
        "mapreduce.fileoutputcommitter.marksuccessfuljobs": "true",
        names.COMPRESS: str(bool(compression)).lower(),
        # Without UTF-8, a container's JVM may turn the input's name into question marks.
        "mapreduce.map.env.LC_CTYPE": "C.UTF-8",
        "mapreduce.reduce.env.LC_CTYPE": "C.UTF-8",
        # The application master runs the tasks of an uber job.
        "yarn.app.mapreduce.am.env.LC_CTYPE": "C.UTF-8",
        # Every property becomes an environment variable, whose size Linux limits.
        "stream.jobconf.truncate.limit": "20000",
        # Lines are stored as they are written. By default, one without a tab gains one.
        f"stream.{last_phase}.output": "keyonlytext",
    }
    if compression:
        codec = f"org.apache.hadoop.io.compress.{CODECS[compression].hadoop_class}"
        own[f"{names.COMPRESS}.codec"] = codec
    if pipes_offsets(spec):
        own[names.IGNORE_KEY] = "false"
    # Offsets would be wrong in any split of a bzip2 file but the first.
    if not plan.options.split or (has_bzip2 and kind_named(spec.kind).takes_offsets):
        own[SMALLEST_SPLIT] = str(2**62)
    own.update(spec.shuffle.hadoop_properties())
    if (retries := plan.options.retries) is not None:
        for phase in "map", "reduce":
            own[f"mapreduce.{phase}.maxattempts"] = str(retries + 1)
        own["mapreduce.job.ubertask.enable"] = "false"  # An uber task gets only one attempt.
        if plan.options.max_errors:  # A task would take a speculative attempt for a retry.
            own["mapreduce.map.speculative"] = "false"
    # A control character would kill the application master. Tasks still get it from the spec.
    safe = {
        name: value
        for name, value in plan.options.properties.items()
        if value
        and len(value) < 20_000
        and (_is_hadoops_separator(name) or not _CONTROL.search(name + value))
    }
    properties = {**own, **site.properties, **safe}
    if SMALLEST_SPLIT in own and SMALLEST_SPLIT not in safe:  # No other size may allow splitting.
        properties[SMALLEST_SPLIT] = own[SMALLEST_SPLIT]
    # The user's value is for their program. A failure of our own task must always count.
    if EXIT_IS_FAILURE in properties:
        properties[EXIT_IS_FAILURE] = "true"
    return properties


def _is_hadoops_separator(name: str) -> bool:
    return NEW_NAMES.get(name, name) in _SEPARATORS


def input_argument(pattern: str) -> str:
    """Wrap commas in braces, since Hadoop cuts -input at any other comma, even an escaped one."""
    depth, parts = 0, []
    for token in globs.tokens(pattern):
        depth += (token == "{") - (token == "}" and depth > 0)
        parts.append(r"{\,}" if token == r"\," or (token == "," and not depth) else token)
    return "".join(parts)


def _task_command(site: Site, phase: str) -> str:
    # No shell reads this command: quotes group a word, and nothing escapes.
    quote = "'" if '"' in site.python else '"'
    python = f"{quote}{site.python}{quote}" if re.search("[ '\"]", site.python) else site.python
    start = f"/bin/sh {EGG_LINK}/hdpmanager/egg/start.sh"
    return f"{start} {python} {EGG_LINK}/__main__.py {phase} {RUN_LINK}"
