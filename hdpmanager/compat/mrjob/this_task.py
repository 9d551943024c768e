"""The task that this process is running, if it is one."""

from __future__ import annotations

from hdpmanager.worker.context import Context

context: Context | None = None
