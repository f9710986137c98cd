"""The journal in `.workbench/changes/`: one folder for each change, with a record and what the change overwrote.

A change is written in four steps, so that a kill at any moment leaves enough to finish it or to take it back:

1. The folder `pending` gets a copy of what will be overwritten.
2. Each file's new content goes to a draft beside it. A full disk is noticed here, before any file has changed.
3. The record is written, and the drafts are renamed into place. So a draft that is left marks a file not yet written.
4. The folder `pending` is renamed to the change's number.
"""

from __future__ import annotations

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import msgspec
from msgspec import Struct, field

from workbench.base.cache import cache_folder
from workbench.base.changeset import JOURNAL, PENDING, ChangeSet, Write
from workbench.base.common_ends import common_ends
from workbench.base.errors import InputError
from workbench.base.stamps import stamp_of
from workbench.base.storage import (
    ChangedMeanwhile,
    changed_meanwhile,
    draft_of,
    publish_draft,
    read_bytes,
    read_whole,
    sync_folder,
    write_atomic,
    write_draft,
    writing,
)

JOURNAL_FORMAT = 1
_RECORD = "change.json"
_PRIVATE = 0o600
"""Only its owner may read a kept copy, since the file may hold a key."""


class FileRecord(Struct, frozen=True, omit_defaults=True):
    name: str
    before: str | None
    after: str | None
    """The SHA-256 of the file before and after the change. None stands for no file."""
    kept: str | None = None
    """The name of the copy of what was overwritten. None if nothing was."""
    head: int = 0
    tail: int = 0
    """How many bytes at the file's start and end the change left alone. The copy holds what lay between them."""
    mode: int | None = None
    permanent: bool = False
    entries: tuple[str, ...] = ()


class Record(Struct, frozen=True, omit_defaults=True):
    format: int
    what: str
    files: list[FileRecord]
    is_source: bool = False
    undoable: bool = True
    undoes: str | None = None
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


class PastChange(Struct, frozen=True):
    root: Path
    folder: Path
    record: Record

    def reverse(self, file: FileRecord) -> Write:
        """The write that puts a file back. Raises `ChangedMeanwhile` if it is no longer as this change left it."""
        now = read_whole(self.root / file.name, file.name)
        if _digest(now) != file.after:
            raise changed_meanwhile(file.name)
        if file.before is None:
            return Write(file.name, now, None)
        rest = now or b""
        kept = read_whole(self.folder / file.kept, file.kept) if file.kept else None
        earlier = rest[: file.head] + (kept or b"") + rest[len(rest) - file.tail :]
        if _digest(earlier) != file.before:
            raise InputError(f"The copy of {file.name} is missing or damaged.", self.shown)
        return Write(file.name, now, earlier, mode=file.mode)

    @property
    def shown(self) -> str:
        """The folder, as messages name it."""
        return f"{JOURNAL}/{self.folder.name}"


def past_changes(root: Path) -> Iterator[PastChange]:
    """The changes in the journal, the latest first."""
    for number in sorted(_numbers(root), reverse=True):
        yield _read(root, _folder(root, number))


def has_changes(root: Path) -> bool:
    return bool(_numbers(root))


def undo_stack(root: Path) -> Iterator[PastChange]:
    """The changes that have not been taken back, the latest first."""
    undone = set()
    for change in past_changes(root):
        undone.add(change.record.undoes)
        if change.record.undoable and change.record.id not in undone:
            yield change


def write(change: ChangeSet) -> str:
    """The caller holds the locks, and has checked that each file holds what the change expects."""
    try:
        pending = _prepare(change)
    except BaseException:
        _discard(change.root, [each.name for each in change.writes])
        raise
    _finish_or_take_back(pending)
    return pending.record.id


def recover(root: Path) -> None:
    """The caller holds the project's lock, so whoever began the pending change has died."""
    folder = root / PENDING
    if not (folder / _RECORD).exists():
        _discard(root, [])  # The kill came before any file was written.
        return
    try:
        _finish_or_take_back(_read(root, folder))
    except InputError:
        if folder.exists():
            raise


def _prepare(change: ChangeSet) -> PastChange:
    folder = change.root / PENDING
    with writing(folder):
        cache_folder(change.root)
        folder.mkdir(parents=True)
    files = [_keep(change, index, folder) for index in range(len(change.writes))]
    for each in change.writes:
        # A file that is to be deleted gets an empty draft, which only marks that the deletion is still to do.
        write_draft(change.root / each.name, each.after or b"", each.mode)
    record = Record(JOURNAL_FORMAT, change.what, files, change.is_source, change.undoable, change.undoes)
    write_atomic(folder / _RECORD, msgspec.json.format(msgspec.json.encode(record)) + b"\n")
    sync_folder(folder.parent)
    return PastChange(change.root, folder, record)


