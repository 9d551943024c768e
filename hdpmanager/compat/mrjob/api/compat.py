"""The stand-in for ``mrjob.compat``, which finds a property by its old or its new name."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from hdpmanager.options.streaming import NEW_NAMES

_TWINS = {
    **NEW_NAMES,
    "map.input.file": "mapreduce.map.input.file",
    "map.input.length": "mapreduce.map.input.length",
    "map.input.start": "mapreduce.map.input.start",
    "mapred.job.id": "mapreduce.job.id",
    "mapred.job.name": "mapreduce.job.name",
    "mapred.map.tasks": "mapreduce.job.maps",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
    "mapred.task.id": "mapreduce.task.attempt.id",
    "mapred.task.is.map": "mapreduce.task.ismap",
    "mapred.task.partition": "mapreduce.task.partition",
    "mapred.task.timeout": "mapreduce.task.timeout",
    "mapred.tip.id": "mapreduce.task.id",
    "user.name": "mapreduce.job.user.name",
}
_TWINS.update({new: old for old, new in _TWINS.items()})


def jobconf_from_dict(jobconf: Mapping[str, Any], name: str, default: Any = None) -> Any:
    return jobconf.get(name, jobconf.get(_TWINS.get(name, name), default))


def jobconf_from_env(variable: str, default: Any = None) -> Any:
    names = (each.replace(".", "_") for each in (variable, _TWINS.get(variable, variable)))
    return next((os.environ[name] for name in names if name in os.environ), default)


get_jobconf_value = jobconf_from_env
