"""The stand-in for ``mrjob.py2``, for jobs that also ran on Python 2."""

from __future__ import annotations

from io import StringIO
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlparse

__all__ = [
    "PY2",
    "StringIO",
    "integer_types",
    "quote",
    "string_types",
    "to_string",
    "to_unicode",
    "unquote",
    "urljoin",
    "urlparse",
]

PY2 = False
string_types = (str,)
integer_types = (int,)


def to_unicode(text: Any) -> str:
    if isinstance(text, str):
        return text
    if not isinstance(text, bytes):
        raise TypeError(f"to_unicode takes bytes or str, not {type(text).__name__}")
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")


to_string = to_unicode
