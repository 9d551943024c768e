"""Streaming's ``-reducer aggregate``. A key such as ``LongValueSum:word`` names its function."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from functools import reduce
from itertools import chain, groupby
from operator import add, itemgetter

from hdpmanager.compat.streaming.lines import reducers_pairs
from hdpmanager.errors import RecordError
from hdpmanager.options.streaming import OUTPUT_SEPARATOR
from hdpmanager.records.values import brief
from hdpmanager.worker.command import Command
from hdpmanager.worker.context import Context

_DOUBLE = re.compile(r"\s*([-+]?(?:NaN|Infinity|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))[dDfF]?\s*")


class Aggregate(Command):
    def __init__(self) -> None:
        super().__init__(["aggregate"])

    def __repr__(self) -> str:
        return "Aggregate()"


def aggregated(context: Context, blocks: Iterable[bytes]) -> Iterator[bytes]:
    options = context.spec.streaming
    pairs = chain.from_iterable(reducers_pairs(context, block) for block in blocks)
    for key, group in groupby(pairs, itemgetter(0)):
        name, colon, rest = (text := key.decode("utf-8", "replace")).partition(":")
        if not colon or name.lower() not in _FUNCTIONS:
            raise RecordError(
                f"the key {brief(text)} must start with a function and a colon, such as "
                "LongValueSum:word, for aggregate"
            )
        try:
            report = _FUNCTIONS[name.lower()](v.decode("utf-8", "replace") for _, v in group)
        except ValueError as error:
            raise RecordError(f"aggregate cannot do {brief(text)}: {error}") from None
        yield rest.encode() + options.separator(OUTPUT_SEPARATOR) + f"{report}\n".encode()


def _long(text: str) -> int:
    if not re.fullmatch(r"[-+]?\d+", text) or not -(2**63) <= int(text) < 2**63:
        raise ValueError(f"{brief(text)} is not a whole number of 64 bits")
    return int(text)


def _double(text: str) -> float:
    if not (found := _DOUBLE.fullmatch(text)):
        raise ValueError(f"{brief(text)} is not a number")
    return float(found[1])


def _as_java(number: float) -> str:
    if not math.isfinite(number):
        return repr(number).replace("nan", "NaN").replace("inf", "Infinity")
    if not number or 1e-3 <= abs(number) < 1e7:
        return repr(number)
    digits, _, exponent = f"{Decimal(repr(number)).normalize():E}".partition("E")
    return f"{digits}{'' if '.' in digits else '.0'}E{int(exponent)}"


def _histogram(values: Iterable[str]) -> str:
    """Report how many values differ, and their counts' min, median, max, mean and deviation."""
    times: Counter[str] = Counter()
    for value in values:
        name, tab, amount = value.rpartition("\t")
        times[name if tab else value] += _long(amount) if tab else 1
    counts = sorted(times.values())
    mean = sum(counts) / len(counts)
    deviation = math.sqrt(reduce(add, ((each - mean) ** 2 for each in counts)) / len(counts))
    figures = len(counts), counts[0], counts[len(counts) // 2], counts[-1]
    return "\t".join([*map(str, figures), _as_java(mean), _as_java(deviation)])


def _in_utf16(text: str) -> bytes:
    return text.encode("utf-16-be")


_FUNCTIONS: dict[str, Callable[[Iterable[str]], object]] = {
    # Java's sum would wrap round in silence.
    "longvaluesum": lambda values: _long(str(sum(map(_long, values)))),
    "longvaluemax": lambda values: max(map(_long, values)),
    "longvaluemin": lambda values: min(map(_long, values)),
    # This avoids sum, which newer Pythons round more finely than Java does.
    "doublevaluesum": lambda values: _as_java(reduce(add, map(_double, values), 0.0)),
    "stringvaluemax": lambda values: max(values, key=_in_utf16),
    "stringvaluemin": lambda values: min(values, key=_in_utf16),
    "uniqvaluecount": lambda values: len(set(values)),
    "valuehistogram": _histogram,
}
