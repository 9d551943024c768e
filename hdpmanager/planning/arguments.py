"""The script's arguments can hold secrets, so tasks get them only if their code may read them."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hdpmanager.egg.build import Egg
from hdpmanager.planning.script import is_main_block

_READERS = {
    "argv",
    "docopt",
    "parse_args",
    "parse_intermixed_args",
    "parse_known_args",
    "parse_known_intermixed_args",
}
#: Code that uses one of these can load any module.
_IMPORTERS = {"__import__", "import_module", "run_module"}


def may_read_arguments(egg: Egg, mentioned: set[str], root_package: str | None) -> bool:
    """Return whether any module that the job can load may read the script's arguments.

    `mentioned` has the dotted paths of the job's code, and the names in what travels by value.
    """
    files = _users_modules(egg)
    statements: list[ast.stmt] = []
    names = {name for path in mentioned for name in path.split(".")}
    wanted = {path.rsplit(".", cut)[0] for path in mentioned for cut in range(path.count(".") + 1)}
    # Compiled code has the two names of ``from package import module`` apart.
    wanted |= {module for module in files if mentioned.issuperset(module.rsplit(".", 1))}
    reached = names
    while loadable := _among(files, wanted, root_package, any_module=bool(reached & _IMPORTERS)):
        for module in loadable:
            path = files.pop(module)
            body = list(_outside_main_block(path.read_bytes()))
            package = module if path.name == "__init__.py" else module.rpartition(".")[0]
            wanted.update(_imported(body, package))
            statements += body
        reached = _names_in_reach(statements, names)
    return not _READERS.isdisjoint(reached)


def _users_modules(egg: Egg) -> dict[str, Path]:
    tops = (path for path in egg.folder.iterdir() if path.name not in egg.libraries)
    files = (path for top in tops for path in (top.rglob("*.py") if top.is_dir() else [top]))
    return {
        ".".join(path.relative_to(egg.folder).with_suffix("").parts).removesuffix(".__init__"): path
        for path in files
        if path.suffix == ".py"
    }


def _among(
    modules: Iterable[str], wanted: set[str], root_package: str | None, any_module: bool
) -> list[str]:
    """Pick the wanted modules. A root package's modules can also be wanted by their short names."""
    return [
        module
        for module in modules
        if any_module
        or {module, module.removeprefix(f"{root_package}."), f"{module.rpartition('.')[0]}.*"}
        & wanted
    ]


def _imported(body: list[ast.stmt], package: str) -> Iterator[str]:
    """Yield each dotted name that the statements may import, with the packages above it."""
    for node in (node for statement in body for node in ast.walk(statement)):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            start = []
            if isinstance(node, ast.ImportFrom):
                above = package.rsplit(".", node.level - 1)[0] if node.level else ""
                start = [name for name in (above, node.module) if name]
            for alias in node.names:
                parts = ".".join([*start, alias.name]).split(".")
                yield from (".".join(parts[: end + 1]) for end in range(len(parts)))


def _names_in_reach(statements: list[ast.stmt], names: set[str]) -> set[str]:
    """Return the names used at import, in classes, and in any function reached from either."""
    reached = set(names)
    leads_to: dict[str, set[str]] = defaultdict(set)
    for statement in statements:
        if isinstance(statement, ast.FunctionDef):
            leads_to[statement.name] |= _names(statement)
            reached |= _names(statement.args, *statement.decorator_list)
        elif isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                leads_to[alias.asname or alias.name].add(alias.name)
        else:
            reached |= _names(statement)
    waiting = list(reached)
    while waiting:
        new = leads_to[waiting.pop()] - reached
        reached |= new
        waiting += new
    return reached


def _outside_main_block(source: bytes) -> Iterator[ast.stmt]:
    with suppress(SyntaxError, ValueError):  # No task can import such a module either.
        for statement in ast.parse(source).body:
            is_block = isinstance(statement, ast.If) and is_main_block(statement)
            yield from statement.orelse if is_block else [statement]  # type: ignore[attr-defined]


def _names(*trees: ast.AST) -> set[str]:
    nodes = (node for tree in trees for node in ast.walk(tree))
    return {getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes}
