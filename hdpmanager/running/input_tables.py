"""Finds out, for each input, its partition columns and the columns that a file may lack."""

from __future__ import annotations

from dataclasses import replace

from hdpmanager.engines.base import FoundInput
from hdpmanager.errors import InvalidJobError, RecordError
from hdpmanager.fs.paths import parent
from hdpmanager.fs.store import File, Store
from hdpmanager.fs.stored_columns import columns_in_any, read_table_file, written_table
from hdpmanager.records.formats.base import RecordFormat
from hdpmanager.records.input_table import InputTable
from hdpmanager.worker.spec import Source, Spec


def with_tables(spec: Spec, found: list[FoundInput], store: Store) -> list[FoundInput]:
    """Return the inputs, each with an `InputTable` if its tasks need one."""
    sources = spec.sources
    files_by_format: dict[RecordFormat, tuple[Source, list[File]]] = {}
    for each in found:
        source = sources[each.index]
        # The parts of one run all have the same columns.
        is_uniform = source.job_output and source.is_trusted and not source.partitions
        if isinstance(source.serializer, RecordFormat) and not is_uniform:
            files_by_format.setdefault(source.serializer, (source, []))[1].extend(each.files)
    may_lack = {
        form: columns_in_any(store, files, form, source.reading(spec.max_line_bytes))
        for form, (source, files) in files_by_format.items()
    }

    def with_table(each: FoundInput) -> FoundInput:
        source = sources[each.index]
        table = _partitioning(source, each.files, store)
        table = table._replace(may_lack=may_lack.get(source.serializer, frozenset()))
        return each if table == InputTable() else replace(each, table=table)

    return [each if each.table else with_table(each) for each in found]


def _partitioning(source: Source, files: list[File], store: Store) -> InputTable:
    if source.partitions is None or not files:
        return InputTable()
    types = dict(source.partitions)
    table = InputTable(types, adds_others=True)
    if source.job_output:
        table = written_table(read_table_file(store, source.job_output[0]), list(types))
    try:
        for file in {parent(file.path): file for file in files}.values():
            table.folder_columns(file.path)
    except RecordError as error:
        raise InvalidJobError(str(error)) from None
    return table