def _keep(change: ChangeSet, index: int, folder: Path) -> FileRecord:
    """Copies what a write will overwrite.

    Labelling changes a few rows of a large file thousands of times, so there only those rows are copied.
    """
    each = change.writes[index]
    before = _digest(each.before)
    after = _digest(each.after)
    if each.before is None:
        return FileRecord(each.name, before, after, permanent=each.permanent, entries=each.entries)
    head, tail = common_ends(each.before, each.after or b"")
    if change.is_source or head + tail < len(each.before) / 2:
        head = tail = 0
    overwritten = each.before[head : len(each.before) - tail]
    kept = None
    if overwritten:
        # With this suffix, no system that searches the project for its own kind of file finds the copy.
        kept = f"{index + 1}-{Path(each.name).name[-50:]}.before"
        write_atomic(folder / kept, overwritten, _PRIVATE)
    with writing(change.root / each.name):
        mode = stat.S_IMODE((change.root / each.name).stat().st_mode)
    return FileRecord(each.name, before, after, kept, head, tail, mode, each.permanent, each.entries)


def _finish_or_take_back(pending: PastChange) -> None:
    """Raises if the change could not be finished. It is still pending only if it could not be taken back either."""
    root = pending.root
    files = pending.record.files
    try:
        for file in files:
            _put_in_place(root, file)
    except InputError:
        _take_back(pending)
        raise
    has_use = pending.record.undoable or pending.record.undoes or any(file.kept for file in files)
    if has_use:
        _file_away(pending)
    else:
        _discard(root, [])


def _put_in_place(root: Path, file: FileRecord) -> None:
    path = root / file.name
    # Editors take no lock, so compare last of all, once the slow writes are done and only the rename is left.
    stamp = stamp_of(str(path))
    now = _digest(read_whole(path, file.name))
    has_draft = draft_of(path).exists()
    if not has_draft and now != file.before:
        return  # It was written before the kill, and may have been edited since.
    if now == file.after:
        _delete_draft(path)
        return
    if not has_draft or now != file.before or stamp_of(str(path)) != stamp:
        raise changed_meanwhile(file.name)
    if file.after is not None:
        publish_draft(path)
        return
    draft = draft_of(path)
    with writing(path):
        path.unlink()
        draft.unlink()
    sync_folder(path.parent)


def _take_back(pending: PastChange) -> None:
    """Puts back the files that were written, the last one first."""
    root = pending.root
    files = pending.record.files
    written = [file for file in files if not draft_of(root / file.name).exists()]
    for file in reversed(written):
        path = root / file.name
        if _digest(read_whole(path, file.name)) == file.before:
            continue
        try:
            back = pending.reverse(file)
        except ChangedMeanwhile:
            # Somebody has edited the file since, and their edit stays. So do the files before it, which include the
            # ledger's entry for the change, and any file that gained a row which this one lost.
            _file_away(pending)
            return
        if back.after is None:
            with writing(path):
                path.unlink()
        else:
            write_atomic(path, back.after, back.mode)
    _discard(root, [file.name for file in files])


def _file_away(pending: PastChange) -> None:
    root = pending.root
    with writing(pending.folder):
        pending.folder.rename(_folder(root, max(_numbers(root), default=0) + 1))
    sync_folder(root / JOURNAL)
    for file in pending.record.files:
        _delete_draft(root / file.name)


def _discard(root: Path, names: list[str]) -> None:
    """The record goes first, since the drafts and the copies are needed for as long as it exists."""
    with suppress(OSError):
        (root / PENDING / _RECORD).unlink()
    shutil.rmtree(root / PENDING, ignore_errors=True)
    for name in names:
        _delete_draft(root / name)


def _delete_draft(path: Path) -> None:
    with suppress(OSError):
        draft_of(path).unlink()


def _read(root: Path, folder: Path) -> PastChange:
    name = f"{JOURNAL}/{folder.name}"
    try:
        record = msgspec.json.decode(read_bytes(folder / _RECORD, f"{name}/{_RECORD}"), type=Record)
    except msgspec.DecodeError:
        raise InputError("This record of a change is damaged. Move the folder away.", name) from None
    if record.format > JOURNAL_FORMAT:
        raise InputError("A newer workbench recorded this change. Upgrade to read it.", name)
    return PastChange(root, folder, record)


def _numbers(root: Path) -> list[int]:
    try:
        return [int(name) for name in os.listdir(root / JOURNAL) if name.isdecimal()]
    except OSError:
        return []


def _folder(root: Path, number: int) -> Path:
    return root / JOURNAL / f"{number:06}"


def _digest(data: bytes | None) -> str | None:
    return None if data is None else sha256(data).hexdigest()
