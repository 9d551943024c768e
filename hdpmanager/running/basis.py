"""What an output was made from, piece by piece, so that a later run can say what has changed."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hdpmanager.engines.base import FoundInput, FoundInputs
from hdpmanager.plan import JobPlan
from hdpmanager.records.input_table import InputTable
from hdpmanager.running.fingerprint import Stamps, compared_options, described, how_it_is_read

#: The egg has these beside the user's code and the libraries that the job requires.
_OURS = ("hdpmanager", "simplejson", "cloudpickle", "EGG-INFO", "__main__.py")


class Basis(NamedTuple):
    #: This holds a digest of each thing that all the output depends on, by its name for the user.
    facts: dict[str, str]
    #: This holds a version for each input file, which changes with the file and how it is read.
    inputs: dict[str, str]

    def changed_fact(self, earlier: dict[str, str]) -> str | None:
        """Say which of the facts differ from the earlier ones, if any do."""
        names = [n for n in {**self.facts, **earlier} if self.facts.get(n) != earlier.get(n)]
        if not names:
            return None
        return f"{_some(names)} {'has' if len(names) == 1 else 'have'} changed"

    def changed_inputs(self, earlier: dict[str, str]) -> str:
        """Say which input files are new, changed or removed. The text is empty if none is."""
        now = self.inputs
        kinds = {
            "new": [path for path in now if path not in earlier],
            "changed": [path for path in now if earlier.get(path, now[path]) != now[path]],
            "removed": [path for path in earlier if path not in now],
        }
        return "; ".join(counted(paths, kind) for kind, paths in kinds.items() if paths)


def counted(paths: Sequence[str], kind: str) -> str:
    return f"{len(paths):,} {kind} {'input' if len(paths) == 1 else 'inputs'}: {_some(paths)}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def basis_of(plan: JobPlan, inputs: FoundInputs, stamps: Stamps) -> Basis:
    spec = plan.spec
    settings = {
        "the combiner": spec.combiner,
        "the reducer": spec.reducer,
        "serialization": (spec.inter, spec.output),
        **compared_options(plan, []),
    }
    # The paths are left out, so that a growing list of files counts as new inputs and no more.
    readings = {_reading(plan, index) for index in range(len(spec.inputs))}
    facts = {
        **_code(plan, stamps),
        "the mapper or the input's format": sorted(readings),
        **described(settings, plan),
        "conf or the script's arguments": plan.conf_digests[0],
        **{f"the file {name}": digest for name, digest in stamps.shipped.items()},
        **{
            f"the side input {name}": list(_versions(plan, found, stamps))
            for name, found in zip(spec.side_inputs, inputs.sides)
        },
    }
    versions = (pair for found in inputs.main for pair in _versions(plan, found, stamps))
    return Basis({name: _digest(value) for name, value in facts.items()}, dict(versions))


def _code(plan: JobPlan, stamps: Stamps) -> dict[str, Any]:
    """Return the digests of the user's files one by one, and those of each library together."""
    if plan.options.code_version is not None:
        return {"code_version": plan.options.code_version}
    code: dict[str, list[str]] = {}
    for path, digest in stamps.egg:
        top = path.partition("/")[0]
        name = top if top in plan.spec.imports.libraries else path
        code.setdefault("hdpmanager" if top in _OURS else name, []).append(digest)
    return code


def _reading(plan: JobPlan, index: int) -> str:
    return _digest(described({"": how_it_is_read(plan.spec.sources[index])}, plan))


def _versions(plan: JobPlan, found: FoundInput, stamps: Stamps) -> Iterator[tuple[str, str]]:
    reading, table = _reading(plan, found.index), found.table or InputTable()
    by_place: dict[str, str] = {}
    for file in found.files:
        # A file's records also get the values of its folders, and the schema of a table's log.
        place = file.path if table.logged else file.path.rpartition("/")[0]
        if place not in by_place:
            by_place[place] = _digest(
                repr([reading, table.folder_columns(file.path), table.schema])
            )
        yield file.path, f"{file.size} {stamps.times[file.path]} {by_place[place]}"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
