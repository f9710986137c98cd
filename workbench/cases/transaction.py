"""Changes to several files that must all happen or none: a case that moves is never in both files, or in neither.

The whole change goes to a journal first. If the process is killed, the next load of the cases finishes the change.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct

from workbench.base.errors import InputError
from workbench.base.storage import locked, read_bytes, read_if_there, replace_if_unchanged, write_atomic
from workbench.suite.model import Suite


class Write(Struct, frozen=True):
    name: str
    """The file's path from the project root."""
    before: bytes | None
    after: bytes


class _Journal(Struct):
    format: int
    writes: list[tuple[str, str, bytes]]
    """Each file's name, the hash of what it held, and what it is to hold."""


def _journal(suite: Suite) -> Path:
    return suite.path.with_name(".workbench-pending")


def _digest(data: bytes | None) -> str:
    return sha256(data or b"").hexdigest()


def write_together(suite: Suite, writes: Sequence[Write]) -> None:
    """List the files that gain a row first. If the journal is lost too, a case is then doubled rather than lost."""
    journal, done = _journal(suite), []
    with locked(suite.path):
        if len(writes) > 1:
            plan = _Journal(1, [(write.name, _digest(write.before), write.after) for write in writes])
            write_atomic(journal, msgspec.msgpack.encode(plan))
        try:
            for write in writes:
                replace_if_unchanged(suite.root / write.name, write.before, write.after)
                done.append(write)
        except InputError:
            # Should this fail too, the journal stays, and the change is finished once that is possible.
            for write in reversed(done):
                replace_if_unchanged(suite.root / write.name, write.after, write.before or b"")
            journal.unlink(missing_ok=True)
            raise
        if len(writes) > 1:
            journal.unlink()


def is_pending(suite: Suite) -> bool:
    return os.path.exists(_journal(suite))


def finish_pending(suite: Suite) -> None:
    if not is_pending(suite):
        return
    journal = _journal(suite)
    with locked(suite.path):
        if not journal.exists():
            return
        try:
            plan = msgspec.msgpack.decode(read_bytes(journal, suite.shown(journal), 1 << 40), type=_Journal)
        except msgspec.DecodeError:
            raise InputError(
                "this record of an unfinished write is damaged. Delete it.", suite.shown(journal)
            ) from None
        for name, before, after in plan.writes:
            path = suite.root / name
            now = read_if_there(path, name)
            if now != after and _digest(now) != before:
                break  # Somebody has edited the file since, and their edit must not be overwritten.
            if now != after:
                replace_if_unchanged(path, now, after)
        with suppress(OSError):
            journal.unlink()
