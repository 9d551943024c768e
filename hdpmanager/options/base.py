"""The base of frozen sets of options. It avoids dataclasses, whose import slows every task."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from hdpmanager.options.checks import Check, refuse_unknown
from hdpmanager.records.lines import MB

S = TypeVar("S", bound="Options")


class Option:
    """Declares one option, with its default, the check of its value and its documentation.

    :param doc: Its row in the manual, and its flag's help.
    :param flag_help: Its flag's help, where that differs.
    :param commands: The commands that have a flag for it.
    :param only_for: The kinds of task that it applies to. Default: all.
    :param changes_output: Whether the option can change the job's output. If so, `resume` compares
        its value with that of the earlier run.
    :param needs_driver: Whether the option works only while the driver runs. If so, `export`
        refuses a job that sets it.
    :param is_resolved: Whether only planning reads the option. Tasks then see only its default.
    """

    def __init__(
        self,
        default: Any,
        check: Check,
        doc: str,
        *,
        flag_help: str = "",
        commands: tuple[str, ...] = ("run",),
        only_for: tuple[str, ...] = (),
        changes_output: bool = True,
        needs_driver: bool = False,
        is_resolved: bool = False,
    ) -> None:
        self.default = default
        self.check = check
        self.doc = doc
        self.flag_help = flag_help or doc.replace("`", "")
        self.commands = commands
        self.only_for = only_for
        self.changes_output = changes_output
        self.needs_driver = needs_driver
        self.is_resolved = is_resolved


#: To a type checker, a declaration has the type of the option's value.
option: Callable[..., Any] = Option


class Options:
    """Holds checked values by name. None stands for an option's default."""

    declared: ClassVar[dict[str, Option]]

    def __init_subclass__(cls) -> None:
        cls.declared = {name: each for name, each in vars(cls).items() if isinstance(each, Option)}
        for name, each in cls.declared.items():
            setattr(cls, name, each.default)

    def __init__(self, **values: Any) -> None:
        refuse_unknown(values, self.declared, "argument")
        for name, value in values.items():
            if value is not None:
                vars(self)[name] = self.declared[name].check(name, value)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("options are frozen")

    def replace(self: S, **checked: Any) -> S:
        copy = type(self)()
        vars(copy).update(vars(self), **checked)
        return copy

    def changed(self) -> dict[str, Option]:
        """Return the options that are not at their default."""
        return {
            name: each
            for name, each in self.declared.items()
            if (value := getattr(self, name)) is not each.default
            and (each.default is None or value != each.default)
        }

    def without_resolved(self: S) -> S:
        resolved = {name: each.default for name, each in self.declared.items() if each.is_resolved}
        return self.replace(**resolved)

    @classmethod
    def as_parameters(cls) -> str:
        """Return a ``:param`` line for each option, for use in a docstring."""
        return "".join(f"\n:param {name}: {each.doc}" for name, each in cls.declared.items())


def in_bytes(megabytes: float) -> int:
    return max(1, int(megabytes * MB))
