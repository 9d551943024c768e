"""What the running script's ``__main__`` block changes, which tasks would not see."""

from __future__ import annotations

import ast
import dis
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType

from hdpmanager.errors import InvalidJobError

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_MUTATORS = {
    "add",
    "append",
    "clear",
    "discard",
    "extend",
    "insert",
    "remove",
    "setdefault",
    "update",
}


class Script:
    def __init__(self, path: Path) -> None:
        self.path = path
        body = ast.parse(path.read_bytes(), str(path)).body
        self._block = [each for node in body if is_main_block(node) for each in node.body]  # type: ignore[attr-defined]
        self._top = [node for node in body if not is_main_block(node)]
        self._definitions: dict[str, list[ast.stmt]] = {}
        for node in self._top:
            for name in _bound_by([node]):
                self._definitions.setdefault(name, []).append(node)

    def defines_in_block(self, name: str) -> bool:
        return name in _bound_by(self._block)

    def refuse_stale_globals(self, task: str) -> None:
        read = self._reachable({task})
        stale = sorted(read & self._changed_by_block(ignoring=read))
        if stale:
            raise InvalidJobError(
                f"{task} reads the global {stale[0]}, which the __main__ block of {self.path.name} "
                "sets. Tasks do not run that block, so they would see a stale value. "
                "Pass it with conf=, and read it from self.conf in a class."
            ).cured_by("conf")

    def _changed_by_block(self, ignoring: set[str]) -> set[str]:
        nodes = [node for statement in self._block for node in _in_scope(statement)]
        imported = _bound_by(
            [n for s in self._top for n in _in_scope(s) if isinstance(n, _IMPORTS)]
        )
        imported_again = imported & _bound_by([n for n in nodes if isinstance(n, _IMPORTS)])
        called = self._reachable(_names(self._block, "LOAD_")) - ignoring
        statements = [node for name in called for node in self._definitions.get(name, ())]
        functions = [node for node in statements if isinstance(node, _DEFINITIONS[:2])]
        assigned = (_bound_by(self._block) - imported_again) | _names(functions, "STORE_GLOBAL")
        # SETTINGS["limit"] = 3 is as stale as an assignment. Imports, as in os.environ, are exempt.
        altered = _altered(nodes).union(
            *(_altered(ast.walk(each)) & _names([each], "LOAD_GLOBAL") for each in functions)
        )
        return assigned | (altered - imported)

    def _reachable(self, names: set[str]) -> set[str]:
        """Return the given globals, the globals that their code reads, and so on."""
        found, waiting = set(names), list(names)
        while waiting:
            statements = self._definitions.get(waiting.pop(), [])
            new = _names(statements, "LOAD_GLOBAL") | {
                base.id
                for node in statements
                for base in getattr(node, "bases", ())
                if isinstance(base, ast.Name)
            }
            waiting += new - found
            found |= new
        return found


def is_main_block(node: ast.stmt) -> bool:
    tests = ("__name__ == '__main__'", "'__main__' == __name__")
    return isinstance(node, ast.If) and ast.unparse(node.test).startswith(tests)


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """Yield nodes as ast.walk does, but do not enter a node that has its own scope."""
    yield node
    if not isinstance(node, (*_DEFINITIONS, ast.Lambda, ast.comprehension)):
        for child in ast.iter_child_nodes(node):
            yield from _in_scope(child)


def _bound_by(statements: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in (node for statement in statements for node in _in_scope(statement)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, _DEFINITIONS):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
    return names


def _altered(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the names whose objects are changed in place."""
    return {
        _base_name(node)
        for node in nodes
        if isinstance(node, (ast.Attribute, ast.Subscript))
        and (not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in _MUTATORS)
    }


def _base_name(node: ast.AST) -> str:
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _names(statements: Iterable[ast.stmt], operation: str) -> set[str]:
    """Return the names that `operation` instructions use. The compiler knows what is a global."""
    names = set()
    waiting = [compile(ast.Module(list(statements), []), "", "exec", dont_inherit=True)]
    while waiting:
        code = waiting.pop()
        waiting += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        names |= {
            each.argval
            for each in dis.get_instructions(code)
            if each.opname.startswith(operation) and each.opcode in dis.hasname
        }
    return names
