"""The library's own map tasks that rewrite parts, so that all parts of a table have one schema."""

from __future__ import annotations

from collections.abc import Iterable

from hdpmanager.errors import RecordError
from hdpmanager.records.formats.base import TableBatch
from hdpmanager.records.lines import Write
from hdpmanager.records.position import Position
from hdpmanager.records.splits import Split
from hdpmanager.worker.context import Context
from hdpmanager.worker.kinds.base import Kind


class Rewriting(Kind):
    name = "rewriting"

    def run_map(self, context: Context, splits: Iterable[Split], write: Write) -> None:
        for split in splits:
            name, columns = context.host.shared.rewrites[split.path or ""]
            context.leave_input()  # The part's hidden path would mean nothing to the user.
            try:
                with context.host.part(name) as write_part:
                    _rewrite(context, split, columns, context.guarded(write_part))
            except RecordError as error:
                raise RecordError(f"{name} cannot get the other parts' columns: {error}") from None


def _rewrite(context: Context, split: Split, columns: str, write: Write) -> None:
    spec = context.spec
    form = spec.bare_output_format
    writer = form.writer(write, spec.writing._replace(columns=columns))
    reading = spec.output_reading._replace(table_bytes=spec.table_bytes if form.takes_tables else 0)
    for batch in form.as_written().read(split, reading, Position()):
        writer.consume_mixed([batch.table] if isinstance(batch, TableBatch) else batch)
        split.report_progress()
    writer.close()
