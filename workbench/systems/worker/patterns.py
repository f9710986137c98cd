"""Compiles a rule set's regular expressions once in the fork server, and not again in every variant.

Compiling is often half of a variant's start. `re` keeps the last 512 patterns that it compiled, and a fork inherits
them. So each worker tells the server which patterns it had to compile. Nothing in `re` is changed, and a pattern that
is missed only costs time.
"""

from __future__ import annotations

import os
import re
import socket
from contextlib import suppress
from json import dumps, loads

MOST_PATTERNS = 500
"""Past this number, `re` would soon forget a pattern for each that it learns."""
MESSAGE_BYTES = 200_000


def _compiled() -> set[tuple[str, int]]:
    """The text and flags of each pattern that `re` keeps. It has no public way to list them."""
    keys = list(getattr(re, "_cache", ()))
    return {(pattern, flags) for kind, pattern, flags in keys if kind is str}


class SharedPatterns:
    def __init__(self) -> None:
        self._inbox, self._outbox = socket.socketpair(type=socket.SOCK_DGRAM)
        self._inbox.setblocking(False)
        self._outbox.setblocking(False)
        self._identity = os.fstat(self._outbox.fileno())
        self._known = _compiled()

    def report(self) -> None:
        """In a worker: sends the patterns that were compiled since the last report."""
        if len(self._known) >= MOST_PATTERNS:
            return
        with suppress(Exception):
            new = _compiled() - self._known
            self._known |= new
            # The user's code may have closed the socket, and opened something else under its number.
            if new and os.path.samestat(self._identity, os.fstat(self._outbox.fileno())):
                self._outbox.send(dumps(list(new)).encode())

    def compile_reported(self) -> None:
        """In the server, before a fork."""
        self._known = _compiled()
        with suppress(Exception):
            while True:
                reported = loads(self._inbox.recv(MESSAGE_BYTES))
                self._compile([(pattern, flags) for pattern, flags in reported])

    def _compile(self, patterns: list[tuple[str, int]]) -> None:
        if len(self._known.union(patterns)) > MOST_PATTERNS:
            return
        for pattern, flags in patterns:
            re.compile(pattern, flags)
        self._known.update(patterns)
