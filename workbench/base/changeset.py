"""`ChangeSet`: the one way in which the workbench writes to a user's files.

A change is written whole or not at all, also if the process is killed. What it overwrites is kept in the journal, which
is also the undo stack.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct

from workbench.base.cache import NAME
from workbench.base.errors import InputError
from workbench.base.storage import changed_meanwhile, check_replaceable, locked, read_whole

FileContents = dict[str, bytes | None]
"""The content of some files, by their paths from the project root. None stands for a file that does not exist."""

JOURNAL = f"{NAME}/changes"
PENDING = f"{JOURNAL}/pending"
"""The folder of the change that is being written."""


class Write(Struct, frozen=True):
    name: str
    """The file's path from the project root, or its absolute path."""
    before: bytes | None
    """What the file must hold now. None stands for no file, here and in `after`."""
    after: bytes | None
    permanent: bool = False
    """An undo leaves this file as it is, as it does a log or a rule for git."""
    entries: tuple[str, ...] = ()
    """The ids of the entries that the write adds to a log."""
    mode: int | None = None
    """The permissions to give a file that does not exist yet."""


class ChangeSet(Struct, frozen=True):
    root: Path
    what: str
    """The change in the past tense, such as "moved H1 to dev". It quotes no case."""
    writes: Sequence[Write]
    """In the order of writing: the ledger first, and a file that gains a row before the file that loses it."""
    is_source: bool = False
    """The change is to a system's own files, so the screen shows its patch before it is written or undone."""
    undoable: bool = True
    undoes: str | None = None
    """The id of the change that this one takes back."""

    @classmethod
    def to_source(cls, root: Path, before: Mapping[str, bytes | None], after: FileContents, what: str) -> ChangeSet:
        """Gives the files in `after` their new contents. `before` says what each of them holds now."""
        writes = [Write(name, before[name], data) for name, data in after.items()]
        return cls(root, what, writes, is_source=True)

    def apply(self) -> str:
        """Writes every file or none, and returns the change's id in the journal.

        Raises `ChangedMeanwhile` if a file no longer holds what the change was made from.
        """
        from workbench.base import journal

        real_paths = {os.path.realpath(self.root / write.name) for write in self.writes}
        if len(real_paths) < len(self.writes):
            raise InputError("Two of the files to write are the same file, so nothing was written.")
        with project_lock(self.root), ExitStack() as locks:
            for write in self.writes:
                path = self.root / write.name
                check_replaceable(path)
                locks.enter_context(locked(path))  # Another project may use the same file.
                if read_whole(path, write.name) != write.before:
                    raise changed_meanwhile(write.name)
            return journal.write(self)


def overwriting(root: Path, name: str, data: bytes) -> Write:
    """A write that replaces whatever the file holds now."""
    return Write(name, read_whole(root / name, name), data)


@contextmanager
def project_lock(root: Path) -> Iterator[None]:
    """Keeps other workbenches from changing the project. Hold it from reading a file until the change is applied."""
    with locked(root / ".workbench-lock"):  # This locks the root folder, and makes no file.
        recover(root)
        yield


def recover(root: Path) -> None:
    """Finishes or takes back a change that a killed process left half written. Call it before reading the project."""
    if not os.path.exists(root / PENDING):
        return
    from workbench.base import journal

    with locked(root / ".workbench-lock"):
        journal.recover(root)
