"""Recognise the error messages of a client that has no valid Kerberos ticket."""

from __future__ import annotations

import re

KINIT = "There is no valid Kerberos ticket: it is missing, or has run out. Get one with kinit."

_NO_TICKET = re.compile(
    r"Failed to find any Kerberos tgt|No valid credentials provided|Client cannot authenticate via"
    r"|No Kerberos credentials|Ticket expired|GSS_S_(NO_CRED|CREDENTIALS_EXPIRED)"
)


def lacks_ticket(said: str) -> bool:
    return bool(_NO_TICKET.search(said))
