"""mrjob's command line, and the ways in which a job adds to it."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from hdpmanager.compat.mrjob import this_task
from hdpmanager.compat.mrjob.api.step import ROLES
from hdpmanager.errors import InvalidJobError

_OPTPARSE_TYPES = {
    "int": int,
    "long": int,
    "float": float,
    "string": str,
    "str": str,
    "choice": str,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidJobError(f"{message} (see hdpmanager mrjob {self.prog} --help)")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} must have the form NAME=VALUE")
    return name, value


class _SetPair(argparse.Action):
    def __call__(self, parser: Any, options: Any, pair: Any, flag: str | None = None) -> None:
        setattr(options, self.dest, {**getattr(options, self.dest), pair[0]: pair[1]})


class Arguments:
    """Parses the command-line arguments of an ``MRJob``."""

    def __init__(self, args: Sequence[str] | None = None) -> None:
        self._given = list(sys.argv[1:] if args is None else args)
        self._file_destinations: list[str] = []
        self.arg_parser = self.option_parser = _Parser(
            description=type(self).__doc__, conflict_handler="resolve"
        )
        self.configure_args()
        self.configure_options()
        self.load_args(self._given)
        self.load_options(self._given)

    def configure_args(self) -> None:
        add = self.arg_parser.add_argument
        pairs: dict[str, Any] = {
            "action": _SetPair,
            "type": _pair,
            "default": {},
            "metavar": "NAME=VALUE",
        }
        paths: dict[str, Any] = {
            "action": "extend",
            "type": lambda text: text.split(","),
            "metavar": "A,B",
        }
        add("args", nargs="*", metavar="INPUT", help="default: standard input")
        add("-r", "--runner", help="inline (the default), local, hadoop or spark")
        add("-o", "--output-dir", help="default: standard output")
        add("--cat-output", action="store_true", default=None)
        add("--no-cat-output", "--no-output", dest="cat_output", action="store_false")
        add("-D", "--jobconf", **pairs)
        add("--cmdenv", **pairs)
        add("--files", "--file", dest="upload_files", default=[], **paths)
        add("--dirs", "--dir", dest="upload_dirs", default=[], **paths)
        add("--archives", "--archive", dest="upload_archives", default=[], **paths)
        add("--py-files", "--py-file", default=[], **paths)
        add("--num-cores", type=int)
        add("--python-bin")
        add("--local-tmp-dir")
        add("--hadoop-bin")
        add("--hadoop-streaming-jar")
        add("-q", "--quiet", action="store_true")
        add("-v", "--verbose", action="store_true")
        add("-c", "--conf-path", dest="conf_paths", action="append")
        add("--no-conf", dest="conf_paths", action="store_const", const=[])
        # Tasks get the stand-in either way, and protocols are always strict.
        add(
            "--bootstrap-mrjob",
            "--no-bootstrap-mrjob",
            "--strict-protocols",
            action="store_true",
            help=argparse.SUPPRESS,
        )
        for role in ROLES:
            add(
                f"--{role}", dest=f"run_{role}", action="store_true", help="run it alone, in a pipe"
            )
        add("--step-num", type=int, default=0)

    def load_args(self, args: Sequence[str]) -> None:
        self.options = self.arg_parser.parse_intermixed_args(args)
        vars(self).setdefault("args", self.options.args)
        #: These are the paths that file arguments name. A task's options hold only base names.
        self._file_arguments: list[str] = []
        for name in self._file_destinations:
            if given := getattr(self.options, name):
                paths = given if isinstance(given, list) else [given]
                self._file_arguments += paths
                if this_task.context:
                    names = [os.path.basename(path.rpartition("#")[2]) for path in paths]
                    setattr(self.options, name, names if paths is given else names[0])

    def add_passthru_arg(self, *flags: str, **settings: Any) -> argparse.Action:
        """Add an ordinary argument, since tasks get all arguments anyway."""
        return self.arg_parser.add_argument(*flags, **settings)

    def add_file_arg(self, *flags: str, **settings: Any) -> None:
        self._file_destinations.append(self.add_passthru_arg(*flags, **settings).dest)

    def pass_arg_through(self, flag: str) -> None:
        if flag not in self.arg_parser._option_string_actions:
            raise InvalidJobError(f"hdpmanager has no flag {flag} to pass through")

    # Before 0.6, mrjob used optparse and had the methods below.

    def configure_options(self) -> None:
        pass

    def load_options(self, args: Sequence[str]) -> None:
        pass

    def add_passthrough_option(self, *flags: str, **settings: Any) -> None:
        self.add_passthru_arg(*flags, **_from_optparse(settings))

    def add_file_option(self, *flags: str, **settings: Any) -> None:
        self.add_file_arg(*flags, **_from_optparse(settings))

    pass_through_option = pass_arg_through


def _from_optparse(settings: dict[str, Any]) -> dict[str, Any]:
    settings = {name: value for name, value in settings.items() if name != "opt_group"}
    if "type" in settings:
        settings["type"] = _OPTPARSE_TYPES.get(settings["type"], settings["type"])
    if "help" in settings:
        settings["help"] = settings["help"].replace("%", "%%").replace("%%default", "%(default)s")
    return {"default": None, **settings}
