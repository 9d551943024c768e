"""The doctor's checks. Each relies on the earlier ones, so the first failure ends them."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hdpmanager import (
    HadoopJob,
    HadoopManager,
    HadoopRunException,
    HdpError,
    TaskError,
    core,
    globs,
)
from hdpmanager.engines.hadoop.installation import Installation, client_environment
from hdpmanager.engines.spark.engine import SparkEngine
from hdpmanager.fs.kerberos import KINIT
from hdpmanager.fs.paths import LOCAL
from hdpmanager.interpreter import this_python

OK, WARNING, FAILED = "ok", "warning", "FAILED"
#: A finding holds a verdict, its subject, and what was found or is to be done.
Finding = tuple[str, str, str]

_SECONDS_FOR_A_JOB = 300
_ONE_ATTEMPT = {"mapreduce.job.maps": 1, "mapreduce.map.maxattempts": 1}


def examine(arguments: dict[str, Any]) -> Iterator[Finding]:
    subject = "Spark" if arguments["engine"] == "spark" else "File system"
    try:
        if arguments["engine"] == "hadoop":
            subject = "Hadoop"
            hadoop = Installation.find(_home(arguments))
            yield OK, subject, f"{_version(hadoop)}, at {hadoop.hadoop}"
            subject = "Streaming jar"
            yield OK, subject, _jar(hadoop, arguments.get("streaming_jar"))
            subject = "Ticket"
            yield OK, subject, _ticket(hadoop)
            subject = "File system"
        with HadoopManager(**arguments) as manager:
            if isinstance(engine := manager._engine, SparkEngine):
                yield OK, subject, f"Spark {engine.spark.version}, on {engine.session.master}"
                subject = "File system"
            manager.fs.exists("/")
            origin = manager._paths.origin
            yield OK, subject, "the local disk" if origin == LOCAL else origin
            subject = "Temporary folder"
            folder, line = _upload(manager)
            yield OK, subject, f"{manager._scratch.base} is writable"
            subject = "Nodes' Python"
            yield from _nodes(_job(manager, folder, line, "Facts"))
            yield _traceback(_job(manager, folder, line, "Fails"))
    except (HdpError, OSError) as error:
        yield FAILED, subject, _with_cure(subject, error)


def _home(arguments: Mapping[str, Any]) -> str | None:
    return os.path.expanduser(arguments["hadoop_home"]) if "hadoop_home" in arguments else None


def _with_cure(subject: str, error: Exception) -> str:
    cures = {
        "Hadoop": "(--hadoop-home)",
        "Streaming jar": "(--streaming-jar)",
        "File system": "Check HADOOP_CONF_DIR, or name it with --hadoop-fs-default-name.",
        "Temporary folder": "Name a folder that you can write to with --tmp-dir.",
        "Nodes' Python": "(--python names an interpreter, and -D sets a property such as a queue)",
    }
    said = str(error).partition("\n\n")[0][:1000]
    return said if KINIT in said else f"{said} {cures.get(subject, '')}"


def _output_of(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        env=client_environment(),
        check=False,
    )


def _version(hadoop: Installation) -> str:
    done = _output_of(str(hadoop.hadoop), "version")
    if done.returncode or not (found := re.search(r"(?m)^Hadoop \S+", done.stdout)):
        said = (done.stderr or done.stdout)[-300:]
        raise HadoopRunException(f"hadoop version failed: {said}. Check that JAVA_HOME is right.")
    return found[0]


def _jar(hadoop: Installation, named: str | None) -> str:
    if named and not os.path.isfile(os.path.expanduser(named)):
        raise HadoopRunException(f"there is no file {named}")
    return named or hadoop.streaming_jar()


def _ticket(hadoop: Installation) -> str:
    site = hadoop.site_properties()
    if site is not None and site.get("hadoop.security.authentication", "simple") == "simple":
        return "none is needed, as the site has no Kerberos"
    if os.environ.get("HADOOP_TOKEN_FILE_LOCATION"):
        return "a delegation token stands for it"
    has_klist = shutil.which("klist")
    if has_klist and not _output_of("klist", "-s").returncode:
        principal = re.search(r"[Pp]rincipal: (\S+)", _output_of("klist").stdout)
        return f"valid, for {principal[1]}" if principal else "valid"
    if has_klist and site is not None:
        raise HadoopRunException(KINIT)
    return "none was found, and the next check shows whether one is needed"


def _upload(manager: HadoopManager) -> tuple[Path, str]:
    manager._scratch.make_outputs_folder()
    folder = manager._scratch.new_folder("doctor")
    shutil.copyfile(Path(__file__).with_name("probes.py"), folder / "doctor_probes.py")
    (folder / "line.txt").write_text("1\n")
    return folder, manager.upload(globs.escape(str(folder / "line.txt")))


def _job(manager: HadoopManager, folder: Path, line: str, mapper: str) -> HadoopJob:
    return manager.create_job(
        input_paths=line,
        mapper=f"{folder}/doctor_probes.py:{mapper}",
        name=f"hdpmanager doctor: {mapper}",
        num_reducers=1,
        properties=_ONE_ATTEMPT,
    )


def _run(job: HadoopJob) -> None:
    promise = job.run_async()
    try:
        promise.join(_SECONDS_FOR_A_JOB)
    except TimeoutError:
        promise.cancel()
        raise HadoopRunException(
            f"a tiny job took over {_SECONDS_FOR_A_JOB} seconds. Is the queue full, or the "
            "ResourceManager out of reach?"
        ) from None


def _nodes(job: HadoopJob) -> Iterator[Finding]:
    _run(job)
    [(_, (program, python, uses_c))] = job.cat_output()
    yield OK, "Nodes' Python", f"{python}, at {program}"
    problems = []
    if python != this_python():
        problems.append(
            f"compiled dependencies and a notebook's code are for {this_python()}, as here. "
            "Name a matching interpreter with --python, or install them on the nodes."
        )
    if core.USES_C and not uses_c:
        problems.append("The C core does not load there, so jobs run more slowly.")
    fine = "the C core loads" if uses_c else "the Python is the same, but no C core is built here"
    yield WARNING if problems else OK, "Compiled code", " ".join(problems) or fine


def _traceback(job: HadoopJob) -> Finding:
    try:
        _run(job)
    except HadoopRunException as error:
        if isinstance(error, TaskError) and "doctor_probes.py" in error.traceback:
            return OK, "Traceback", "it comes back from a failing task"
        return WARNING, "Traceback", str(error)[:1000]
    return FAILED, "Traceback", "a task failed, but its job succeeded. Do not trust this cluster."


def without_secrets(text: str, properties: Mapping[str, str]) -> str:
    """Mask the secrets in `text`, since Hadoop's errors may quote a URL or a property."""
    for name, value in properties.items():
        if value and re.search("secret|password|token|credential|key$", name, re.IGNORECASE):
            text = text.replace(value, "***")
    return re.sub(r"(?<=://)[^/\s:@]+:[^/\s]+@", "***@", text)
