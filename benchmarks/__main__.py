"""Measure hdpmanager. Tables go to standard output as Markdown, and progress to standard error.

The exit status is 1 if a program fails or an output is wrong. A missed target is only reported.
"""

from __future__ import annotations

import argparse
import math
import sys
from pathlib import Path

from . import report
from .measure import BenchmarkError
from .options import Options
from .suites import batches, earlier, large, memory, peers, shapes, spark, startup, tables, yarn

SUITES = {
    "peers": peers,
    "shapes": shapes,
    "startup": startup,
    "memory": memory,
    "tables": tables,
    "batches": batches,
    "yarn": yarn,
    "large": large,
    "spark": spark,
    "earlier": earlier,
}
SINGLE_ROUND = ("memory", "yarn")


def main() -> int:
    arguments = _arguments()
    report.preamble(arguments.scale)
    status = 0
    for name in arguments.suites:
        rounds = arguments.rounds or (1 if name in SINGLE_ROUND else 3)
        try:
            SUITES[name].run(
                Options(rounds, arguments.scale, arguments.only, arguments.chart, arguments.earlier)
            )
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            status = 1
    return status


def _arguments() -> argparse.Namespace:
    listing = [
        f"  {name:8} {suite.__doc__}\n{'':11}names: {' '.join(suite.NAMES)}"
        for name, suite in SUITES.items()
    ]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["suites:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", default=["peers"], metavar="SUITE", help="default: peers")
    add("--rounds", type=int, metavar="N", help="default: 3, and 1 for memory and yarn")
    add("--scale", type=float, default=1.0, metavar="F", help="multiply the inputs' sizes")
    add("--only", nargs="+", default=[], metavar="NAME", help="only these cases or peers")
    add("--chart", type=Path, metavar="PATH", help="draw the peers suite, as .svg or .png")
    add("--earlier", type=Path, metavar="PYTHON", help="for the earlier suite")
    arguments = parser.parse_args()

    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite {min(unknown)}: choose from {', '.join(SUITES)}")
    names = [name for suite in arguments.suites for name in SUITES[suite].NAMES]
    if unknown := set(arguments.only) - set(names):
        parser.error(f"--only does not know {min(unknown)}: choose from {', '.join(names)}")
    if not 0 < arguments.scale < math.inf:
        parser.error("--scale must be more than 0")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.chart and "peers" not in arguments.suites:
        parser.error("--chart needs the peers suite")
    return arguments


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
