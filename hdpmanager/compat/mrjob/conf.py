"""Refusing an mrjob.conf that would change the result, since hdpmanager does not apply it."""

from __future__ import annotations

import os
import re

from hdpmanager.errors import InvalidJobError, os_errors

_RUNNERS = {"dataproc", "emr", "hadoop", "inline", "local", "spark"}
_HARMLESS = {
    "bootstrap_mrjob",
    "check_input_paths",
    "cleanup",
    "cleanup_on_failure",
    "hadoop_log_dirs",
    "hadoop_tmp_dir",
    "label",
    "local_tmp_dir",
    "num_cores",
    "owner",
    "read_logs",
    "runners",
    "strict_protocols",
}


def refuse_settings(paths: list[str] | None, runner: str) -> None:
    if paths is None:
        usual = [os.environ.get("MRJOB_CONF", ""), "~/.mrjob.conf", "/etc/mrjob.conf"]
        paths = list(filter(os.path.isfile, map(os.path.expanduser, usual)))[:1]
    for path in paths:
        with os_errors(f"read {path}"), open(path, encoding="utf-8-sig", errors="replace") as file:
            text = re.sub(r"(?m)(^|\s)#.*", "", file.read())
        if name := _first_setting(text, runner):
            raise InvalidJobError(
                f"{path} sets {name}, but hdpmanager does not apply mrjob.conf. "
                "Give what you need as flags, and add --no-conf."
            )


def _first_setting(text: str, runner: str) -> str | None:
    """Return the first setting that affects the runner. Names precede colons in YAML and JSON."""
    section = runner
    for name, alias in re.findall(r"""([\w.<]+)["']?\s*:(?!/)(\s*\*)?""", text):
        if name in _RUNNERS and not (alias and name == runner):
            section = name
        elif name == "include" or (runner in (section, name) and name not in _HARMLESS):
            return str(name)
    return None
