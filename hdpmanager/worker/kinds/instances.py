"""Making and setting up an instance of the user's class."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from hdpmanager.errors import InvalidJobError
from hdpmanager.worker.context import Context
from hdpmanager.worker.loops.step import Step


class InstanceStep(Step):
    """Holds an instance of `job_code`, or `job_code` itself if the user has made the instance."""

    def __init__(self, job_code: Any, context: Context, phase: str) -> None:
        is_class = isinstance(job_code, type)
        self._instance: Any = object.__new__(job_code) if is_class else job_code
        self._instance._task_context = context
        self._instance._phase = phase  # A Reducer may serve as a combiner.
        if is_class:
            self._instance.conf = context.load(context.spec.conf)
            self._instance.input_path = context.position.path if phase == "map" else None
            job_code.__init__(self._instance)
        self.group = type(self._instance).__name__
        self._instance.setup()

    def line_filter(self) -> Callable[[str], object] | None:
        wanted: Any = self._instance.line_grep()
        if wanted is None:
            return None
        if isinstance(wanted, re.Pattern):
            return wanted.search
        substrings = [wanted] if isinstance(wanted, str) else list(wanted)
        if not substrings or not all(isinstance(text, str) for text in substrings):
            raise InvalidJobError(
                f"{self.group}.line_grep must return a str, a list of one or more, "
                f"a compiled regex or None, not {wanted!r}"
            )
        return re.compile("|".join(map(re.escape, substrings))).search
