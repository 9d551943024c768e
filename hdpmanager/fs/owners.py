"""Names for temporary things that tell a later run whether their owner still lives."""

from __future__ import annotations

import hashlib
import os
import re
import secrets
from contextlib import suppress


def owned_name() -> str:
    return f"{_this_machine()}-{os.getpid()}-{secrets.token_hex(4)}"


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def _this_machine() -> str:
    """Return a hash of the machine and its pid namespace, within which process ids are unique."""
    namespace = ""
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return short_hash(os.uname().nodename + namespace)


def owner_is_dead(owner: str) -> bool:
    match = re.match(rf"{_this_machine()}-(\d+)-", owner)
    try:
        if match:
            os.kill(int(match[1]), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
