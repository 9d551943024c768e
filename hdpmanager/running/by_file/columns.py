"""Keeping the columns of the kept parts what a run from scratch would make them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.formats.tables import TableFormat
from hdpmanager.records.parts import TAG, new_tag
from hdpmanager.running.by_file.ledger import Mapped, Part


def too_wide(form: RecordFormat, files: Mapping[str, Mapped], common: dict[str, str]) -> list[str]:
    """Return the input files with a part that was widened beyond the `common` columns."""

    @cache
    def fits(stored: str, wanted: str) -> bool:
        assert isinstance(form, TableFormat)
        try:
            return form.column_types(form.widened(wanted, stored)) == form.column_types(wanted)
        except RecordError:
            return False

    def is_too_wide(part: Part) -> bool:
        return part.stored != part.inferred and not fits(part.stored, common[part.output])

    return [path for path, each in files.items() if any(map(is_too_wide, each.parts))]


def copies_for(files: Iterable[Mapped], common: dict[str, str], folder: str) -> dict[Part, Part]:
    """Return the parts that must be written again, each with what its copy in `folder` will be."""
    copies = {}
    for each in files:
        parts = [part for part in each.parts if part.stored]
        odd = [part for part in parts if part.stored != common[part.output]]
        if odd and not odd[0].staged_in:
            # A `Mover` takes a name that exists for a file that has arrived, so a copy needs a new
            # tag. A file's parts are in order only if they share a tag, so all of them are copied.
            tag = new_tag()
            names = {part: re.sub(f"{TAG}(?=[^/]*$)", tag, part.name) for part in parts}
        else:
            names = {part: part.name for part in odd}
        for part, name in names.items():
            copies[part] = part._replace(name=name, stored=common[part.output], staged_in=folder)
    return copies
