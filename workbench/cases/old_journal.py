"""Finishes a change that version 0.2.0 was writing when it was killed. Until then, a moved case is in two files."""

from hashlib import sha256

import msgspec
from msgspec import Struct

from workbench.base.changeset import ChangeSet, Write, project_lock
from workbench.base.errors import InputError
from workbench.base.storage import read_whole
from workbench.suite.model import Suite


class _OldJournal(Struct):
    writes: list[tuple[str, str, bytes]]
    """Each file's name, the hash of what it held, and what it is to hold."""


def finish_old_change(suite: Suite, journal: str) -> None:
    with project_lock(suite.root):
        data = read_whole(suite.root / journal, journal)
        if data is None:
            return
        try:
            plan = msgspec.msgpack.decode(data, type=_OldJournal)
        except msgspec.DecodeError:
            raise InputError("this record of an unfinished write is damaged. Delete it.", journal) from None
        writes = []
        for name, before, after in plan.writes:
            now = read_whole(suite.root / name, name)
            if now == after:
                continue
            if sha256(now or b"").hexdigest() != before:
                break  # Somebody has edited the file since, and their edit must not be overwritten.
            writes.append(Write(name, now, after))
        writes.append(Write(journal, data, None))
        ChangeSet(suite.root, "finished an interrupted change", writes, undoable=False).apply()
