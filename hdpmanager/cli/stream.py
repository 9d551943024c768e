"""``hdpmanager stream``: the Streaming jar's own command line."""

from __future__ import annotations

import argparse
import os
import re
import tempfile
from functools import partial
from typing import Any

from hdpmanager import Command, InvalidJobError
from hdpmanager.cli.common import add_command, run_job
from hdpmanager.cli.flags import add_job_flags, pair
from hdpmanager.compat.streaming.aggregate import Aggregate
from hdpmanager.fs.paths import LOCAL
from hdpmanager.globs import split_origin
from hdpmanager.launch.shipped_files import linked
from hdpmanager.options.properties import REDUCES
from hdpmanager.options.streaming import (
    COMPARATOR,
    COMPARATOR_OPTIONS,
    IGNORE_KEY,
    KEY_FIELD_COMPARATORS,
    N_LINE_INPUT,
    WITHOUT_VALUE,
    StreamingOptions,
    parse_arguments,
)

_OWN = ("-input", "-output", "-mapper", "-combiner", "-reducer", "-numReduceTasks", "-cmdenv", "-D")
_SHIPPING = ("-file", "-files", "-archives")
_IDENTITY_MAPPER = "org.apache.hadoop.mapred.lib.IdentityMapper"
_IDENTITY_REDUCER = "org.apache.hadoop.mapred.lib.IdentityReducer"


def register(commands: Any) -> None:
    parser = add_command(
        commands,
        "stream",
        "Run programs, with the Streaming jar's own arguments.",
        'stream -file join.py -mapper "join.py mapper" -reducer "join.py reducer" \\\n'
        "    -input data -output joined --sort-values",
    )
    parser.usage = "%(prog)s -input PATH -output DIR [-mapper COMMAND] [...] [options]"
    parser.description = (
        f"{parser.description}\nUnderstood on both engines: {' '.join(_OWN + _SHIPPING)}\n"
        "So are key fields, their partitioner and comparator, aggregate, and the text formats.\n"
        "Any other is passed to Hadoop as it is, and refused on this machine."
    )
    add_job_flags(parser, "stream")
    parser.set_defaults(command=run, cures={"files": " (-file)"})


def separate(words: list[str]) -> tuple[list[str], list[list[str]]]:
    """Return our own arguments, and Streaming's: each option in a list with its values."""
    own: list[str] = []
    streaming: list[list[str]] = []
    current = own
    for word in words:
        is_value = current is not own and len(current) == 1 and current[0] not in WITHOUT_VALUE
        if is_value or not word.startswith("-"):
            current.append(word)
        elif word.startswith("--") or word in ("-h", "-help"):
            current = own
            own.append("--help" if word == "-help" else word)
        else:
            current = ["-D", word[2:]] if word.startswith("-D") and word[2:] else [word]
            streaming.append(current)
    return own, streaming


def run(options: dict[str, Any]) -> None:
    values: dict[str, list[str]] = {name: [] for name in _OWN + _SHIPPING}
    others: list[str] = []
    for name, *rest in options["streaming"]:
        name = "-D" if name == "-jobconf" else name
        is_remote = name in _SHIPPING and rest and split_origin(rest[0])[0] not in ("", LOCAL)
        if name not in values or is_remote:
            others += [name, *rest]
        elif not rest:
            raise InvalidJobError(f"{name} needs a value")
        else:
            values[name] += rest
    if not values["-input"] or not values["-output"]:
        raise InvalidJobError("-input and -output are required (see hdpmanager stream --help)")
    properties = _pairs(values, "-D")
    reducers = _num_reducers(values, properties)
    mapper, combiner, reducer = (
        _single(values, f"-{role}") for role in ("mapper", "combiner", "reducer")
    )
    if mapper == _IDENTITY_MAPPER:
        mapper, properties = None, _for_identity_mapper(properties, others, reducers)
    is_aggregate = (reducer or "").lower() == "aggregate"
    files = _items(values["-files"])
    command = partial(_command, shipped=[*values["-file"], *files])
    with tempfile.TemporaryDirectory() as links:
        run_job(
            options,
            input_paths=[path for text in values["-input"] for path in _split_commas(text)],
            output_path=_single(values, "-output"),
            mapper=command(mapper or "cat"),
            combiner=command(combiner) if reducers and not is_aggregate else None,
            reducer=None if not reducers else Aggregate() if is_aggregate else command(reducer),
            num_reducers=reducers,
            files=values["-file"] + linked(files, links),
            archives=linked(_items(values["-archives"]), links, is_archive=True),
            env=_pairs(values, "-cmdenv"),
            properties=properties,
            streaming_args=others,
        )


def _for_identity_mapper(
    properties: dict[str, str], arguments: list[str], reducers: int
) -> dict[str, str]:
    """Return the properties that make ``cat`` act as IdentityMapper.

    IdentityMapper passes on the input format's keys, which for text are byte offsets.
    """
    unused = ("stream.map.", "stream.num.map.")
    kept = {name: value for name, value in properties.items() if not name.startswith(unused)}
    options = StreamingOptions(parse_arguments(arguments), properties)
    if reducers and options.get("-inputformat", N_LINE_INPUT) == N_LINE_INPUT:
        if COMPARATOR in options or (reducers > 1 and "-partitioner" not in options):
            raise InvalidJobError(
                "IdentityMapper makes each line's offset its key, which cannot be divided or "
                "compared here as Hadoop would. To take keys from the lines, use -mapper cat."
            )
        kept.update({COMPARATOR: KEY_FIELD_COMPARATORS[0], COMPARATOR_OPTIONS: "-n"})
    return {**kept, IGNORE_KEY: "false"}


def _single(values: dict[str, list[str]], name: str) -> str | None:
    if len(values[name]) > 1:
        raise InvalidJobError(f"{name} takes one value, not {values[name]}. Quote it as a whole.")
    return values[name][0] if values[name] else None


def _pairs(values: dict[str, list[str]], name: str) -> dict[str, str]:
    try:
        return dict(map(pair, values[name]))
    except argparse.ArgumentTypeError as error:
        raise InvalidJobError(f"argument {name}: {error}") from None


def _num_reducers(values: dict[str, list[str]], properties: dict[str, str]) -> int:
    """Return the number of reducers. As in Streaming, the default is 1, even with no -reducer."""
    by_property = [properties.pop(name, None) for name in REDUCES]
    text = next(filter(None, [_single(values, "-numReduceTasks"), *by_property, "1"]))
    if not text.isdecimal():
        raise InvalidJobError(f"the number of reducers must be a whole number, not {text!r}")
    return 0 if values["-reducer"] == ["NONE"] else int(text)


def _command(text: str | None, shipped: list[str]) -> Command | None:
    """Parse a command as Streaming does.

    Spaces separate words, quotes group and end a word, and nothing escapes.
    """
    if text is None or text == _IDENTITY_REDUCER:
        return None
    if text == "aggregate" or re.fullmatch(r"(com|org)(\.[a-z0-9_]+)+\.[A-Z][\w$]*", text):
        raise InvalidJobError(f"{text} is Java code, but only programs can be tasks here")
    words = map("".join, re.findall(r""""([^"]*)"?|'([^']*)'?|([^ "']+)""", text))
    # A task finds a shipped file by its base name.
    paths = set(map(os.path.normpath, shipped))
    return Command(
        os.path.basename(word) if os.path.normpath(word) in paths else word for word in words
    )


def _items(lists: list[str]) -> list[str]:
    return [item for text in lists for item in text.split(",")]


def _split_commas(text: str) -> list[str]:
    return re.findall(r"(?:\\.|\{[^}]*\}|[^,])+", text)
