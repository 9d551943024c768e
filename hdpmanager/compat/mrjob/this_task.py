"""The context of the task that this process is running, or None outside a task."""

from __future__ import annotations

from hdpmanager.worker.context import Context

context: Context | None = None
