"""Flags for options. An option's check decides what its flag takes."""

from __future__ import annotations

import argparse
import ast
import csv
import json
from collections.abc import Callable
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.options import checks
from hdpmanager.options.base import Option, Options
from hdpmanager.options.checks import Check
from hdpmanager.options.job import JobOptions
from hdpmanager.options.manager import ManagerOptions
from hdpmanager.planning.import_paths import ImportPath
from hdpmanager.records.format_table import FORMATS, SAVED_AS
from hdpmanager.records.formats import format_class
from hdpmanager.records.text_values import TYPES


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must have the form NAME=VALUE")
    return name, value


def json_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not JSON: {error}") from None


def _count_or_inf(text: str) -> float:
    if text != "inf" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} must be a whole number, or inf")
    return float(text) if text == "inf" else int(text)


def _serializers(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    return {key: serializer(text) for key, text in pairs}


def serializer(text: str) -> Any:
    """Parse a name, an import path, or a format with arguments: ``csv(delimiter=';')``."""
    name, bracket, _ = text.partition("(")
    name = name.lower().removeprefix("whole")
    if not bracket or name not in FORMATS:
        return load("serializer", text) if "." in text else text
    try:
        call: Any = ast.parse(text, mode="eval").body
        settings = {each.arg: _setting(each.value) for each in call.keywords}
        return format_class(name)(*map(_setting, call.args), **settings)
    except (SyntaxError, ValueError, TypeError, AttributeError) as error:
        raise InvalidJobError(f"cannot read the format {text}: {error}") from None


def _setting(node: ast.expr) -> Any:
    name = ast.unparse(node).removeprefix("csv.")
    if isinstance(node, ast.Dict) and all(ast.unparse(each) in TYPES for each in node.values):
        return {
            ast.literal_eval(key or node): TYPES[ast.unparse(value)]
            for key, value in zip(node.keys, node.values)
        }
    return getattr(csv, name) if name.startswith("QUOTE_") else ast.literal_eval(node)


def load(role: str, text: str) -> Any:
    path = ImportPath.parse(role, text)
    try:
        return path.load()
    except Exception as error:
        raise InvalidJobError(f"cannot import {text}: {type(error).__name__}: {error}") from None


def _job_env(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    job_env: dict[str, Any] = {}
    for key, value in pairs:
        if key == "package_data":
            package, _, pattern = value.rpartition(":")
            job_env.setdefault(key, {}).setdefault(package, []).append(pattern)
        else:
            job_env.setdefault(key, []).extend(filter(None, value.split(",")))
    return job_env


PAIRS: dict[str, Any] = {"action": "append", "type": pair, "metavar": "NAME=VALUE"}
#: This holds the keywords of `add_argument` for the options that have each check.
_FORMS: dict[Check, dict[str, Any]] = {
    checks.anything: {"metavar": "JSON", "type": json_value},
    checks.count: {"metavar": "N", "type": int},
    checks.count_or_infinity: {"metavar": "N|inf", "type": _count_or_inf},
    checks.flag: {"action": argparse.BooleanOptionalAction},
    checks.direction: {"choices": ["ascending", "descending"], "metavar": "[descending]"},
    checks.flag_or_files: {"action": argparse.BooleanOptionalAction},
    checks.flag_or_partitions: {"action": argparse.BooleanOptionalAction},
    checks.partition_columns: {"metavar": "A,B", "type": lambda text: text.split(",")},
    checks.flag_or_function: {"action": argparse.BooleanOptionalAction},
    checks.sources: {**PAIRS, "metavar": "NAME=PATH"},
    checks.job_env: {**PAIRS, "metavar": "KEY=A,B"},
    checks.local_path: {"metavar": "PATH"},
    checks.megabytes: {"metavar": "MB", "type": float},
    checks.path: {"metavar": "PATH"},
    checks.paths: {"metavar": "FILE", "action": "append"},
    checks.positive_count: {"metavar": "N", "type": int},
    checks.separator: {"metavar": "TEXT"},
    checks.serializers: PAIRS,
    checks.job_code: {"metavar": "X"},
    checks.text: {"metavar": "TEXT"},
    checks.texts: {"metavar": "ARG", "action": "append"},
    checks.truth: {"action": "store_true"},
    checks.variables: PAIRS,
}
#: These functions join the pairs of a repeated flag into one value.
_JOINED: dict[Check, Callable[[Any], Any]] = {
    checks.job_env: _job_env,
    checks.serializers: _serializers,
    checks.sources: dict,
    checks.variables: dict,
}
_SHORT = {"properties": ["-D"]}


def add_flags(parser: Any, options: type[Options], command: str) -> None:
    for name, option in options.declared.items():
        if command in option.commands:
            check = option.check
            form = {"choices": check.choices} if isinstance(check, checks.OneOf) else _FORMS[check]
            parser.add_argument(*_SHORT.get(name, ()), flag(name), help=_help(option), **form)


def _help(option: Option) -> str:
    default = f" Default: {option.default}." if option.default else ""
    return option.flag_help.replace("%", "%%") + default


def add_engine_flags(parser: argparse.ArgumentParser, command: str = "run") -> None:
    group = parser.add_argument_group("where it runs (default: on this machine)")
    group.add_argument("--hadoop", action="store_true", help="Find Hadoop by HADOOP_HOME or PATH.")
    add_flags(group, ManagerOptions, command)
    group.add_argument(
        "--log-level",
        type=str.upper,
        choices=["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL", "FATAL"],
        metavar="LEVEL",
        help="DEBUG also shows Hadoop's log and what local tasks print. Default: WARNING.",
    )


def add_job_flags(parser: argparse.ArgumentParser, command: str) -> None:
    add_flags(parser, JobOptions, command)
    add = parser.add_argument
    if command != "stream":
        add(
            "--sort-values-by",
            dest="sort_values",
            metavar="X",
            help="A function to sort the values by.",
        )
        add(
            "--resume-files",
            dest="resume",
            action="store_const",
            const="files",
            help="Map only the input files that are new, changed or unfinished.",
        )
    add(
        "--save",
        metavar="FILE",
        help=f"Write the output as one file: {', '.join(SAVED_AS)}.",
    )
    add(
        "--columns",
        type=lambda text: text.split(","),
        metavar="A,B",
        help="The columns for --save.",
    )
    add(
        "--no-escape-formulas",
        action="store_true",
        help="Let --save write text such as =A1 as it is.",
    )
    add("--save-encoding", metavar="NAME", help="The encoding for --save. Excel wants utf-8-sig.")
    add("--upload", action="store_true", help="Copy local inputs to the cluster for this job.")
    add("--preview", type=int, metavar="N", help="Try it here on N records of each input.")
    add("--report", action="store_true", help="Show where the time and the records went.")
    add("--explain", action="store_true", help="Say whether the job would run, and why.")
    add("--json", action="store_true", help="Print the result as JSON. Needs -o or --save.")
    add("--pretend", action="store_true", help="Print the Hadoop command only.")
    add_engine_flags(parser)


def with_directions(words: list[str]) -> list[str]:
    """Give a bare ``--sort-keys`` its direction, so that it does not swallow the next word."""
    following = [*words[1:], ""]
    return [
        f"{word}=ascending"
        if word == "--sort-keys" and after not in ("ascending", "descending")
        else word
        for word, after in zip(words, following)
    ]


def job_arguments(given: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments for `create_job`, from all that the parser found."""
    return {
        name: _JOINED[option.check](given[name]) if option.check in _JOINED else given[name]
        for name, option in JobOptions.declared.items()
        if name in given
    }


def manager_arguments(given: dict[str, Any]) -> dict[str, Any]:
    names = [name for name, option in ManagerOptions.declared.items() if option.commands]
    arguments = {name: given[name] for name in names if name in given}
    if given.get("hadoop") and arguments.setdefault("engine", "hadoop") != "hadoop":
        raise InvalidJobError(f"--hadoop cannot go with --engine {arguments['engine']}")
    return arguments
