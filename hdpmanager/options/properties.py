"""What the library knows about Hadoop's properties."""

from __future__ import annotations

import os
from collections.abc import Mapping

from hdpmanager.errors import InvalidJobError
from hdpmanager.options.streaming import READERS

REDUCES = ("mapreduce.job.reduces", "mapred.reduce.tasks")
SMALLEST_SPLIT = "mapreduce.input.fileinputformat.split.minsize"
LARGEST_SPLIT = "mapreduce.input.fileinputformat.split.maxsize"
# Each string below is the start of a property's name, today's or an older one.
#: These change how lines are divided into keys and values, partitioned or ordered.
RESHAPING = (
    "stream.",
    "map.output.key.",
    "mapred.binary.partitioner.",
    "mapred.combiner.",
    "mapred.mapoutput.",
    "mapred.output.key.",
    "mapred.output.value.",
    "mapred.partitioner.",
    "mapred.text.key.",
    "mapreduce.fieldsel.",
    "mapreduce.job.combine",
    "mapreduce.job.output.",
    "mapreduce.job.partitioner.",
    "mapreduce.map.output.key.",
    "mapreduce.map.output.value.",
    "mapreduce.partition.",
    "mapreduce.totalorderpartitioner.",
    "num.key.fields.for.partition",
    "reduce.output.key.",
    "total.order.partitioner.",
)
_OTHER_CHANGES = (
    "key.value.separator.",
    "mapred.cache.",
    "mapred.input.",
    "mapred.line.input.",
    "mapred.linerecordreader.",
    "mapred.map.runner.",
    "mapred.mapper.",
    "mapred.output.",
    "mapred.reducer.class",
    "mapred.textoutputformat.",
    "mapreduce.input.",
    "mapreduce.job.cache.archives",
    "mapreduce.job.cache.files",
    "mapreduce.job.map.class",
    "mapreduce.job.outputformat.",
    "mapreduce.job.reduce.class",
    "mapreduce.output.",
    "tmparchives",
    "tmpfiles",
)


def changes_result(name: str) -> bool:
    return name.startswith(RESHAPING + READERS + _OTHER_CHANGES)


def smallest_split(properties: Mapping[str, str]) -> int:
    """Return the minimum split size, or 0. Jobs set it to keep each file with one mapper."""
    text = properties.get(SMALLEST_SPLIT) or properties.get("mapred.min.split.size", "")
    return int(text) if text.isdecimal() else 0


def largest_split(properties: Mapping[str, str]) -> int:
    """Return the maximum split size, or 0."""
    text = properties.get(LARGEST_SPLIT) or properties.get("mapred.max.split.size", "")
    return int(text) if text.isdecimal() else 0


def task_environment(properties: Mapping[str, str], phase: str) -> dict[str, str]:
    """Return the environment variables that properties set for the tasks of a phase."""
    name = f"mapreduce.{phase}.env"
    lists = (
        properties.get(each) for each in (name, f"mapred.{phase}.child.env", "mapred.child.env")
    )
    pairs = [each.strip().partition("=")[::2] for each in next(filter(None, lists), "").split(",")]
    pairs += [
        (key.removeprefix(f"{name}."), value)
        for key, value in properties.items()
        if key.startswith(f"{name}.")
    ]
    return {key: os.path.expandvars(value) for key, value in pairs if key}


def reducers_by_property(properties: Mapping[str, str]) -> dict[str, int]:
    """Return the number of reducers, by the name of each property that gives one."""
    numbers = {}
    for name in filter(properties.__contains__, REDUCES):
        if not properties[name].isdecimal():
            raise InvalidJobError(f"{name} must be a whole number, not {properties[name]!r}")
        numbers[name] = int(properties[name])
    return numbers
